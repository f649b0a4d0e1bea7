#pragma once

#include "io/io.h"

// The wait after that many failures in a row: it doubles from `first_ms` up to `longest_ms`, less
// up to a quarter at random, so that clients that failed together do not return together.
int64_t backoff_ms(Io *io, int failures, int64_t first_ms, int64_t longest_ms);
