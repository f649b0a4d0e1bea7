#include "cli/output_address.h"

#include "api/names.h"
#include "cli/session.h"
#include "view/run_tree.h"
#include "view/step_path.h"

#include <inttypes.h>

enum { CHILD_RUNS_SEARCHED = 30 };

typedef struct {
    const char *name;
    int64_t index;     // -1 if it has none
    const char *place; // where it starts in the address
} Part;

static bool take_part(Cli *cli, Span *rest, Part *part) {
    PathPart taken;
    bool is_sound = step_path_take(rest, &taken);
    *part = (Part){text_from_span(cli->arena, taken.name), taken.index, taken.name.data};
    return (taken.name.length && is_sound) ||
           cli_fail(cli, "a file is named RUN:STEP/OUTPUT, RUN:STEP[INDEX]/OUTPUT or RUN:OUTPUT");
}

static const char *list_members(Cli *cli, const Json *members) {
    Builder all = {.arena = cli->arena};
    for (JsonMember member = json_members(members); json_next(&member);)
        builder_format(&all, "%s%s", all.length ? ", " : "; it has ", member.key);
    return builder_text(&all);
}

static const char *suggest(Cli *cli, const char *word, const Json *members) {
    TextList names = {0};
    for (JsonMember member = json_members(members); json_next(&member);)
        VECTOR_PUSH(cli->arena, &names, member.key);
    return problems_suggest(cli->arena, &(Problems){0}, word, &names, list_members(cli, members));
}

static bool find_child(Cli *cli, Part step, const Json **run) {
    KubeRequest request = {.kind = KIND_WORKFLOW};
    request.label_selector =
        text_format(cli->arena, LABEL_WORKFLOW_UID "=%s," LABEL_STEP "=%s,%s",
                    string_at(*run, "metadata.uid"), step.name,
                    step.index < 0 ? "!" LABEL_INDEX
                                   : text_format(cli->arena, LABEL_INDEX "=%" PRId64, step.index));
    const Json *children = NULL, *newest = NULL;
    if (!session_list(cli, cli->arena, request, 0, &children))
        return false;
    for (size_t i = 0; i < json_count(children); i++)
        if (!newest ||
            label_number(json_at(children, i), LABEL_ATTEMPT) > label_number(newest, LABEL_ATTEMPT))
            newest = json_at(children, i);
    if (!newest)
        return cli_fail(cli, "step %s of %s has no such child run; an item's is %s[INDEX]",
                        step.name, name_of(*run), step.name);
    *run = newest;
    return true;
}

static bool defines(const RunTree *run, const char *step) {
    return run->definition && definition_step(run->definition, step);
}

// The path, such as "sub[0]/", to a descendant that has this step, or NULL. It looks at one child
// run of each step, since a step's children nearly always have the same graph.
static const char *path_to_holder(Cli *cli, const RunTree *run, const char *name, int *budget) {
    for (size_t i = 0; run->definition && i<run->definition->step_count && * budget> 0; i++) {
        const Step *step = &run->definition->steps[i];
        if (!step->kind->runs_child)
            continue;
        --*budget;
        KubeRequest request = {.kind = KIND_WORKFLOW};
        request.label_selector = text_format(cli->arena, LABEL_WORKFLOW_UID "=%s," LABEL_STEP "=%s",
                                             string_at(run->object, "metadata.uid"), step->name);
        const Json *children = NULL;
        if (!session_list(cli, cli->arena, request, 1, &children) || !json_count(children))
            continue;
        const RunTree *child = run_tree_new(cli->arena, json_at(children, 0));
        const char *below = defines(child, name) ? "" : path_to_holder(cli, child, name, budget);
        if (below && step->for_each)
            return text_format(cli->arena, "%s[%" PRId64 "]/%s", step->name,
                               label_number(child->object, LABEL_INDEX), below);
        if (below)
            return text_format(cli->arena, "%s/%s", step->name, below);
    }
    return NULL;
}

