/* C calls the entry points of numbers.ir. */
#include <inttypes.h>
#include <stdio.h>
#include <threads.h>

#include "irtool_rt.h"

int64_t gcd(int64_t a, int64_t b);
double scale(double x, bool is_halved);
bool divides(int64_t divisor, int64_t x);
int64_t count(void);

static void show_trap(const char *message) { printf("trap: %s\n", message); }

static int count_once(void *unused) {
    (void)unused;
    return (int)count();
}

int main(void) {
    printf("%" PRId64 "\n", gcd(INT64_C(6) << 60, INT64_C(4) << 60));
    printf("%g %g\n", scale(3, true), scale(3, false));
    printf("%d %d\n", divides(3, 12), divides(5, 12));

    irtool_rt_on_trap(show_trap);
    divides(0, 12);

    count();
    printf("this thread has counted %" PRId64 "\n", count());
    thrd_t thread;
    int counted = 0;
    if (thrd_create(&thread, count_once, NULL) == thrd_success) {
        thrd_join(thread, &counted);
    }
    printf("another has counted %d\n", counted);
    irtool_rt_reset();
    printf("after a reset, %" PRId64 "\n", count());
    return 0;
}
