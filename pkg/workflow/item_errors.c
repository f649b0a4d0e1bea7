#include "workflow/item_errors.h"

#include "workflow/attempt.h"

#include <inttypes.h>

enum { KINDS_KEPT = 10, SAMPLE_MAX_BYTES = 512 };

static Json *new_group(Run *run, const StepRun *step, const Task *task, const char *kind) {
    Json *group = json_new_object(run->arena);
    json_put_string(group, "reason", task->ending.cause.reason);
    json_put_string(group, "message", kind);
    json_put_string(group, "sample",
                    text_head(run->arena, task->ending.cause.message, SAMPLE_MAX_BYTES));
    json_put_string(group, step->attempt_kind == KIND_POD ? "pod" : "workflow", task->name);
    json_put_string(group, "logUrl", attempt_log_link(run, step, task, &task->ending));
    return group;
}

const char *item_errors_kind(Arena *arena, const char *reason, int exit_code) {
    return exit_code && text_equal(reason, "Error") ? text_format(arena, "exit %d", exit_code)
                                                    : text_or(reason, "Error");
}

void item_errors_add(Run *run, StepRun *step, const Task *failed) {
    Arena *arena = run->arena;
    const Ending *ending = &failed->ending;
    const char *kind = item_errors_kind(arena, ending->cause.reason,
                                        ending->has_exit_code ? ending->exit_code : 0);
    const Json *groups = step->fan_out->errors;
    const Json *before = json_find(groups, "message", kind);
    if (!before && json_count(groups) >= KINDS_KEPT)
        return;

    Json *group = before ? json_shallow_copy(arena, before) : new_group(run, step, failed, kind);
    json_put_string(group, "indexes",
                    ranges_with(arena, json_get_string(before, "indexes"), failed->index));
    json_set_int(group, "count", MIN(json_get_int(before, "count", 0), FOR_EACH_MAX_ITEMS) + 1);
    Json *updated = json_new_list(arena);
    for (size_t i = 0; i < json_count(groups); i++)
        json_append(updated, json_at(groups, i) == before ? group : json_at(groups, i));
    if (!before)
        json_append(updated, group);
    step->fan_out->errors = updated;
}

void item_errors_list(Builder *out, const FanOut *fan_out, bool with_samples) {
    for (size_t i = 0; i < json_count(fan_out->errors); i++) {
        const Json *group = json_at(fan_out->errors, i);
        const char *kind = text_or(json_get_string(group, "message"), "");
        const char *sample = with_samples ? json_get_string(group, "sample") : NULL;
        builder_format(out, "%s [%s]: ", i ? ";" : ":",
                       text_or(json_get_string(group, "indexes"), ""));
        if (!text_starts_with(sample, kind))
            builder_format(out, "%s%s", kind, sample ? ": " : "");
        builder_add(out, sample);
    }
}

Cause item_errors_summary(Arena *arena, const FanOut *fan_out) {
    Builder out = {.arena = arena};
    builder_format(&out, "%" PRId64 " of %" PRId64 " items failed", fan_out->failed,
                   fan_out->total);
    // With one kind of error there is room to say what it was.
    item_errors_list(&out, fan_out, json_count(fan_out->errors) == 1);
    return (Cause){text_or(json_get_string(json_at(fan_out->errors, 0), "reason"), "Error"),
                   out.data};
}
