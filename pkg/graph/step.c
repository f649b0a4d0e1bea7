// What steps of every kind have.
#include "api/schema.h"
#include "graph/compiler.h"

enum { DEFAULT_ITEM_PARALLELISM = 100 };

static const char *const KIND_FIELDS[] = {
    [STEP_GATE] = "gate",
    [STEP_SLEEP] = "sleep",
    [STEP_WORKFLOW] = "workflow",
};

static bool has_pod(const Step *step) {
    return step->kind == STEP_POD || step->kind == STEP_SERVICE;
}

static StepKind read_kind(Compiler *compiler, Draft *draft) {
    StepKind kind = json_get_bool(draft->written, "service") ? STEP_SERVICE : STEP_POD;
    for (StepKind other = STEP_GATE; other <= STEP_WORKFLOW; other++) {
        if (!json_get(draft->written, KIND_FIELDS[other]))
            continue;
        if (kind == STEP_POD)
            kind = other;
        else
            refuse(compiler, AT(draft, KIND_FIELDS[other]),
                   "cannot stand beside %s; split the step in two",
                   kind == STEP_SERVICE ? "service" : KIND_FIELDS[kind]);
    }
    return kind;
}

static void refuse_pod_fields(Compiler *compiler, Draft *draft) {
    static const char *const ANY_STEP[] = {"inputs", "queue", "queueKey", "timeout"};
    StepKind kind = draft->step.kind;
    for (JsonMember member = json_members(draft->written); json_next(&member);) {
        bool is_allowed = !schema_field(&schema_step_settings, member.key) ||
                          text_index(member.key, ANY_STEP, COUNT_OF(ANY_STEP)) >= 0 ||
                          (kind == STEP_WORKFLOW && text_equal(member.key, "workspace"));
        if (member.value && !is_allowed)
            refuse(compiler, AT(draft, member.key), "is for a step with a pod, not one with %s; %s",
                   KIND_FIELDS[kind],
                   kind == STEP_WORKFLOW ? "move it into the child" : "remove it");
    }
}

static void declare_name(Compiler *compiler, Draft *draft) {
    const char *name = json_get_string(draft->written, "name");
    draft->step.name = text_or(name, "");
    if (!name)
        return;
    const Draft *first = map_get(&compiler->drafts_by_name, name);
    if (first) {
        refuse(compiler, AT(draft, "name"), "%s is also the name of %s; rename one of them",
               quoted(compiler, name), first->step.field);
        return;
    }
    map_put(&compiler->drafts_by_name, name, draft);
    VECTOR_PUSH(compiler->arena, &compiler->step_names, name);
}

static void declare_workspace(Compiler *compiler, Draft *draft) {
    Step *step = &draft->step;
    const Json *child = json_get(step->fields, "workflow");
    bool can_mount =
        has_pod(step) || (step->kind == STEP_WORKFLOW && !json_get(child, "pipeline") &&
                          !json_get(child, "workspace"));
    step->mounts_workspace =
        compiler->workspace && can_mount && json_bool(json_get(step->fields, "workspace"), true);
    if (!json_get_bool(draft->written, "workspace"))
        return;
    if (step->kind == STEP_WORKFLOW && !can_mount)
        refuse(compiler, AT(draft, "workspace"),
               "only an inline child with no workspace of its own can share the run's");
    else if (!compiler->workspace && !compiler->options.is_template)
        refuse(compiler, AT(draft, "workspace"), "the run has none; add workspace: {size: 1Gi}");
}

void step_declare(Compiler *compiler, Draft *draft) {
    Step *step = &draft->step;
    step->fields = draft->written;
    if (json_type_of(draft->written) != JSON_OBJECT) {
        step->name = "";
        step->kind = STEP_SLEEP; // has nothing more to report
        return;
    }
    declare_name(compiler, draft);
    step->kind = read_kind(compiler, draft);
    if (has_pod(step))
        pod_step_declare(compiler, draft);
    else
        refuse_pod_fields(compiler, draft);
    declare_workspace(compiler, draft);
}

static const ForEach *compile_for_each(Compiler *compiler, Draft *draft) {
    const Json *fields = json_get(draft->written, "forEach");
    if (json_type_of(fields) != JSON_OBJECT)
        return NULL;
    if (draft->step.kind != STEP_POD && draft->step.kind != STEP_WORKFLOW)
        refuse(compiler, AT(draft, "forEach"),
               "is for a pod or workflow step; put this one in an inline workflow");
    int sources = (json_get(fields, "items") != NULL) + (json_get(fields, "itemsFrom") != NULL) +
                  (json_get(fields, "count") != NULL);
    if (sources != 1)
        refuse(compiler, AT(draft, "forEach"), "needs exactly one of items, itemsFrom and count");

    const char *policy = json_get_string(fields, "failurePolicy");
    ForEach *each = ARENA_NEW(compiler->arena, ForEach);
    each->items = json_get(fields, "items");
    each->items_from = compile_expression(compiler, AT(draft, "forEach", "itemsFrom"), SEES_STEPS);
    each->count = compile_expression(compiler, AT(draft, "forEach", "count"), SEES_STEPS);
    each->parallelism = json_get_int(fields, "parallelism", DEFAULT_ITEM_PARALLELISM);
    each->min_successes = json_get_int(fields, "minSuccesses", -1);
    each->fails_fast = policy ? text_equal(policy, "FailFast") : compiler->definition->fails_fast;
    if (!schema_read_percent(json_get_string(fields, "minSuccesses"), &each->min_percent))
        each->min_percent = 100;
    return each;
}

void step_compile(Compiler *compiler, Draft *draft) {
    Step *step = &draft->step;
    compile_after(compiler, draft);
    step->when = compile_expression(compiler, AT(draft, "when"), SEES_STEPS);
    step->runs_after_skip = text_equal(json_get_string(step->fields, "afterSkip"), "Run");
    step->allows_failure = json_get_bool(step->fields, "allowFailure");
    step->for_each = compile_for_each(compiler, draft);

    unsigned sees = SEES_STEPS | (json_get(step->fields, "forEach") ? SEES_ITEM : 0);
    check_names(compiler, AT(draft, "inputs"), has_pod(step) ? NAMES_VARIABLE : NAMES_ANY);
    step->inputs = compile_bindings(compiler, AT(draft, "inputs"), sees);
    step->queue = compile_queue_use(compiler, draft, sees);
    step->timeouts.run_ms = read_time_limit(compiler, AT(draft, "timeout"), 0);
    step->gate_message = json_string(json_path(step->fields, "gate.message"));
    step->sleep_ms = read_duration(compiler, AT(draft, "sleep"), 0);
    if (has_pod(step))
        pod_step_compile(compiler, draft, sees);
}
