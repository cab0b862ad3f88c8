/* The C function that report.ir calls. The object file of that module brings `main`. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

void report(int64_t number, double length, bool is_long) {
    printf("line %" PRId64 " measures %g, which is %s\n", number, length, is_long ? "long" : "short");
}
