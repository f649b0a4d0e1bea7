// What of a change is worth a Kubernetes Event, and in which words.
#pragma once

#include "api/attempt.h"
#include "report/changes.h"

typedef struct {
    const char *reason, *message;
    bool is_warning;
    bool is_milestone; // a run's start or end, which is never folded into another
} Notice;

typedef VECTOR(Notice) NoticeList;

NoticeList notices_for(Arena *arena, const Changes *changes);
Notice notice_of_retry(Arena *arena, const AttemptEnd *end);
