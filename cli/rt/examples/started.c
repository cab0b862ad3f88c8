/* Calls started.wat, also from a handler that runs when the thread's state is gone. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "irtool_rt.h"

int64_t answer(void);

static void show_trap(const char *message) { printf("trap: %s\n", message); }

static void show_answer(void) { printf("%" PRId64 "\n", answer()); }

int main(void) {
    irtool_rt_on_trap(show_trap);
    show_answer();
    irtool_rt_reset();
    show_answer();
    return atexit(show_answer);
}
