// What follows an attempt that did not succeed.
#pragma once

#include "pod/verdict.h"

// The budget that an ending is charged to, after `rules`: FAILED, DISRUPTED or HOPELESS.
VerdictKind retry_charge(const Retry *retry, const Verdict *verdict);

// The wait before the retry that follows the nth failure, from 1.
int64_t retry_delay_ms(const Retry *retry, int64_t failures);
