#include "workflow/admission.h"

#include "base/json_slice.h"
#include "graph/concurrency_key.h"
#include "runstate/frozen.h"
#include "workflow/definition_source.h"
#include "workflow/facts.h"
#include "workflow/files.h"
#include "workflow/memory_wait.h"
#include "workflow/metadata.h"
#include "workflow/preflight.h"
#include "workflow/rerun.h"
#include "workflow/resume.h"
#include "workflow/scope.h"
#include "workflow/slots.h"
#include "workflow/step_templates.h"

// The least that a pod step which has ended takes in status, beside its name.
enum { STEP_STATUS_BYTES = 170 };

static bool is_admitted(const Run *run, const Object *pipeline) {
    const char *quoted = text_format(run->arena, "\"%s\"", run->self->uid);
    for (JsonSlice each = json_slice_open(json_slice_get(pipeline->status, "admitted"));
         json_slice_next(&each);)
        if (span_is(each.value, quoted))
            return true;
    return false;
}

bool pipeline_awaits_end(Run *run) {
    const char *name = ((const RunDigest *)run->self->digest)->pipeline;
    const Object *pipeline = name ? plan_peek(run->plan, KIND_PIPELINE, name) : NULL;
    return pipeline && is_admitted(run, pipeline);
}

static Preparation refuse(Run *run, const Problems *problems, Cause *why) {
    *why = (Cause){"InvalidSpec", problems_summary(run->arena, problems)};
    return UNPREPARABLE;
}

static Preparation freeze(Run *run, const Json *spec, Cause *why) {
    const Json *copies = NULL;
    Preparation found = step_templates_read(run, spec, &copies, why);
    if (found != PREPARED)
        return found;
    if (spec == run->spec) {
        run->state.frozen = copies ? frozen_encode_copies(run->arena, copies) : NULL;
        return PREPARED;
    }
    run->state.frozen = frozen_encode(run->arena, spec, copies);
    run->state.priority = json_get_int(spec, "priority", 0);
    return PREPARED;
}

static bool is_known_sound(const Object *pipeline) {
    int64_t observed = 0;
    return span_to_int(json_slice_get(pipeline->status, "observedGeneration"), &observed) &&
           observed == pipeline->generation &&
           !span_is(json_slice_get(pipeline->status, "phase"), "\"Failed\"");
}

// Works out the run's value of `concurrency.key`. False if its params give none.
static bool join_line(Run *run, const Object *pipeline, const Json *params, Cause *why) {
    Arena *arena = run->arena;
    ConcurrencyKey key = concurrency_key_compile(
        arena, json_parse_or_null(arena, json_slice_get(pipeline->spec, "concurrency")));
    Turn *turn = &run->state.turn;
    if (!key.revision || run_is_child(run->self) || text_equal(turn->revision, key.revision))
        return true;
    const char *value = NULL;
    Error error;
    if (concurrency_key_evaluate(arena, &key, params, &value, &error)) {
        *turn = (Turn){key.revision, value, turn->revision ? turn->since : run->now};
        return true;
    }
    // The fault may be the Pipeline's, which then wakes the run once it is mended.
    if (!is_known_sound(pipeline))
        return true;
    *why = (Cause){"InputInvalid",
                   text_format(arena, "Pipeline %s: %s", pipeline->name, error.message)};
    return false;
}

static Preparation await_pipeline(Run *run, const Object *pipeline, const Json *spec, Cause *why) {
    // Mistakes in the params should not have to wait their turn to be told.
    Problems problems = {0};
    bool has_workers = json_slice_get(pipeline->spec, "workers").length > 0;
    if (!run_compile(run->arena, run, spec, has_workers, &problems))
        return refuse(run, &problems, why);
    if (!join_line(run, pipeline, json_get(spec, "params"), why))
        return UNPREPARABLE;
    const char *hint = json_parse_string_at(run->arena, pipeline->status, "admissionHint");
    if (hint)
        *why = (Cause){"WaitingForPipeline",
                       text_format(run->arena, "Pipeline %s: %s", pipeline->name, hint)};
    return PREPARING;
}

