// Invariants that stay on in release builds, and the guard that contains a broken one.
#pragma once

#include <stdbool.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// For bugs only. Bad input from a user or a server is an Error.
#define CHECK(condition) \
    ((condition) ? (void)0 : panic("%s: check failed: %s", __func__, #condition))

typedef struct {
    char message[256];
} Panic;

// Unwinds to the innermost guard_run, or aborts the process when there is none.
_Noreturn void panic(const char *format, ...) PRINTF_LIKE(1);

// Returns false if `work` panicked. Nothing is cleaned up on the way, so `work` must own memory
// through arenas alone.
MUST_USE bool guard_run(void (*work)(void *context), void *context, Panic *caught);
