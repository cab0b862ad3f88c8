#define SIZE 300
#include "twin.h"

#include <stdlib.h>

enum { WIDTH = 80, TILES = WIDTH * 30, OBJECTS = 60, CODE = 8192, SLOT = 256 };
static const char CHARACTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789_\\-. #";
static const char *const THINGS[] = {"coin", "key_red", "door", "spring", "saw blade", "sign_1"};

static struct object { char type[16]; double x, y; } objects[OBJECTS + 3];
static uint8_t level[TILES];
static char title[32], code[CODE], cloud[2 * CODE];
static int width, object_count, code_length, cloud_length, at;

static void write_text(const char *text) {
    for (; *text; text++) {
        if (*text == '_' || *text == '\\') code[code_length++] = '\\';
        code[code_length++] = *text;
    }
    code[code_length++] = '_';
}

static void write_number(double number) {
    char text[32];
    snprintf(text, sizeof text, "%g", number);
    write_text(text);
}

static void read_text(char *text) {
    for (char c; (c = code[at++]) != '_';) *text++ = c == '\\' ? code[at++] : c;
    *text = 0;
}

static double read_number(void) {
    char text[32];
    read_text(text);
    return atof(text);
}

static void save(void) {
    code_length = 0;
    write_number(2), write_text(title), write_number(width);
    for (int i = 0, count; i < TILES; i += count) {
        for (count = 1; i + count < TILES && level[i + count] == level[i];) count++;
        if (count > 1) code_length += sprintf(code + code_length, "%d", count);
        code[code_length++] = 'a' + level[i] - 1;
    }
    code[code_length++] = '_';
    write_number(object_count);
    for (struct object *o = objects; o < objects + object_count; o++)
        write_text(o->type), write_number(o->x), write_number(o->y);
}

static void load(void) {
    at = 0;
    if (read_number() != 2) return;
    read_text(title);
    width = read_number();
    for (int filled = 0, count = 0, c; (c = code[at++]) != '_';) {
        if (c < 'a') {
            count = count * 10 + c - '0';
            continue;
        }
        if (count == 0) count = 1;
        memset(level + filled, c - 'a' + 1, count);
        filled += count, count = 0;
    }
    object_count = read_number();
    for (struct object *o = objects; o < objects + object_count; o++)
        read_text(o->type), o->x = read_number(), o->y = read_number();
}

static void put_pair(int pair) {
    cloud[cloud_length++] = '0' + pair / 10;
    cloud[cloud_length++] = '0' + pair % 10;
}

static int pair_at(int i) { return (cloud[i] - '0') * 10 + cloud[i + 1] - '0'; }

static void upload(void) {
    int total = cloud_length = 0;
    for (int i = 0; i < code_length; i++) {
        int pair = strchr(CHARACTERS, code[i]) - CHARACTERS + 10;
        total = (total * 3 + pair) % 89;
        put_pair(pair);
    }
    put_pair(total + 10);
}

static bool download(void) {
    int total = code_length = 0;
    for (int i = 0; i < cloud_length - 2; i += 2) {
        total = (total * 3 + pair_at(i)) % 89;
        code[code_length++] = CHARACTERS[pair_at(i) - 10];
    }
    return pair_at(cloud_length - 2) == total + 10;
}

static void edit(int edits) {
    snprintf(title, sizeof title, "my_level #%d", edits);
    for (int stroke = 0; stroke < 25; stroke++) {
        int brush = random_below(20) + 1, first = random_below(TILES), count = random_below(9) + 1;
        for (int i = first; i < first + count && i < TILES; i++) level[i] = brush;
    }
    for (int n = 0; n < 3; n++) {
        struct object *o = &objects[object_count++];
        strcpy(o->type, THINGS[random_below(6)]);
        o->x = random_below(1920) / 4.0 - 240;
        o->y = random_below(1920) / 4.0 - 240;
    }
    if (object_count > OBJECTS) {
        memmove(objects, objects + object_count - OBJECTS, OBJECTS * sizeof *objects);
        object_count = OBJECTS;
    }
}

static void run(int size) {
    for (int edits = 0; edits < size; edits++) {
        if (edits % 100 == 0) memset(level, 1, TILES), object_count = 0, width = WIDTH;
        edit(edits + 1), save(), upload();
        bool ok = download();
        if (ok) load();

        int score = 0;
        for (int i = 0; i < TILES; i++) score += level[i] * ((i + 1) % width);
        mix(score);
        for (struct object *o = objects; o < objects + object_count; o++) {
            int type = 0;
            while (strcmp(THINGS[type], o->type)) type++;
            mix(type + 1 + (o->x + o->y + 480) * 4);
        }
        mix(code_length + strlen(title) + (cloud_length - 2) / SLOT + 1 + strlen(ok ? "ok" : "corrupt"));
    }
}
