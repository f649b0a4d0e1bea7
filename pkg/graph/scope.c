// Compiles expressions, checks each name that they read, and records the dependencies.
#include "graph/templates.h"

enum { MAX_NAMES_SEARCHED = 100 };

const char *const FACT_NAMES[] = {
    [FACT_RUN_STARTED_AT] = "startedAt",    [FACT_RUN_DURATION] = "duration",
    [FACT_RUN_LABELS] = "labels",           [FACT_STEP_REASON] = "reason",
    [FACT_STEP_MESSAGE] = "message",        [FACT_STEP_STARTED_AT] = "startedAt",
    [FACT_STEP_FINISHED_AT] = "finishedAt", [FACT_STEP_POD] = "pod",
};

static void note_fact(Compiler *compiler, const char *member, Fact first, Fact last) {
    for (Fact fact = first; fact <= last; fact++)
        compiler->definition->names_fact[fact] |= text_equal(member, FACT_NAMES[fact]);
}

// For a name that ends an expression's path, and so may be a subtraction such as `params.n-1`.
static const char *suggest_name(const Compiler *compiler, const char *word, const TextList *names,
                                const char *otherwise) {
    Span rest = span_of(word);
    Span head = rest;
    if (span_split(&rest, '-', &head) && rest.length && names->count <= MAX_NAMES_SEARCHED &&
        text_list_has(names, text_from_span(compiler->arena, head)))
        return "; " EXPR_HYPHEN_HINT;
    return suggestion(compiler, word, names, otherwise);
}

static const char *suggest_from(const Compiler *compiler, const char *word,
                                const char *const *names, size_t count, const char *otherwise) {
    TextList list = {0};
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(compiler->arena, &list, names[i]);
    return suggest_name(compiler, word, &list, otherwise);
}

// NULL, with a problem, unless `at` may depend on a step of that name.
static Draft *find_dependency(Compiler *compiler, FieldPath at, const char *name) {
    Draft *found = map_get(&compiler->drafts_by_name, name);
    if (!found)
        refuse(compiler, at, "no step is named %s%s", quoted(compiler, name),
               suggestion(compiler, name, &compiler->step_names, ""));
    else if (found == at.draft)
        refuse(compiler, at, "step %s cannot depend on itself%s", quoted(compiler, name),
               json_get(found->step.fields, "repeat")
                   ? "; a turn's results are outputs.NAME in until, and previous.NAME in the next"
                   : "");
    else if (at.draft && found->step.is_finally && !at.draft->step.is_finally)
        refuse(compiler, at, "%s is in finally, which runs after steps; move one of the two",
               quoted(compiler, name));
    else
        return found;
    return NULL;
}

static void add_dependency(Compiler *compiler, Draft *draft, Draft *dependency) {
    if (dependency->last_dependent != draft->index + 1)
        VECTOR_PUSH(compiler->arena, &draft->step.dependencies, dependency->index);
    dependency->last_dependent = draft->index + 1;
}

// A NULL reader is the run's `outputs`.
static void add_read(Compiler *compiler, Draft *reader, Draft *source) {
    StepIndexes *reads = reader ? &reader->step.reads : &compiler->definition->output_reads;
    size_t reader_id = 1 + (reader ? reader->index : compiler->definition->step_count);
    if (source->last_reader != reader_id)
        VECTOR_PUSH(compiler->arena, reads, source->index);
    source->last_reader = reader_id;
    if (reader)
        add_dependency(compiler, reader, source);
}

static void check_output(Compiler *compiler, FieldPath at, const Step *source, const char *name) {
    const char *only = source->kind->only_output;
    if (only && !text_equal(name, only))
        refuse(compiler, at, "the only output of %s %s is \"%s\"", source->kind->name,
               quoted(compiler, source->name), only);
    if (only || source->has_unknown_outputs || json_has(source->output_names, name))
        return;
    TextList names = {0};
    for (JsonMember member = json_members(source->output_names);
         names.count < MAX_NAMES_SEARCHED && json_next(&member);)
        VECTOR_PUSH(compiler->arena, &names, member.key);
    refuse(compiler, at, "step %s has no output %s%s", quoted(compiler, source->name),
           quoted(compiler, name),
           suggest_name(compiler, name, &names, "; declare it in that step's outputs"));
}

