#include "pod/warning.h"

#include "pod/verdict.h"

#include <inttypes.h>

const char *pod_read_warning(Plan *plan, const Object *pod, const char *known) {
    Arena *arena = plan->arena;
    int64_t age_ms = plan->snapshot->now.unix_ms - pod->created_at.unix_ms;
    int64_t next_ms = SECOND_MS;
    while (next_ms <= age_ms && next_ms < MINUTE_MS)
        next_ms *= 2;
    if (next_ms <= age_ms)
        next_ms = (age_ms / MINUTE_MS + 1) * MINUTE_MS;
    plan_wake_at(plan, time_add(pod->created_at, next_ms));
    Request list = {VERB_LIST, KIND_EVENT, pod->name, text_format(arena, "%" PRId64, next_ms)};
    list.field_selector = text_format(arena, "involvedObject.uid=%s,type=Warning", pod->uid);
    Reply events = plan_ask(plan, list);
    return events.state == REPLY_PRESENT ? pod_newest_warning(arena, events.body) : known;
}
