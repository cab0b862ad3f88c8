/* Runs the SQL on standard input in an in-memory SQLite database, and prints each row. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sqlite3.h"

/* SQLite asks its operating system layer for randomness even if it opens no file. Zeros keep a run repeatable. */
static int zeros(sqlite3_vfs *vfs, int size, char *bytes) {
    (void)vfs;
    memset(bytes, 0, size);
    return size;
}

int sqlite3_os_init(void) {
    static sqlite3_vfs none = {.iVersion = 1, .mxPathname = 64, .zName = "none", .xRandomness = zeros};
    return sqlite3_vfs_register(&none, 1);
}

int sqlite3_os_end(void) {
    return SQLITE_OK;
}

static int print_row(void *unused, int count, char **values, char **names) {
    (void)unused, (void)names;
    for (int column = 0; column < count; column++) {
        printf("%s%c", values[column] ? values[column] : "NULL", column + 1 < count ? '|' : '\n');
    }
    return 0;
}

int main(void) {
    char *sql = NULL;
    size_t capacity = 0;
    sqlite3 *database;
    if (getdelim(&sql, &capacity, '\0', stdin) < 0 || sqlite3_open(":memory:", &database) != SQLITE_OK) {
        return 2;
    }
    if (sqlite3_exec(database, sql, print_row, NULL, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(database));
        return 1;
    }
    free(sql);
    return sqlite3_close(database);
}
