// One round: plan from a snapshot, store the status, and only then act.
#pragma once

#include "runtime/subject.h"

void round_run(Subject *subject, int64_t waited_ms);
