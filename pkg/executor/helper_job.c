#include "executor/helper_job.h"

#include "api/names.h"
#include "file/entries.h"
#include "store/lookup.h"

#include <inttypes.h>

enum { KEY_MAX_BYTES = 900 }; // of S3's 1,024, leaving room for a prefix

typedef struct {
    const Attempt *attempt;
    const TaskValues *values;
    Arena *arena;
    const char *cell;
    Help help;
    Job *job;
    FileStore store; // the run's
} JobPlanner;

static bool stop(JobPlanner *planner, HelpOutcome outcome, Cause cause) {
    planner->help.outcome = outcome;
    planner->help.cause =
        (Cause){cause.reason, text_printable(planner->arena, span_of(cause.message))};
    return false;
}

static bool refuse(JobPlanner *planner, const char *map, const char *name, const char *why) {
    return stop(planner, HELP_IMPOSSIBLE,
                (Cause){"InputInvalid", text_format(planner->arena, "%s.%s: %s", map, name, why)});
}

static bool add_store(JobPlanner *planner, const FileStore *store) {
    if (store->obstacle.reason)
        return stop(planner, HELP_AWAITED, store->obstacle);
    if (!job_place(planner->job, store->name))
        VECTOR_PUSH(planner->arena, &planner->job->places, (JobPlace){store->name, store->home});
    if (store->is_single_node)
        planner->help.helper.single_node_store = store->name;
    return true;
}

static bool add_place(JobPlanner *planner, const char *place) {
    if (job_place(planner->job, place))
        return true;
    const char *claim = file_place_claim(place);
    if (!claim) {
        FileStore store = store_look_up(planner->attempt->plan, place);
        return add_store(planner, &store);
    }
    VECTOR_PUSH(planner->arena, &planner->job->places,
                (JobPlace){place, layout_of_workspace(planner->arena, claim)});
    planner->help.uses_workspace |= text_equal(claim, planner->attempt->run_state->workspace.claim);
    return true;
}

static bool is_without_store(const JobPlanner *planner) {
    return planner->store.sight == STORE_ABSENT && !planner->attempt->definition->store;
}

static bool add_home(JobPlanner *planner) {
    const char *claim = planner->attempt->run_state->workspace.claim;
    bool is_workspace = is_without_store(planner) && claim;
    planner->job->home =
        is_workspace ? file_place_of_claim(planner->arena, claim) : planner->store.name;
    return is_workspace ? add_place(planner, planner->job->home)
                        : add_store(planner, &planner->store);
}

static const char *key_fault(Arena *arena, Span key) {
    if (!key.length || key.length > KEY_MAX_BYTES)
        return "must give a key of 1 to 900 bytes";
    for (size_t i = 0; i < key.length; i++)
        if ((unsigned char)key.data[i] < ' ')
            return "gives a key with a control character";
    const char *between_slashes = text_format(arena, "/%s/", key.data);
    if (text_contains(between_slashes, "//") || text_contains(between_slashes, "/./") ||
        text_contains(between_slashes, "/../"))
        return "must give a key such as releases/model.pkl, with no empty, . or .. part";
    return layout_key_is_reserved(arena, key.data) ? "gives a key that is Pawl's own" : NULL;
}

static bool add_key_of_home(JobPlanner *planner, const char *name, const char *url) {
    const char *key = file_url_store_key(url);
    key = text_from_span(planner->arena, (Span){key, strlen(key) - file_url_is_prefix(url)});
    const char *fault = key_fault(planner->arena, span_of(key));
    return fault ? refuse(planner, "inputFiles", name,
                          text_format(planner->arena, "%s: %s", fault, url))
                 : add_home(planner);
}

static bool add_source(JobPlanner *planner, const char *name, const FileReference *file) {
    if (!file->url)
        return add_place(planner, file->place);
    if (file_url_store_key(file->url))
        return add_key_of_home(planner, name, file->url);
    if (!text_starts_with(file->url, "s3://"))
        return true;
    if (is_without_store(planner) || json_get(planner->store.home.location, "claimName"))
        return refuse(planner, "inputFiles", name,
                      "an s3:// URL takes its server and its key from the run's Store; give the "
                      "run a Store with s3");
    return add_home(planner);
}

static bool add_input(JobPlanner *planner, const PodInput *file, bool is_files) {
    const Json *fields = json_get(json_get(planner->values->fields, "inputFiles"), file->name);
    VECTOR_PUSH(planner->arena, &planner->job->inputs,
                (JobInput){file->name, file->value, is_files, json_has(fields, "path"),
                           (int)json_get_int(fields, "mode", JOB_NO_MODE)});
    InputEntries entries = {0};
    Error error;
    if (is_files && !input_entries_add(planner->arena, file->name, file->value, &entries, &error))
        return refuse(planner, "inputFiles", file->name, error.message);
    for (size_t i = 0; i < entries.count; i++)
        if (entries.items[i].kind == ENTRY_FILE &&
            !add_source(planner, file->name, &entries.items[i].file))
            return false;
    return true;
}

