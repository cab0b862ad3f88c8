/* The runtime library for the object files of `irtool opt --emit obj`. docs/build.md is its manual.
 *
 * An entry point needs nothing from this header. Declare it with its own name, and call it:
 *
 *     entry func @gcd(%a: int, %b: int) -> int        int64_t gcd(int64_t a, int64_t b);
 *
 * `int` is int64_t, `num` is double, `bool` is bool, and a result of type `unit` is void. Each thread has its own copy
 * of a module's globals and memory, which is made at its first call and freed when it ends. A later call, as from an
 * `atexit` handler, traps.
 */
#ifndef IRTOOL_RT_H
#define IRTOOL_RT_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Is given a trap's message and backtrace, as UTF-8 that is valid until the handler returns. */
typedef void (*irtool_rt_trap_handler)(const char *message);

/* Has this thread call `handler` when an entry point traps. The entry point then returns zero, and can be called again.
 * With NULL, which is the default, a trap is printed and the process exits with status 1. */
void irtool_rt_on_trap(irtool_rt_trap_handler handler);

/* Frees this thread's state of every module. The next call starts again from the initial values. */
void irtool_rt_reset(void);

#ifdef __cplusplus
}
#endif

#endif