static void check_step_path(Compiler *compiler, FieldPath at, const ExprPath *path) {
    static const char *const MEMBERS[] = {
        "outputs", "partialOutputs", "succeededOutputs", "phase",      "exitCode", "address",
        "reason",  "message",        "startedAt",        "finishedAt", "pod"};
    if (!path->parts[1]) {
        refuse(compiler, at, "name the step outright, as in steps.NAME.outputs");
        return;
    }
    Draft *source = find_dependency(compiler, at, path->parts[1]);
    if (!source)
        return;
    add_read(compiler, at.draft, source);

    const Step *step = &source->step;
    const char *member = path->parts[2];
    note_fact(compiler, member, FACT_STEP_REASON, FACT_STEP_POD);
    source->step.are_partial_outputs_read |= text_equal(member, "partialOutputs");
    source->step.are_succeeded_outputs_read |= text_equal(member, "succeededOutputs");
    if (member && text_index(member, MEMBERS, COUNT_OF(MEMBERS)) < 0)
        refuse(compiler, at, "a step has no %s%s", quoted(compiler, member),
               suggest_from(compiler, member, MEMBERS, COUNT_OF(MEMBERS),
                            "; it has outputs, partialOutputs, succeededOutputs, phase, "
                            "reason, message, exitCode, startedAt, finishedAt, pod and address"));
    else if (source->step.lacks_template)
        return;
    else if (text_equal(member, "address") && !step->kind->stays_up)
        refuse(compiler, at, "step %s has no address; give it service: true",
               quoted(compiler, step->name));
    else if (text_equal(member, "exitCode") && !step->kind->has_pod)
        refuse(compiler, at, "step %s has no pod, and so no exitCode; use its phase",
               quoted(compiler, step->name));
    else if (text_equal(member, "pod") &&
             (!step->kind->has_pod || json_get(step->fields, "forEach")))
        refuse(compiler, at, "step %s has %s", quoted(compiler, step->name),
               step->kind->has_pod ? "a pod for each item; give its name as an output" : "no pod");
    else if (text_equal(member, "partialOutputs") && !step->kind->has_pod &&
             !json_get(step->fields, "forEach") && !json_get(step->fields, "repeat"))
        refuse(compiler, at, "step %s has no pod and no items, and so no partialOutputs",
               quoted(compiler, step->name));
    else if (text_equal(member, "succeededOutputs") && !json_get(step->fields, "forEach"))
        refuse(compiler, at, "step %s has no items, and so no succeededOutputs; use its outputs",
               quoted(compiler, step->name));
    else if ((text_equal(member, "outputs") || text_equal(member, "partialOutputs") ||
              text_equal(member, "succeededOutputs")) &&
             path->parts[3]) {
        check_output(compiler, at, step, path->parts[3]);
        caution_of_output_use(compiler, at, step, path);
    }
}

static void check_param_path(Compiler *compiler, FieldPath at, const ExprPath *path) {
    const char *name = path->parts[1];
    // `kubectl apply` drops a param whose default is null, so `??` may name one that is not there.
    if (!name || path->has_fallback || map_get(&compiler->param_set, name))
        return;
    const char *fix = compiler->options.depth > 0
                          ? "; a child run gets its params from its step's inputs"
                          : "; add it to params, with a value other than null";
    refuse(compiler, at, "no param is named %s%s", quoted(compiler, name),
           suggest_name(compiler, name, &compiler->param_names, fix));
}

static void check_run_path(Compiler *compiler, FieldPath at, const char *member, unsigned sees) {
    static const char *const MEMBERS[] = {"name",      "namespace",  "uid",     "labels",
                                          "startedAt", "duration",   "outcome", "reason",
                                          "message",   "failedSteps"};
    enum { FIRST_OF_STARTED = 4, FIRST_OF_FINALLY = 6 };
    note_fact(compiler, member, FACT_RUN_STARTED_AT, FACT_RUN_LABELS);
    if (!member)
        return;
    int index = text_index(member, MEMBERS, COUNT_OF(MEMBERS));
    if (index < 0)
        refuse(compiler, at, "run has no %s%s", quoted(compiler, member),
               suggest_from(compiler, member, MEMBERS, COUNT_OF(MEMBERS),
                            "; it has name, namespace, uid, labels, startedAt and duration, and in "
                            "finally also outcome, reason, message and failedSteps"));
    else if (index >= FIRST_OF_FINALLY && !(at.draft && at.draft->step.is_finally))
        refuse(compiler, at, "run.%s is only known in finally", member);
    else if (index >= FIRST_OF_STARTED && !(sees & SEES_STEPS))
        refuse(compiler, at, "is needed before the run starts, so it cannot read run.%s", member);
}

