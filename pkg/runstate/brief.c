#include "runstate/brief.h"

#include "api/phase.h"
#include "api/unreadable.h"
#include "base/json_slice.h"
#include "base/map.h"

typedef enum { MEMBER_TEXT, MEMBER_TIME, MEMBER_COUNT, MEMBER_RAW } MemberType;

static const struct {
    const char *key;
    MemberType type;
    size_t offset;
} MEMBERS[] = {
    {"phase", MEMBER_TEXT, offsetof(Brief, phase)},
    {"reason", MEMBER_TEXT, offsetof(Brief, reason)},
    {"message", MEMBER_TEXT, offsetof(Brief, message)},
    {"startedAt", MEMBER_TIME, offsetof(Brief, started_at)},
    {"finishedAt", MEMBER_TIME, offsetof(Brief, finished_at)},
    {"pod", MEMBER_TEXT, offsetof(Brief, pod)},
    {"workflow", MEMBER_TEXT, offsetof(Brief, workflow)},
    {"logUrl", MEMBER_TEXT, offsetof(Brief, log_url)},
    {"attempts", MEMBER_COUNT, offsetof(Brief, attempts)},
    {"disruptions", MEMBER_COUNT, offsetof(Brief, disruptions)},
    {"exitCode", MEMBER_COUNT, offsetof(Brief, exit_code)},
    {"endpoints", MEMBER_RAW, offsetof(Brief, endpoints)},
    {"items", MEMBER_RAW, offsetof(Brief, items)},
    {"reported", MEMBER_TEXT, offsetof(Brief, reported)},
    {"rev", MEMBER_COUNT, offsetof(Brief, rev)},
    {"steps", MEMBER_RAW, offsetof(Brief, steps)},
};

static void read_member(Arena *arena, MemberType type, Span value, void *member) {
    switch (type) {
    case MEMBER_TEXT:
        *(const char **)member = json_parse_string(arena, value);
        break;
    case MEMBER_TIME:
        *(WallTime *)member = time_parse(json_parse_string(arena, value));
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

// A step's entry names its members as a run's status does.
static Brief read_members(Arena *arena, Span status) {
    Brief brief = {0};
    for (JsonSlice each = json_slice_open(status); json_slice_next(&each);)
        for (size_t i = 0; i < COUNT_OF(MEMBERS); i++)
            if (span_is(each.key, MEMBERS[i].key))
                read_member(arena, MEMBERS[i].type, each.value, (char *)&brief + MEMBERS[i].offset);
    return brief;
}

// A hold covers the reason why a run ended, but its condition still has that.
Brief run_brief(Arena *arena, Span status) {
    Brief brief = read_members(arena, status);
    bool is_held = text_equal(brief.reason, REASON_STATE_UNREADABLE) ||
                   text_equal(brief.reason, REASON_STATUS_ALTERED);
    if (!is_held || !run_phase_is_terminal(run_phase_named(brief.phase)))
        return brief;
    const Json *conditions = json_parse_or_null(arena, json_slice_get(status, "conditions"));
    const Json *verdict = json_find(conditions, "type", "Succeeded");
    if (verdict) {
        bool has_failed = text_equal(json_get_string(verdict, "status"), "False");
        brief.reason = has_failed ? json_get_string(verdict, "reason") : NULL;
        brief.message = json_get_string(verdict, "message");
    }
    return brief;
}

static bool is_same(Span a, Span b) {
    return a.length == b.length && (!a.length || memcmp(a.data, b.data, a.length) == 0);
}

StepChanges brief_changed_steps(Arena *arena, const Brief *before, const Brief *after) {
    StepChanges changes = {0};
    if (is_same(before->steps, after->steps))
        return changes;
    Map old_steps = {.arena = arena};
    for (JsonSlice step = json_slice_open(before->steps); json_slice_next(&step);)
        map_put(&old_steps, text_from_span(arena, step.key),
                arena_copy(arena, &step.value, sizeof step.value));
    for (JsonSlice step = json_slice_open(after->steps); json_slice_next(&step);) {
        const char *name = text_from_span(arena, step.key);
        const Span *old = map_get(&old_steps, name);
        if (!old || !is_same(*old, step.value))
            VECTOR_PUSH(arena, &changes,
                        (StepChange){name, old ? read_members(arena, *old) : (Brief){0},
                                     read_members(arena, step.value)});
    }
    return changes;
}

TimeList brief_step_ends(Arena *arena, const Brief *run) {
    TimeList ends = {0};
    for (JsonSlice step = json_slice_open(run->steps); json_slice_next(&step);) {
        const char *phase = json_parse_string_at(arena, step.value, "phase");
        if (step_phase_is_terminal(step_phase_named(phase)))
            VECTOR_PUSH(arena, &ends,
                        time_parse(json_parse_string_at(arena, step.value, "finishedAt")));
    }
    return ends;
}

Span run_outputs_text(const Object *run) {
    return json_slice_get(run->status, "outputs");
}
