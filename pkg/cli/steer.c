// restart, skip and succeed: each adds one entry to a run's spec.commands, and awaits its outcome.
#include "api/names.h"
#include "cli/file_params.h"
#include "cli/follower.h"
#include "cli/params.h"
#include "file/reference.h"
#include "plan/plan.h"
#include "runstate/command_status.h"
#include "view/run_tree.h"
#include "view/step_path.h"

#include <inttypes.h>

#define OUTCOME_PATIENCE_MS (15 * SECOND_MS)

// A step of the run or of a descendant, or one of its items.
typedef struct {
    const RunTree *run;
    const char *name;
    const Step *step; // NULL if the run has no definition yet
    int64_t index;
} Target;

static bool read_index(Cli *cli, Span text, int64_t *index) {
    return (span_to_int(text, index) && *index >= 0 && *index < FOR_EACH_MAX_ITEMS) ||
           cli_fail(cli, "an index is a whole number from 0 to %d, not %s", FOR_EACH_MAX_ITEMS - 1,
                    problem_quote(cli->arena, text_from_span(cli->arena, text)));
}

static bool find_step(Cli *cli, Span *rest, Target *target) {
    PathPart part;
    if (!step_path_take(rest, &part) || part.index >= FOR_EACH_MAX_ITEMS)
        return cli_fail(cli, STEP_PATH_ITEM_HINT);
    target->name = text_from_span(cli->arena, part.name);
    target->index = part.index;
    const Definition *definition = target->run->definition;
    target->step = definition ? definition_step(definition, target->name) : NULL;
    if (target->step || !definition)
        return true;
    TextList names = {0};
    for (size_t i = 0; i < definition->step_count; i++)
        VECTOR_PUSH(cli->arena, &names, definition->steps[i].name);
    return cli_fail(cli, "%s has no step named %s%s", name_of(target->run->object),
                    problem_quote(cli->arena, target->name),
                    problems_suggest(cli->arena, &(Problems){0}, target->name, &names,
                                     "; name a child run's step as STEP/INNER"));
}

// Goes down into the newest child run of the target.
static bool enter(Cli *cli, Target *target) {
    if (!target->step || !target->step->kind->runs_child)
        return cli_fail(cli, "%s has no child run, so it holds no steps", target->name);
    if (target->step->for_each && target->index == NO_INDEX)
        return cli_fail(cli, "%s has a child run for each item; name one, as in %s[0]/STEP",
                        target->name, target->name);
    Builder selector = {.arena = cli->arena};
    builder_format(&selector, LABEL_WORKFLOW_UID "=%s," LABEL_STEP "=%s",
                   string_at(target->run->object, "metadata.uid"), target->name);
    if (target->index != NO_INDEX)
        builder_format(&selector, "," LABEL_INDEX "=%" PRId64, target->index);
    const Json *children = NULL, *newest = NULL;
    if (!session_list(cli, cli->arena,
                      (KubeRequest){.kind = KIND_WORKFLOW, .label_selector = selector.data}, 0,
                      &children))
        return false;
    for (size_t i = 0; i < json_count(children); i++)
        if (label_number(json_at(children, i), LABEL_ATTEMPT) > label_number(newest, LABEL_ATTEMPT))
            newest = json_at(children, i);
    if (!newest)
        return cli_fail(cli, "%s has no child run there at present", target->name);
    if (run_has_ended(newest) && target->index != NO_INDEX)
        return cli_fail(cli,
                        "the child run of %s[%" PRId64 "] has ended; a command for the item itself "
                        "still works, and a restart keeps what succeeded in it",
                        target->name, target->index);
    target->run = run_tree_new(cli->arena, newest);
    return true;
}

static bool find_target(Cli *cli, Target *target) {
    const Json *root = NULL;
    if (!session_find(cli, KIND_WORKFLOW, cli_word(cli, 0), &root))
        return false;
    *target = (Target){run_tree_new(cli->arena, root)};
    for (Span rest = span_of(cli_word(cli, 1));;) {
        const char *name = name_of(target->run->object);
        if (run_tree_has_ended(target->run))
            return cli_fail(cli, "%s has already ended as %s; to go on, kubectl pawl retry %s%s",
                            name, run_tree_phase(target->run), name_of(root), cli->scope_flags);
        if (!find_step(cli, &rest, target))
            return false;
        if (!rest.length)
            break;
        if (!enter(cli, target))
            return false;
    }
    const char *index = cli_flag(cli, FLAG_INDEX);
    if (index && target->index != NO_INDEX)
        return cli_fail(cli, "give the item either in brackets or with --index");
    if (index && !read_index(cli, span_of(index), &target->index))
        return false;
    // The operator would say to leave the index out, and so to act on the whole child run.
    const Step *step = target->step;
    if (target->index != NO_INDEX && step && step->kind->runs_child && !step->for_each)
        return cli_fail(
            cli, "%s has no forEach; for an item of a step inside it, write '%s/STEP[%" PRId64 "]'",
            target->name, target->name, target->index);
    return true;
}

static bool is_declared_as(const Target *target, const char *name, OutputType type) {
    const Step *step = target->step;
    if (!step || (step->for_each && target->index == NO_INDEX))
        return false;
    for (size_t i = 0; i < step->outputs.count; i++)
        if (text_equal(step->outputs.items[i].name, name))
            return step->outputs.items[i].type == type;
    return false;
}

