#include "workflow/origin.h"

#include "api/names.h"
#include "base/hash.h"

#include <string.h>

#define VERSION_MARK "v1 "

enum { SEAL_DIGITS = 12 };

RunMemo *origin_memo(const Run *run) {
    Memo *memo = run->plan->snapshot->memo;
    if (!memo->value)
        memo->value = ARENA_NEW(memo->arena, RunMemo);
    return memo->value;
}

static const Json *definition_in(Arena *arena, const Json *spec) {
    static const char *const LEFT_OUT[] = {"suspend", "cancel", "signals", "pipeline",
                                           "resumeFrom"};
    Json *definition = json_shallow_copy(arena, spec);
    for (size_t i = 0; i < COUNT_OF(LEFT_OUT); i++)
        json_remove(definition, LEFT_OUT[i]);
    return definition;
}

const Json *origin_freeze(Arena *arena, const Json *spec) {
    const char *text = json_encode(arena, definition_in(arena, spec));
    return json_new_string(arena, text_format(arena, VERSION_MARK "%s", text));
}

static const char *seal_of(const Run *run) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const char *text = json_encode_sorted(scratch, definition_in(scratch, run->spec));
    const char *seal = hash_hex(run->arena, span_of(text), SEAL_DIGITS);
    arena_free(scratch);
    return seal;
}

bool origin_check_seal(Run *run, Cause *failure) {
    if (!json_has(run->stored, "state") && json_has(run->spec, "steps"))
        run->seal = seal_of(run);
    else if (run->seal && !snapshot_spec_is_observed(run->plan->snapshot) &&
             !text_equal(run->seal, seal_of(run))) {
        *failure =
            (Cause){"InvalidSpec", "spec: a key of the definition was renamed, but only suspend, "
                                   "cancel and signals can change; create a new run instead"};
        return false;
    }
    return true;
}

const Json *origin_spec(Arena *arena, const Json *spec, const Json *frozen) {
    const char *text = json_string(frozen);
    if (!text_starts_with(text, VERSION_MARK))
        return spec;
    return json_parse_or_null(arena, span_of(text + strlen(VERSION_MARK)));
}

int origin_depth(const Object *run) {
    int64_t depth = 0;
    if (!span_to_int(span_of(object_annotation(run, ANNOTATION_DEPTH)), &depth))
        return 0;
    return (int)MAX(0, MIN(depth, DEFINITION_MAX_DEPTH + 1));
}

const Definition *origin_compile(Arena *arena, const Run *run, const Json *spec,
                                 Problems *problems) {
    CompileOptions options = {.field = "spec",
                              .max_items = FOR_EACH_MAX_ITEMS,
                              .has_workers = run->workers_address != NULL};
    // Flags and annotations can change. That must not undo a run that has started.
    if (run->phase == RUN_PENDING) {
        const Settings *settings = run->plan->snapshot->settings;
        options.max_items = settings->max_items;
        options.forbids_ingress = !settings->allow_ingress;
        options.depth = origin_depth(run->self);
        Span held = span_of(object_annotation(run->self, ANNOTATION_HELD_QUEUES));
        for (Span name; span_split(&held, ',', &name);)
            VECTOR_PUSH(arena, &options.held_queues, text_from_span(arena, name));
    }
    return definition_compile(arena, spec, &options, problems);
}

bool origin_load(Run *run, Cause *failure) {
    RunMemo *memo = origin_memo(run);
    if (!memo->definition || !json_equal(memo->frozen, run->frozen)) {
        Arena *arena = run->plan->snapshot->memo->arena;
        Problems problems = {0};
        const Json *spec = json_keep(arena, origin_spec(arena, run->spec, run->frozen));
        memo->frozen = json_keep(arena, run->frozen);
        memo->definition = origin_compile(arena, run, spec, &problems);
        if (!memo->definition)
            *failure = (Cause){"InvalidSpec", problems_summary(run->arena, &problems)};
    }
    run->definition = memo->definition;
    return run->definition != NULL;
}