static void check_item_path(Compiler *compiler, FieldPath at, const ExprPath *path, unsigned sees) {
    bool is_index = text_equal(path->parts[0], "index");
    if (!(sees & (SEES_ITEM | SEES_CANDIDATE))) {
        refuse(compiler, at,
               "%s is only known in the inputs, inputFiles, computed and queueKey of a step with "
               "forEach%s",
               path->parts[0], is_index ? "" : ", and in its where");
        return;
    }
    if (is_index && !(sees & SEES_ITEM))
        refuse(compiler, at, "index is not known yet, as only the items that pass are numbered");
    const Json *matrix = json_path(at.draft->step.fields, "forEach.matrix");
    const char *name = path->parts[1];
    if (is_index || !matrix || !name || path->has_fallback || json_has(matrix, name))
        return;
    TextList names = {0};
    for (JsonMember axis = json_members(matrix);
         names.count < MAX_NAMES_SEARCHED && json_next(&axis);)
        VECTOR_PUSH(compiler->arena, &names, axis.key);
    refuse(compiler, at, "the matrix has no %s%s", quoted(compiler, name),
           suggest_name(compiler, name, &names, ""));
}

static void check_turn_path(Compiler *compiler, FieldPath at, const ExprPath *path, unsigned sees) {
    const char *root = path->parts[0];
    if (text_equal(root, "outputs") && !(sees & SEES_TURN_OUTPUTS)) {
        refuse(compiler, at, "outputs is only known in repeat.until; write steps.NAME.outputs");
        return;
    }
    if (!(sees & SEES_TURN)) {
        refuse(
            compiler, at,
            "%s is only known in the inputs, inputFiles, computed and until of a step with repeat",
            root);
        return;
    }
    at.draft->step.reads_previous |= text_equal(root, "previous");
    if (text_equal(path->parts[1], "outputs") && path->parts[2] &&
        !at.draft->step.has_unknown_outputs && !json_has(at.draft->step.output_names, "outputs"))
        refuse(compiler, at, "%s holds the outputs themselves; write %s.NAME", root, root);
    else if (path->parts[1] && !text_equal(root, "iteration"))
        check_output(compiler, at, &at.draft->step, path->parts[1]);
}

static void refuse_unknown_name(Compiler *compiler, FieldPath at, const char *name, unsigned sees) {
    static const char *const OF_OBJECT[] = {"status", "metadata", "spec", "data"};
    static const char *const TYPES[] = {"string", "int", "number", "bool", "list"};
    static const char *const ROOTS[] = {"params", "steps",   "run",      "item",
                                        "index",  "attempt", "previous", "iteration"};
    const Json *matrix = at.draft ? json_path(at.draft->step.fields, "forEach.matrix") : NULL;
    const char *hint = NULL;
    if ((sees & (SEES_ITEM | SEES_CANDIDATE)) && json_has(matrix, name))
        hint = text_format(compiler->arena, "; did you mean item.%s?", name);
    else if (matrix && text_equal(name, "matrix"))
        hint = "; a cell's values are item.NAME";
    else if ((sees & SEES_OBJECT) && text_index(name, OF_OBJECT, COUNT_OF(OF_OBJECT)) >= 0)
        hint = text_format(compiler->arena, "; did you mean object.%s?", name);
    else if ((sees & SEES_OBJECT) && text_index(name, TYPES, COUNT_OF(TYPES)) >= 0)
        hint = "; write an expression such as object.metadata.name, and no type";
    else if (map_get(at.call ? &at.call->template->param_places : &compiler->param_set, name))
        hint = text_format(compiler->arena, "; did you mean params.%s?", name);
    else if (!at.call && map_get(&compiler->drafts_by_name, name))
        hint = text_format(compiler->arena, "; did you mean steps.%s?", name);
    else
        hint = suggest_from(compiler, name, ROOTS, COUNT_OF(ROOTS),
                            "; text needs inner quotes, as in \"'text'\"");
    refuse(compiler, at, "unknown name %s%s", quoted(compiler, name), hint);
}