// `value` stays as it is where the text is JSON, such as the value of another step's file.
static bool read_file(Cli *cli, const Target *target, const char *name, const char *text,
                      const Json **value) {
    if (!json_string(*value))
        return true;
    if (*text == '@')
        return file_send(cli, target->run->spec,
                         string_at(target->run->object, "status.workspace.claimName"), text + 1,
                         value);
    Error error;
    if (!file_url_check(span_of(text), &error))
        return cli_fail(
            cli, "output %s is a file; give @PATH, s3://BUCKET/KEY or https://HOST/PATH", name);
    *value = file_reference_value(cli->arena, &(FileReference){FILE_URL, text});
    return true;
}

static bool add_outputs(Cli *cli, const Target *target, Json *command) {
    const TextList *assignments = &cli->flags[FLAG_SET];
    for (size_t i = 0; i < assignments->count; i++) {
        const char *assignment = assignments->items[i];
        const char *equals = strchr(assignment, '=');
        if (!equals || !text_is_utf8(span_of(assignment)))
            return cli_fail(cli, "--set takes NAME=VALUE in UTF-8, not %s",
                            problem_quote(cli->arena, assignment));
        const char *name =
            text_from_span(cli->arena, (Span){assignment, (size_t)(equals - assignment)});
        const Json *value = is_declared_as(target, name, OUTPUT_STRING)
                                ? json_new_string(cli->arena, equals + 1)
                                : value_guess(cli->arena, equals + 1);
        // Where the type is declared, 1.10 is meant as a number.
        const Json *number = json_parse_or_null(cli->arena, span_of(equals + 1));
        if (target->step && target->step->outputs.count &&
            !is_declared_as(target, name, OUTPUT_STRING) && json_is_numeric(number) &&
            !json_find_inexact(cli->arena, span_of(equals + 1)).length)
            value = number;
        if (is_declared_as(target, name, OUTPUT_FILE) &&
            !read_file(cli, target, name, equals + 1, &value))
            return false;
        json_set(json_edit_object(command, "outputs"), name, value);
    }
    return true;
}

// A merge patch would drop the nulls in the outputs. The tests fail if the name has passed to
// another run, or if the patch would replace a first command that someone else has just added.
static bool send_command(Cli *cli, const Json *run, const char *key, const Json *command,
                         const Json **patched) {
    Arena *arena = cli->arena;
    Json *patch = json_new_list(arena);
    patch_add_operation(patch, "test", "/metadata/uid", json_path(run, "metadata.uid"));
    if (!json_path(run, "spec.commands")) {
        patch_add_operation(patch, "test", "/metadata/generation",
                            json_path(run, "metadata.generation"));
        patch_add_operation(patch, "add", "/spec/commands", json_new_object(arena));
    }
    patch_add_operation(patch, "add", text_format(arena, "/spec/commands/%s", key), command);
    KubeRequest request = {.method = KUBE_PATCH,
                           .kind = KIND_WORKFLOW,
                           .name = name_of(run),
                           .body_type = KUBE_JSON_PATCH};
    if (session_send(cli, arena, request, patch, patched))
        return true;
    // Of two first commands at once, the later finds that the spec has changed.
    Error refusal = cli->error;
    const Json *now = NULL;
    if (session_find(cli, KIND_WORKFLOW, name_of(run), &now) && refusal.kind == ERROR_INVALID &&
        json_equal(json_path(now, "metadata.uid"), json_path(run, "metadata.uid")) &&
        !json_equal(json_path(now, "metadata.generation"), json_path(run, "metadata.generation")))
        return send_command(cli, now, key, command, patched);
    cli->error = refusal;
    return false;
}

static const Json *entry_of(const Json *run, const char *key) {
    return json_get(json_path(run, "status.commands"), key);
}

static bool report_outcome(Cli *cli, const Json *run, const char *key) {
    Follower follower;
    follower_start(&follower, cli, run);
    int64_t deadline_ms = cli->io->monotonic_time(cli->io).ms + OUTCOME_PATIENCE_MS;
    bool is_followed = true;
    while (!entry_of(follower.object, key) && (is_followed = follower_check(&follower))) {
        int64_t left_ms = deadline_ms - cli->io->monotonic_time(cli->io).ms;
        if (left_ms <= 0)
            break;
        session_sleep(cli, left_ms);
    }
    const Json *entry = entry_of(follower.object, key);
    Cause cause = command_status_cause(entry);
    bool is_refused = command_status_outcome(entry) == COMMAND_REFUSED;
    if (is_refused)
        cli_fail(cli, "%s", cause_text(cli->arena, cause));
    else if (is_followed)
        cli_print(
            cli, follower.object,
            text_format(cli->arena, "commanded: %s",
                        text_printable(cli->arena,
                                       span_of(text_or(cause.message,
                                                       "no operator has answered yet; "
                                                       "status.commands will have the outcome")))));
    follower_stop(&follower);
    return is_followed && !is_refused;
}

static bool steer(Cli *cli, const char *action) {
    Target target;
    if (!find_target(cli, &target))
        return false;
    // Commands act in the order of their keys.
    const char *key =
        text_format(cli->arena, "%" PRId64 "-%s", cli->io->wall_time(cli->io).unix_ms, action);
    Json *command = json_new_object(cli->arena);
    json_put_string(command, "do", action);
    json_put_string(command, "step", target.name);
    if (target.index != NO_INDEX)
        json_set_int(command, "index", target.index);
    const Json *patched = NULL;
    return add_outputs(cli, &target, command) &&
           send_command(cli, target.run->object, key, command, &patched) &&
           report_outcome(cli, patched, key);
}

bool command_restart(Cli *cli) {
    return steer(cli, "Restart");
}

bool command_skip(Cli *cli) {
    return steer(cli, "Skip");
}

bool command_succeed(Cli *cli) {
    return steer(cli, "Succeed");
}