static Preparation await_missing(Run *run, const char *name, Cause *why) {
    *why = (Cause){"PipelineMissing",
                   text_format(run->arena, "waiting for Pipeline %s to be created", name)};
    return PREPARING;
}

// Freezes `template` under the run's own fields, once `pipeline`, if there is one, admits the run.
static Preparation freeze_in_turn(Run *run, const Object *pipeline, const Json *template,
                                  Cause *why) {
    Problems problems = {0};
    const Json *spec =
        definition_instantiate(run->arena, template, resume_keep_params(run, template), &problems);
    if (problems.count)
        return refuse(run, &problems, why);
    if (!pipeline)
        return freeze(run, spec, why);
    bool has_workers = json_slice_get(pipeline->spec, "workers").length > 0;
    if ((!run_is_child(run->self) || has_workers) && !run->is_preview &&
        !is_admitted(run, pipeline))
        return await_pipeline(run, pipeline, spec, why);
    Span workers = json_slice_get(pipeline->status, "workers");
    run->state.workers_address = json_parse_string_at(run->arena, workers, "address");
    return freeze(run, spec, why);
}

static Preparation freeze_pipeline(Run *run, const char *name, Cause *why) {
    Arena *arena = run->arena;
    // A Pipeline wakes the runs that it admits, so a long line of them need not follow it.
    const Object *pipeline = plan_peek(run->plan, KIND_PIPELINE, name);
    if (!pipeline)
        return await_missing(run, name, why);
    const Json *template = json_parse_or_null(arena, json_slice_get(pipeline->spec, "template"));
    if (template) {
        Preparation found = freeze_in_turn(run, pipeline, template, why);
        run->state.template_hash = found == PREPARED ? template_hash(arena, template) : NULL;
        return found;
    }
    Problems problems = {0};
    problems_add(arena, &problems, "spec.pipeline", "Pipeline %s has no template to run", name);
    return refuse(run, &problems, why);
}

// The source's Pipeline is part of its definition. One that has gone is missed only for its
// workers.
static Preparation freeze_source(Run *run, Cause *why) {
    const SourceRun *source = run->source;
    const Object *pipeline =
        source->pipeline ? plan_peek(run->plan, KIND_PIPELINE, source->pipeline) : NULL;
    run->state.source_pipeline =
        pipeline || source->run.state.workers_address ? source->pipeline : NULL;
    if (run->state.source_pipeline && !pipeline)
        return await_missing(run, source->pipeline, why);
    run->state.template_hash = source->run.state.template_hash;
    // Step templates are read afresh.
    const Json *template =
        spec_without_template_copies(run->arena, spec_without_controls(run->arena, source->spec));
    return freeze_in_turn(run, pipeline, template, why);
}

// The spec serves as it is, unless it uses shared templates or the source adds params to it.
static Preparation freeze_own(Run *run, Cause *why) {
    const RunMemo *memo = run_memo(run);
    bool has_served = memo->definition && !memo->frozen && !run->source;
    return has_served ? PREPARED : freeze(run, resume_keep_params(run, NULL), why);
}

// With another value for a param, the run may do the work of another tick.
static RunTick inherited_tick(const Run *run) {
    const SourceRun *source = run->source;
    const char *pipeline = text_or(json_get_string(run->spec, "pipeline"), source->pipeline);
    if (!pipeline || !text_equal(pipeline, source->pipeline) || json_has(run->spec, "steps") ||
        run_is_child(run->self))
        return (RunTick){0};
    const Json *before = json_get(source->spec, "params");
    for (JsonMember param = json_members(json_get(run->spec, "params")); json_next(&param);)
        if (json_has(before, param.key) && !json_equal(param.value, json_get(before, param.key)))
            return (RunTick){0};
    return source->tick;
}

