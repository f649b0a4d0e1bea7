#include "workflow/lineage.h"

#include "base/json_slice.h"
#include "runstate/frozen.h"
#include "workflow/attempt.h"
#include "workflow/repeat.h"
#include "workflow/rerun.h"
#include "workflow/resume.h"
#include "workflow/step_templates.h"

static int64_t total_of(const StepState *step) {
    return step->items ? step->items->total : 1;
}

void lineage_note_launch(Run *run, StepRun *step, const Task *task) {
    if (step->executor->kind.runs_child && task->state.attempts > 1)
        provenance_set_origin(run->arena, &step->state->provenance, total_of(step->state),
                              task->state.index, (Origin){.attempt = task->state.attempts});
}

static void add_templates(Arena *arena, Provenance *provenance, const Provenance *more) {
    provenance->is_kept = true;
    for (size_t i = 0; i < more->templates.count; i++)
        provenance_add_template(arena, provenance, more->templates.items[i]);
}

void lineage_add_templates(Run *run, StepRun *step, const Provenance *from) {
    if (step->executor->kind.runs_child)
        add_templates(run->arena, &step->state->provenance, from);
}

void lineage_note_end(Run *run, StepRun *step, const Task *task) {
    if (!step->executor->kind.runs_child || !task->owned)
        return;
    Arena *arena = run->arena;
    const Object *child = task->owned->object;
    Provenance *provenance = &step->state->provenance;
    provenance->is_kept = true;
    const char *pipeline = json_get_string(step->definition->child_spec, "pipeline");
    const char *hash = json_parse_string_at(arena, child->status, "templateHash");
    if (pipeline)
        provenance_add_template(arena, provenance,
                                (TemplateUse){pipeline, text_or(hash, TEMPLATE_UNKNOWN)});
    for (JsonSlice each = json_slice_open(json_slice_get(child->status, "stepTemplates"));
         json_slice_next(&each);)
        provenance_add_template(
            arena, provenance,
            (TemplateUse){text_from_span(arena, each.key),
                          text_or(json_parse_string(arena, each.value), TEMPLATE_UNKNOWN)});
    for (JsonSlice each = json_slice_open(json_slice_get(child->status, "steps"));
         json_slice_next(&each);) {
        const char *text = json_parse_string_at(arena, each.value, "provenance");
        Provenance below;
        if (text && provenance_decode(arena, span_of(text), &below, &(UnreadableWhy){0}))
            add_templates(arena, provenance, &below);
    }
}

static Origin origin_in_source(Run *run, StepState *before, int64_t index) {
    Origin origin = provenance_origin(run->arena, &before->provenance, total_of(before), index);
    const Object *source = run->source->run.self;
    return origin.run ? origin : (Origin){source->name, source->uid, MAX(origin.attempt, 1)};
}

void lineage_inherit(Run *run, StepRun *step, StepState *before, int64_t index) {
    if (!step->executor->kind.runs_child)
        return;
    Provenance *provenance = &step->state->provenance;
    add_templates(run->arena, provenance, &before->provenance);
    provenance_set_origin(run->arena, provenance, total_of(step->state), index,
                          origin_in_source(run, before, index));
}

// Recurses as deep as inline child runs nest.
static bool names_pipeline(const Json *child) {
    static const char *const SECTIONS[] = {"steps", "finally"};
    for (size_t i = 0; child && i < COUNT_OF(SECTIONS); i++) {
        const Json *steps = json_get(child, SECTIONS[i]);
        for (size_t j = 0; j < json_count(steps); j++)
            if (names_pipeline(json_get(json_at(steps, j), "workflow")))
                return true;
    }
    return json_has(child, "pipeline");
}

// A Pipeline that has gone has nothing newer to offer.
static bool is_current(Run *run, const TemplateUse *use) {
    if (text_equal(use->hash, TEMPLATE_UNKNOWN))
        return false;
    if (shared_template_of(use->name).kind)
        return step_template_compare(run, use) == TEMPLATE_SAME;
    const Object *pipeline = plan_peek(run->plan, KIND_PIPELINE, use->name);
    if (!pipeline)
        return true;
    Span template = json_slice_get(pipeline->spec, "template");
    *run->work_bytes += template.length;
    return text_equal(use->hash,
                      template_hash(run->arena, json_parse_or_null(run->arena, template)));
}

const char *lineage_why_outdated(Run *run, const StepRun *before) {
    static const char OF_PIPELINE[] = "a Pipeline that it runs has changed";
    const Provenance *provenance = &before->state->provenance;
    if (!provenance->is_kept)
        return names_pipeline(before->definition->child_spec) ? OF_PIPELINE : NULL;
    for (size_t i = 0; i < provenance->templates.count; i++) {
        const TemplateUse *use = &provenance->templates.items[i];
        if (!is_current(run, use))
            return shared_template_of(use->name).kind ? "a template used inside it has changed"
                                                      : OF_PIPELINE;
    }
    return NULL;
}

bool lineage_awaits_templates(Run *run, const Provenance *provenance) {
    bool awaits = false;
    for (size_t i = 0; i < provenance->templates.count; i++) {
        const TemplateUse *use = &provenance->templates.items[i];
        awaits |= shared_template_of(use->name).kind &&
                  step_template_compare(run, use) == TEMPLATE_AWAITED;
    }
    return awaits;
}

bool lineage_templates_are_current(Run *run, const Provenance *provenance) {
    for (size_t i = 0; i < provenance->templates.count; i++)
        if (!is_current(run, &provenance->templates.items[i]))
            return false;
    return true;
}

static const char *child_in_source(Run *run, StepRun *step, const Task *task) {
    StepState *before = resume_find_parent(run, step, task->state.index);
    if (!before || !repeat_continues_turn(step, task, before))
        return NULL;
    Origin origin = origin_in_source(run, before, task->state.index);
    Run maker = {.arena = run->arena, .self = &(Object){.name = origin.run, .uid = origin.uid}};
    return attempt_name(&maker, step, task, origin.attempt);
}

static const char *child_to_resume(Run *run, StepRun *step, const Task *task) {
    if (task->state.attempts <= 1)
        return child_in_source(run, step, task);
    return repeat_continues_turn(step, task, NULL)
               ? attempt_name(run, step, task, task->state.attempts - 1)
               : NULL;
}

ChildSource lineage_source_of(Run *run, StepRun *step, const Task *task) {
    if (!step->executor->kind.runs_child)
        return (ChildSource){0};
    return (ChildSource){child_to_resume(run, step, task), rerun_inside(run, step),
                         step->is_inside_rerun || step->redo == REDO_ASKED};
}
