#include "base/check.h"

#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Guard {
    jmp_buf landing;
    Panic *caught;
    struct Guard *outer;
} Guard;

// Part of the call stack rather than state: it is NULL whenever no guard_run is under way.
static _Thread_local Guard *innermost;

void panic(const char *format, ...) {
    Panic fault;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fault.message, sizeof fault.message, format, arguments);
    va_end(arguments);
    text_drop_cut_character(fault.message);
    if (!innermost) {
        (void)fprintf(stderr, "panic: %s\n", fault.message);
        abort();
    }
    *innermost->caught = fault;
    longjmp(innermost->landing, 1);
}

bool guard_run(void (*work)(void *context), void *context, Panic *caught) {
    Guard guard = {.caught = caught, .outer = innermost};
    if (setjmp(guard.landing)) {
        innermost = guard.outer;
        return false;
    }
    innermost = &guard;
    work(context);
    innermost = guard.outer;
    return true;
}
