#include "kube/backoff.h"

int64_t backoff_ms(Io *io, int failures, int64_t first_ms, int64_t longest_ms) {
    int64_t wait_ms = first_ms;
    for (int i = 1; i < failures && wait_ms < longest_ms; i++)
        wait_ms *= 2;
    wait_ms = MIN(wait_ms, longest_ms);
    return wait_ms - (int64_t)(io->random(io) % (uint64_t)(wait_ms / 4 + 1));
}
