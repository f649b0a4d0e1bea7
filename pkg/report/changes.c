#include "report/changes.h"

#include "base/json_slice.h"
#include "base/map.h"

#include <string.h>

typedef enum { MEMBER_TEXT, MEMBER_TIME, MEMBER_COUNT, MEMBER_RAW } MemberType;

static const struct {
    const char *key;
    MemberType type;
    size_t offset;
} MEMBERS[] = {
    {"phase", MEMBER_TEXT, offsetof(State, phase)},
    {"reason", MEMBER_TEXT, offsetof(State, reason)},
    {"message", MEMBER_TEXT, offsetof(State, message)},
    {"startedAt", MEMBER_TIME, offsetof(State, started_at)},
    {"finishedAt", MEMBER_TIME, offsetof(State, finished_at)},
    {"pod", MEMBER_TEXT, offsetof(State, pod)},
    {"workflow", MEMBER_TEXT, offsetof(State, workflow)},
    {"logUrl", MEMBER_TEXT, offsetof(State, log_url)},
    {"attempts", MEMBER_COUNT, offsetof(State, attempts)},
    {"disruptions", MEMBER_COUNT, offsetof(State, disruptions)},
    {"exitCode", MEMBER_COUNT, offsetof(State, exit_code)},
    {"endpoints", MEMBER_RAW, offsetof(State, endpoints)},
    {"items", MEMBER_RAW, offsetof(State, items)},
    {"reported", MEMBER_TEXT, offsetof(State, reported)},
    {"rev", MEMBER_COUNT, offsetof(State, rev)},
    {"runNumber", MEMBER_COUNT, offsetof(State, run_number)},
    {"steps", MEMBER_RAW, offsetof(State, steps)},
    {"dropped", MEMBER_RAW, offsetof(State, dropped)},
    {"roles", MEMBER_RAW, offsetof(State, roles)},
};

static void read_member(Arena *arena, MemberType type, Span value, void *member) {
    switch (type) {
    case MEMBER_TEXT:
        *(const char **)member = json_slice_string(arena, value);
        break;
    case MEMBER_TIME:
        *(WallTime *)member = time_parse(json_slice_string(arena, value));
        break;
    case MEMBER_COUNT:
        if (!span_to_int(value, member))
            *(int64_t *)member = 0;
        break;
    case MEMBER_RAW:
        *(Span *)member = value;
        break;
    }
}

State state_read(Arena *arena, Span status) {
    State state = {0};
    for (JsonSlice each = json_slice_open(status); json_slice_next(&each);)
        for (size_t i = 0; i < COUNT_OF(MEMBERS); i++)
            if (span_is(each.key, MEMBERS[i].key))
                read_member(arena, MEMBERS[i].type, each.value, (char *)&state + MEMBERS[i].offset);
    return state;
}

bool state_has_new_phase(const State *before, const State *after) {
    bool is_new_run =
        text_equal(after->phase, "Running") && before->run_number != after->run_number;
    return after->phase && (is_new_run || !text_equal(before->phase, after->phase));
}

static bool is_same(Span a, Span b) {
    return a.length == b.length && (!a.length || memcmp(a.data, b.data, a.length) == 0);
}

Changes changes_between(Arena *arena, Span status_before, const Object *object) {
    Changes changes = {object, state_read(arena, status_before), state_read(arena, object->status)};
    if (is_same(changes.before.steps, changes.after.steps))
        return changes;
    Map old_steps = {.arena = arena};
    for (JsonSlice step = json_slice_open(changes.before.steps); json_slice_next(&step);)
        map_put(&old_steps, text_from_span(arena, step.key),
                arena_copy(arena, &step.value, sizeof step.value));
    for (JsonSlice step = json_slice_open(changes.after.steps); json_slice_next(&step);) {
        const char *name = text_from_span(arena, step.key);
        const Span *old = map_get(&old_steps, name);
        if (!old || !is_same(*old, step.value))
            VECTOR_PUSH(arena, &changes.steps,
                        (StepChange){name, old ? state_read(arena, *old) : (State){0},
                                     state_read(arena, step.value)});
    }
    return changes;
}