void check_expression_path(Compiler *compiler, FieldPath at, const ExprPath *path, unsigned sees) {
    const char *root = path->parts[0];
    if (text_equal(root, "params")) {
        check_param_path(compiler, at, path);
    } else if (text_equal(root, "run")) {
        check_run_path(compiler, at, path->parts[1], sees);
    } else if (text_equal(root, "steps")) {
        if (sees & SEES_STEPS)
            check_step_path(compiler, at, path);
        else
            refuse(compiler, at, "is needed before any step runs, so it cannot read steps");
    } else if (text_equal(root, "item") || text_equal(root, "index")) {
        check_item_path(compiler, at, path, sees);
    } else if (text_equal(root, "attempt")) {
        if (sees & SEES_ATTEMPT)
            at.draft->step.reads_attempt = true;
        else
            refuse(compiler, at,
                   "attempt is only known in the inputs, inputFiles and computed of a step");
    } else if (text_equal(root, "iteration") || text_equal(root, "previous") ||
               text_equal(root, "outputs")) {
        check_turn_path(compiler, at, path, sees);
    } else if (text_equal(root, "object")) {
        if (!(sees & SEES_OBJECT))
            refuse(compiler, at, "object is only known in object.succeeded, failed and outputs");
    } else if (text_equal(root, "workers")) {
        if (!compiler->options.has_workers || !(sees & SEES_STEPS))
            refuse(compiler, at, "workers is only known in the steps of a Pipeline with workers");
        else if (path->parts[1] && !text_equal(path->parts[1], "address"))
            refuse(compiler, at, "workers has only \"address\"");
    } else {
        refuse_unknown_name(compiler, at, root, sees);
    }
}

const Expr *expression_parse(Compiler *compiler, const Json *source, Error *error) {
    const char *text = json_string(source);
    bool is_shareable = text && span_of(text).length == json_span(source).length;
    const Expr *expr = is_shareable ? map_get(&compiler->unit->expressions, text) : NULL;
    if (expr)
        return expr;
    expr = expr_compile(compiler->arena, source, error);
    if (expr && is_shareable)
        map_put(&compiler->unit->expressions, text, expr);
    return expr;
}

const Expr *compile_expression(Compiler *compiler, FieldPath at, unsigned sees) {
    return compile_source(compiler, at, field_value(compiler, at), sees);
}

const Expr *compile_source(Compiler *compiler, FieldPath at, const Json *source, unsigned sees) {
    if (!source || json_type_of(source) == JSON_LIST || json_type_of(source) == JSON_OBJECT)
        return NULL;
    at.call = template_with_value(at, source);
    Error error;
    const Expr *expr = expression_parse(compiler, source, &error);
    if (!expr)
        refuse(compiler, at, "%s", error.message);
    if (expr && at.call)
        return bind_to_template(compiler, at, expr, sees);
    for (size_t i = 0; expr && i < expr_path_count(expr); i++)
        check_expression_path(compiler, at, expr_path(expr, i), sees);
    return expr;
}

Bindings compile_bindings(Compiler *compiler, FieldPath map, unsigned sees) {
    Bindings bindings = {0};
    for (JsonMember member = json_members(field_value(compiler, map)); json_next(&member);) {
        const Expr *expr = compile_expression(compiler, path_member(map, member.key), sees);
        VECTOR_PUSH(compiler->arena, &bindings, (Binding){member.key, expr});
    }
    return bindings;
}

QueueUse compile_queue_use(Compiler *compiler, Draft *draft, unsigned sees) {
    const Json *name = field_value(compiler, AT(draft, "queue"));
    if (!name && json_get(draft ? draft->written : compiler->written, "queueKey"))
        refuse(compiler, AT(draft, "queueKey"), "needs queue beside it");
    if (!name)
        return (QueueUse){0};
    return (QueueUse){json_string(name), compile_expression(compiler, AT(draft, "queueKey"), sees)};
}

void compile_after(Compiler *compiler, Draft *draft) {
    const Json *after = json_get(draft->written, "after");
    for (size_t i = 0; i < json_count(after); i++) {
        const char *name = json_string(json_at(after, i));
        if (!name)
            continue;
        Draft *found = map_get(&compiler->drafts_by_name, name);
        // Only a doubtful entry is worth the cost of its path.
        if (!found || found == draft || found->step.is_finally)
            found = find_dependency(compiler, path_entry(compiler, AT(draft, "after"), i), name);
        if (found)
            add_dependency(compiler, draft, found);
    }
}

void compile_computed_field(Compiler *compiler, FieldPath at, unsigned sees) {
    const Expr *expr = compile_expression(compiler, at, sees);
    const char *const *keys = at.keys + text_equal(at.keys[0], "computed");
    if (expr)
        VECTOR_PUSH(compiler->arena, &at.draft->step.computed,
                    (ComputedField){{keys[0], keys[1], keys[2]}, expr});
}
