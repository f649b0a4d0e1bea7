#include "workflow/cache.h"

#include "api/names.h"
#include "base/hash.h"
#include "file/reference.h"
#include "pod/shebang.h"
#include "workflow/files.h"
#include "workflow/identity.h"
#include "workflow/lineage.h"
#include "workflow/rerun.h"
#include "workflow/scope.h"
#include "workflow/suspect_outputs.h"

#include <inttypes.h>

enum { KEY_DIGITS = 40 };

static bool is_ignored(const Json *fields, const char *name) {
    return names_include(json_path(fields, "cache.ignore"), name);
}

static PodInputs without_ignored(Arena *arena, const Json *fields, const PodInputs *inputs) {
    PodInputs kept = {0};
    for (size_t i = 0; i < inputs->count; i++)
        if (!is_ignored(fields, inputs->items[i].name))
            VECTOR_PUSH(arena, &kept, inputs->items[i]);
    return kept;
}

static bool is_same_in_any_store(void *context, const Json *reference) {
    (void)context;
    return !file_url_store_key(json_get_string(reference, "url"));
}

// Stored entries are found by this hash, so what goes into it can never change.
static const char *entry_name(Run *run, StepRun *step, const Task *task) {
    Arena *arena = run->arena;
    TaskValues values;
    Cause failure;
    // A loop is kept as a whole, under the values of its first turn.
    TaskState state = step->definition->repeat ? (TaskState){task->state.index} : task->state;
    if (!scope_attempt_values(run, step, &state, &values, &failure))
        return NULL;
    values.inputs = without_ignored(arena, values.fields, &values.inputs);
    values.files = without_ignored(arena, values.fields, &values.files);
    Json *key = result_identity(arena, &values);
    json_put(key, "repeat",
             loop_identity(run, step, state.index, json_path(values.fields, "cache.ignore")));
    json_put(key, "workflow", step->definition->child_spec);
    json_put(key, "defaults", step->definition->child_defaults);
    json_put(key, "templates", step->definition->child_templates);
    json_put(key, "labels", step->definition->child_labels);
    if (step->definition->child_spec ||
        !file_references_visit(json_get(key, "inputFiles"), is_same_in_any_store, NULL))
        json_put_string(key, "store", run->definition->store);
    // A key of its own in one Store is not there in another.
    for (JsonMember output = json_members(step->definition->output_names); json_next(&output);)
        if (json_has(output.value, "to"))
            json_put_string(key, "store", run->definition->store);
    json_put(key, "version", json_path(values.fields, "cache.version"));
    // Such a script once ran under sh, and what it gave then must not be found.
    if (!json_get(values.fields, "interpreter") &&
        shebang_names_other_language(arena, json_span(json_get(values.fields, "script"))))
        json_set_bool(key, "shebang", true);
    // A cell keeps its result when a list before it grows.
    const ForEach *for_each = step->definition->for_each;
    bool ignores_index = (for_each && for_each->is_matrix) || is_ignored(values.fields, "index");
    json_set_int(key, "index", ignores_index ? NO_INDEX : task->state.index);
    // Cells that differ only there are repetitions, such as of a random trial.
    const TextList *axes = &step->definition->unread_axes;
    for (size_t i = 0; !is_ignored(values.fields, "index") && i < axes->count; i++)
        json_set(json_edit_object(key, "cell"), axes->items[i],
                 file_identities(arena, json_get(values.item, axes->items[i])));
    json_put_string(key, "workspace",
                    step->definition->mounts_workspace ? run->state.workspace.claim : NULL);
    return text_format(arena, "v1-%s",
                       hash_hex(arena, span_of(json_encode_sorted(arena, key)), KEY_DIGITS));
}

static bool read_provenance(Arena *arena, const Json *spec, Provenance *provenance) {
    return provenance_decode(arena, json_span(json_get(spec, "provenance")), provenance,
                             &(UnreadableWhy){0});
}

// The entry's spec, if the step may use it: not past its own expiry or the step's ttl, and whole.
static const Json *usable(Run *run, const Step *step, const Object *entry) {
    const Json *spec = json_parse_or_null(run->arena, entry->spec);
    if (time_reached(run->now, json_get_time(spec, "expiresAt")) || object_is_deleting(entry) ||
        (step->cache_ttl_ms &&
         time_reached(run->now, time_add(entry->created_at, step->cache_ttl_ms))))
        return NULL;
    const Json *outputs = json_get(spec, "outputs");
    for (size_t i = 0; i < step->outputs.count; i++)
        if (!json_get(outputs, step->outputs.items[i].name) && !step->outputs.items[i].is_optional)
            return NULL;
    return outputs_are_suspect(outputs) || !files_are_kept(run, outputs) ? NULL : spec;
}

