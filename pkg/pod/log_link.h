// The operator's --log-link: a URL with placeholders such as {pod}, filled in for one attempt.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"

typedef struct {
    const char *namespace, *workflow, *step, *pod;
    const char *container; // NULL: main
    int64_t attempt;
    int64_t index; // negative unless it is an item
    WallTime started_at, finished_at;
} LogLinkFacts;

MUST_USE bool log_link_check(const char *template, Error *error);

// Each value is percent-encoded. NULL if there is no template or no pod.
const char *log_link_format(Arena *arena, const char *template, const LogLinkFacts *facts);