static Preparation find_definition(Run *run, Cause *why) {
    Cause no_source = {0};
    resume_load(run, &no_source);
    if (run->awaits_source || run->unreadable.field)
        return PREPARING;
    // A source that goes once it has been found only leaves nothing to reuse.
    if (no_source.reason && !resume_is_optional(run) &&
        (!run->state.source_uid || (!run->state.frozen && !json_has(run->spec, "steps")))) {
        *why = no_source;
        return UNPREPARABLE;
    }
    if (run->source) {
        run->state.source_uid = run->source->run.self->uid;
        run->state.tick = inherited_tick(run);
    }

    const char *pipeline = json_get_string(run->spec, "pipeline");
    Preparation found = PREPARED;
    if (!run->state.frozen && pipeline)
        found = freeze_pipeline(run, pipeline, why);
    else if (!run->state.frozen && run->source && !json_has(run->spec, "steps"))
        found = freeze_source(run, why);
    else if (!run->state.frozen)
        found = freeze_own(run, why);
    if (found != PREPARED)
        return found;
    return run_load_definition(run, why) ? PREPARED : UNPREPARABLE;
}

Preparation admission_check_definition(Run *run, Cause *why) {
    Preparation found = find_definition(run, why);
    if (found != PREPARED)
        return found;
    Problems problems = {0};
    if (json_count(json_get(run->spec, "rerun")) && !json_has(run->spec, "resumeFrom") &&
        !resume_is_optional(run))
        problems_add(run->arena, &problems, "spec.rerun", RERUN_NEEDS_SOURCE);
    rerun_check(run->arena, run->spec, run->definition, &problems);
    return problems.count ? refuse(run, &problems, why) : PREPARED;
}

static Preparation check_size(Run *run, Cause *why) {
    size_t bytes = run->self->spec.length + json_span(run->state.frozen).length +
                   (size_t)run->definition->least_output_bytes;
    for (size_t i = 0; i < run->definition->step_count; i++)
        bytes += STEP_STATUS_BYTES + span_of(run->definition->steps[i].name).length;
    if (bytes <= RUN_MAX_BYTES)
        return PREPARED;
    *why = (Cause){REASON_TOO_LARGE,
                   text_format(run->arena,
                               "this run would take about %zu KiB, past the limit of "
                               "%d KiB; move long scripts into the image and items' "
                               "outputs into the workspace, and use "
                               "forEach or child runs for many steps",
                               bytes / 1024, RUN_MAX_BYTES / 1024)};
    run->state.frozen = NULL;
    return UNPREPARABLE;
}

static Preparation note_labels(Run *run, Cause *why) {
    (void)why;
    facts_note_labels(run);
    return PREPARED;
}

static Preparation claim_workspace(Run *run, Cause *why) {
    return workspace_prepare(run, false, why);
}

static Preparation await_turn(Run *run, Cause *why) {
    const QueueUse *queue = &run->definition->queue;
    if (run_is_suspended(run))
        return PREPARING;
    // Not with a place in a Queue, for which the runs that fill the memory might be waiting.
    if (!slots_has_asked(run, NULL) && !memory_allows_start(run)) {
        *why = run->wait;
        return PREPARING;
    }
    if (!queue->name)
        return PREPARED;
    SlotState slot = slots_ask(run, queue, scope_of_run(run, NULL), NULL, why);
    if (slot == SLOT_AWAITED)
        return PREPARING;
    return slot == SLOT_GRANTED ? PREPARED : UNPREPARABLE;
}

static Preparation create_workspace(Run *run, Cause *why) {
    return workspace_prepare(run, true, why);
}

Preparation admission_check(Run *run, Cause *why) {
    // A source's workspace is taken before the wait for a Queue, in which the source might expire.
    // A new one is made after it, so that waiting runs hold no storage.
    static Preparation (*const STAGES[])(Run *, Cause *) = {
        admission_check_definition,
        metadata_prepare,
        note_labels,
        check_size,
        files_check,
        preflight_check,
        claim_workspace,
        await_turn,
        create_workspace,
    };
    for (size_t i = 0; i < COUNT_OF(STAGES); i++) {
        Preparation preparation = STAGES[i](run, why);
        if (preparation != PREPARED)
            return preparation;
    }
    return PREPARED;
}