Reuse cache_look_up(Run *run, StepRun *step, const Task *task, const char *tag, Ending *ending) {
    const char *name = entry_name(run, step, task);
    if (!name)
        return REUSE_NONE;
    Reply reply = plan_get(run->plan, KIND_CACHED_RESULT, name, tag);
    if (reply.state == REPLY_NONE)
        return REUSE_AWAITED;
    const Json *spec = reply.object ? usable(run, step->definition, reply.object) : NULL;
    if (!spec)
        return REUSE_NONE;
    if (step->executor->kind.runs_child) {
        Provenance provenance;
        if (!read_provenance(run->arena, spec, &provenance))
            return REUSE_NONE;
        if (lineage_awaits_templates(run, &provenance))
            return REUSE_AWAITED;
        if (!lineage_templates_are_current(run, &provenance))
            return REUSE_NONE;
        lineage_add_templates(run, step, &provenance);
    }
    *ending = (Ending){STEP_SUCCEEDED,
                       {REASON_CACHED, text_format(run->arena, "from CachedResult %s", name)},
                       json_get(spec, "outputs"),
                       .has_exit_code = step->executor->kind.has_pod,
                       .reused_from = REUSED_FROM_CACHE};
    return REUSE_FOUND;
}

static const Json *new_entry(const Run *run, const StepRun *maker, const char *name,
                             const Json *outputs) {
    const Step *step = maker->definition;
    Json *entry = object_new(run->arena, KIND_CACHED_RESULT, run->self->namespace, name);
    object_set_label(entry, LABEL_WORKFLOW, run->self->name);
    object_set_label(entry, LABEL_STEP, step->name);
    Json *spec = json_edit_object(entry, "spec");
    json_put(spec, "outputs", outputs);
    json_put_string(spec, "workflow", run->self->name);
    json_put_string(spec, "step", step->name);
    Provenance templates = {.is_kept = step->kind->runs_child};
    templates.templates = maker->state->provenance.templates;
    json_put_string(spec, "provenance", provenance_encode(run->arena, &templates));
    if (step->cache_ttl_ms) {
        WallTime expiry = time_add(run->now, step->cache_ttl_ms);
        json_put_time(spec, "expiresAt", expiry);
        object_set_label(entry, LABEL_EXPIRES,
                         text_format(run->arena, "%" PRId64, expiry.unix_ms / SECOND_MS));
    }
    return entry;
}

static const Request *if_unanswered(const Run *run, Request request) {
    bool is_answered = plan_peek_reply(run->plan, request).state != REPLY_NONE;
    return is_answered ? NULL : arena_copy(run->arena, &request, sizeof request);
}

// A result that the user has asked to make again takes the old one's place.
static bool is_superseded(const Run *run, const StepRun *step, const Object *entry) {
    return rerun_skips_cache(step) &&
           !text_equal(object_label(entry, LABEL_WORKFLOW), run->self->name);
}

// Whether the entry came from templates that the step's own child runs did not.
static bool has_other_templates(Run *run, const StepRun *step, const Object *entry) {
    Provenance provenance;
    if (!step->executor->kind.runs_child)
        return false;
    if (!read_provenance(run->arena, json_parse_or_null(run->arena, entry->spec), &provenance))
        return true;
    for (size_t i = 0; i < provenance.templates.count; i++)
        if (!provenance_has_template(&step->state->provenance, provenance.templates.items[i]))
            return true;
    return false;
}

const Request *cache_next_write(Run *run, StepRun *step, const Task *task, const Json *outputs) {
    const char *name = entry_name(run, step, task);
    if (!name)
        return NULL;
    Request create = {VERB_CREATE, KIND_CACHED_RESULT, name, task->name,
                      new_entry(run, step, name, outputs)};
    const Object *entry = plan_peek_reply(run->plan, create).object;
    if (entry && (!usable(run, step->definition, entry) || is_superseded(run, step, entry) ||
                  has_other_templates(run, step, entry))) {
        // An old entry that the sweep has not reached is in the way.
        const Request *delete = if_unanswered(run, request_to_delete(entry));
        if (delete)
            return delete;
        create.tag = text_format(run->arena, "%s again", task->name);
    }
    return if_unanswered(run, create);
}