// Returns the name of an input that only the helper can give, or NULL.
static const char *choose_files(JobPlanner *planner, bool *are_files) {
    const PodInputs *given = &planner->values->files;
    const char *first = NULL;
    for (size_t i = 0; i < given->count; i++) {
        const PodInput *file = &given->items[i];
        FileExpectation expects = planner->attempt->step->input_files.items[i].expects;
        if (!file->value && expects == EXPECTS_FILES_OR_NULL)
            continue;
        bool is_files = value_is_files(file->value, expects != EXPECTS_ANYTHING);
        are_files[planner->help.files.count] = is_files;
        VECTOR_PUSH(planner->arena, &planner->help.files, *file);
        first = is_files && !first ? file->name : first;
    }
    return first;
}

static bool add_outputs(JobPlanner *planner) {
    const OutputList *outputs = &planner->attempt->step->outputs;
    for (const Output *output = outputs->items; output < outputs->items + outputs->count;
         output++) {
        const Json *fields = json_get(json_get(planner->values->fields, "outputs"), output->name);
        const Json *key = json_get(fields, "to");
        const char *fault = key ? key_fault(planner->arena, json_span(key)) : NULL;
        if (fault)
            return refuse(planner, "outputs", text_format(planner->arena, "%s.to", output->name),
                          text_format(planner->arena, "%s: %s", fault,
                                      problem_quote(planner->arena, json_string(key))));
        if (output_needs_helper(output))
            VECTOR_PUSH(planner->arena, &planner->job->outputs,
                        (JobOutput){output->name, output->path, json_string(key),
                                    output->type == OUTPUT_FILE, output->is_optional});
    }
    return !outputs_have_file(outputs) || add_home(planner);
}

// A Store that the run names may turn out to keep logs, so it is waited for.
static bool add_log(JobPlanner *planner) {
    const Attempt *attempt = planner->attempt;
    if (planner->store.sight != STORE_PRESENT && attempt->definition->store)
        return add_store(planner, &planner->store);
    if (!planner->store.keeps_logs || !planner->job->is_wrapped)
        return true;
    planner->job->log_key =
        store_log_key(attempt->plan, &planner->store, attempt_log_step(attempt, planner->cell));
    return add_home(planner);
}

static bool plan_job(JobPlanner *planner) {
    const Attempt *attempt = planner->attempt;
    Job *job = planner->job;
    bool *are_files = ARENA_ARRAY(planner->arena, bool, planner->values->files.count + 1);
    const char *fetched = choose_files(planner, are_files);
    if (!planner->help.helper.image && attempt->step->is_warm)
        return stop(planner, HELP_IMPOSSIBLE,
                    (Cause){REASON_HELPER_MISSING, "warm: " NEEDS_HELPER_IMAGE});
    if (!planner->help.helper.image) {
        const char *output = outputs_first_for_helper(&attempt->step->outputs);
        return (!fetched && !output) ||
               stop(planner, HELP_IMPOSSIBLE,
                    (Cause){REASON_HELPER_MISSING,
                            text_format(planner->arena, "%s.%s: " NEEDS_HELPER_IMAGE,
                                        fetched ? "inputFiles" : "outputs",
                                        text_or(fetched, output))});
    }
    planner->store = store_look_up(attempt->plan, attempt->definition->store);
    job->is_wrapped = step_fields_have_command(planner->values->fields);
    for (size_t i = 0; fetched && i < planner->help.files.count; i++)
        if (!add_input(planner, &planner->help.files.items[i], are_files[i]))
            return false;
    return add_outputs(planner) && add_log(planner);
}

Help helper_job_plan(const Attempt *attempt, const TaskValues *values, const Json *manifest) {
    JobPlanner planner = {
        attempt, values, attempt->arena,
        json_get_string(json_path(manifest, "metadata.annotations"), ANNOTATION_CELL)};
    Job *job = planner.job = &planner.help.helper.job;
    const char *image = planner.help.helper.image = attempt->plan->snapshot->settings->helper_image;
    if (!plan_job(&planner) || !image ||
        !(job->inputs.count || job->outputs.count || job->log_key ||
          attempt->step->has_large_outputs || attempt->step->is_warm))
        return planner.help;
    planner.help.outcome = HELP_READY;
    job->series = text_format(attempt->arena, "%s/%s/%" PRId64, attempt->run->uid,
                              attempt->step->name, attempt->task->index);
    job->turn = attempt->task->attempts;
    job->timeout_ms = attempt->step->timeouts.run_ms;
    job->run_created_at = attempt->run->created_at;
    return planner.help;
}
