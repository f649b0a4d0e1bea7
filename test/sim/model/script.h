// What a model container does. It is read from the last word of its command line, which for a step
// is its `script`: commands with `;` between them, where $NAME is an environment variable.
//
//   sleep 2s          run that much longer       serve           never end
//   exit 3            end here, with that code   oom             be killed for memory
//   flaky 2           exit 1 here, the first two times for this step or item
//   output v=$X       add a line to the termination message
//   fill 4000         add that many bytes to it
//   ready 3s          become ready that long after the start
//   trap 20s 0        on SIGTERM, take that long and exit with that code
//   stall REASON [1m] wait as ErrImagePull or the like, before it starts; by default for ever
//   unschedulable [1m]
//   if A OP B ...     run the rest if A = B, A != B, A < B, or (A % B) A is a multiple of B
//
// Other commands are passed over.
#pragma once

#include "model/world.h"

#define FOR_EVER (INT64_MAX / 4)

struct Script {
    int64_t unschedulable_ms, stall_ms, ready_ms, run_ms;
    const char *stall_reason;
    int exit_code;
    bool is_oom_killed;
    const char *message;
    int64_t term_ms;
    int term_exit_code;
};

// `failures` counts the earlier attempts that failed by themselves.
Script script_read(Arena *arena, const Json *container, int64_t failures);
const char *script_variable(const Json *container, const char *name);