static bool fail_for_missing_step(Cli *cli, const Json *run, const char *address, Part step) {
    const RunTree *tree = run_tree_new(cli->arena, run);
    int budget = CHILD_RUNS_SEARCHED;
    const char *path =
        defines(tree, step.name) ? NULL : path_to_holder(cli, tree, step.name, &budget);
    if (path)
        return cli_fail(cli, "%s is a step of a child run; write '%.*s%s%s'", step.name,
                        (int)(step.place - address), address, path, step.place);
    return cli_fail(cli, "%s has not reached a step named \"%s\"%s", name_of(run), step.name,
                    suggest(cli, step.name, json_path(run, "status.steps")));
}

static bool pick_item(Cli *cli, const char *name, int64_t index, const Json **value) {
    if (index < 0)
        return true;
    if (json_type_of(*value) != JSON_LIST)
        return cli_fail(cli, "%s is no list, and so has no item %" PRId64, name, index);
    if ((size_t)index >= json_count(*value))
        return cli_fail(cli, "%s has %zu items, counted from 0", name, json_count(*value));
    *value = json_at(*value, (size_t)index);
    return true;
}

static const Json *partial_outputs_of(Arena *arena, const Json *holder) {
    const Json *stored = json_get(holder, "gathered"), *lists = NULL;
    if (!stored || !text_equal(json_get_string(holder, "phase"), step_phase_name(STEP_FAILED)))
        return json_get(holder, "partialOutputs");
    Gathered gathered;
    int64_t total = json_int(json_path(holder, "items.total"), 0);
    return total <= FOR_EACH_MAX_ITEMS &&
                   gathered_decode(arena, json_span(stored), &gathered, &(UnreadableWhy){0}) &&
                   gathered_partial_lists(arena, &gathered, total, &lists)
               ? lists
               : NULL;
}

// `holder` is a run's status, or a step's entry in it.
static bool read_output(Cli *cli, const Json *holder, const char *title, const char *name,
                        const Json **value) {
    const Json *outputs = json_get(holder, "outputs");
    const Json *partial = partial_outputs_of(cli->arena, holder);
    if (!outputs && json_has(partial, name)) {
        cli_note("warning: %s did not succeed; this is what it had written by then", title);
        outputs = partial;
    }
    *value = json_get(outputs, name);
    if (!outputs)
        return cli_fail(cli, "%s has no outputs; it is %s", title,
                        text_or(json_get_string(holder, "phase"), "Pending"));
    return json_has(outputs, name) || cli_fail(cli, "%s has no output named \"%s\"%s", title, name,
                                               suggest(cli, name, outputs));
}

bool output_find(Cli *cli, const char *address, const Json **value, const char **name) {
    Span rest = span_of(address), run_name = {0};
    span_split(&rest, ':', &run_name);
    Part step = {NULL, -1}, output;
    const Json *run = NULL;
    if (!take_part(cli, &rest, &output) ||
        !session_find(cli, KIND_WORKFLOW, text_from_span(cli->arena, run_name), &run))
        return false;
    while (rest.length) {
        if (step.name && !find_child(cli, step, &run))
            return false;
        step = output;
        if (!json_get(json_path(run, "status.steps"), step.name))
            return fail_for_missing_step(cli, run, address, step);
        if (!take_part(cli, &rest, &output))
            return false;
    }
    *name = output.name;
    const Json *namesake = step.name ? NULL : json_get(json_path(run, "status.steps"), *name);
    if (namesake && !json_has(json_path(run, "status.outputs"), *name))
        return cli_fail(cli, "%s is a step, so name one of its outputs, as in %s/OUTPUT%s", *name,
                        address, list_members(cli, json_get(namesake, "outputs")));
    const Json *holder =
        step.name ? json_get(json_path(run, "status.steps"), step.name) : json_get(run, "status");
    const char *title = step.name ? text_format(cli->arena, "step %s", step.name) : name_of(run);
    return read_output(cli, holder, title, output.name, value) &&
           pick_item(cli, output.name, step.index, value) &&
           pick_item(cli, output.name, output.index, value);
}
