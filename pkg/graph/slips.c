// What is legal in a step, but most likely not what its author meant. Only lint tells of it.
#include "graph/templates.h"

static bool reads_as_expression(const Compiler *compiler, FieldPath at, const Json *value) {
    const char *text = json_string(value);
    if (text_starts_with(text, "steps."))
        return text_contains(text, ".outputs.");
    if (!text_starts_with(text, "params."))
        return false;
    const TemplateCall *call = template_with_value(at, value);
    return map_get(call ? &call->template->param_places : &compiler->param_set,
                   text + strlen("params.")) != NULL;
}

// Recurses as deep as JSON can be nested.
static void find_expressions(Compiler *compiler, FieldPath at, const Json *value, const char *fix) {
    if (json_string(value) && reads_as_expression(compiler, at, value)) {
        at.call = template_with_value(at, value);
        caution(compiler, at,
                text_format(compiler->arena, "%s is plain text here, not an expression; %s",
                            quoted(compiler, json_string(value)), fix));
    }
    for (size_t i = 0; json_type_of(value) == JSON_LIST && i < json_count(value); i++)
        find_expressions(compiler, at, json_at(value, i), fix);
    for (JsonMember member = json_members(value); json_next(&member);)
        find_expressions(compiler, at, member.value, fix);
}

static void check_plain_fields(Compiler *compiler, Draft *draft) {
    static const struct {
        const char *keys[2], *fix;
    } FIELDS[] = {
        {{"forEach", "items"}, "use itemsFrom, with the whole list in quotes"},
        {{"object", "manifest"}, "move it to object.computed"},
        {{"image"}, "use computed.image"},
        {{"env"}, "use inputs"},
        {{"pod"}, "move it to computed.pod"},
    };
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        FieldPath at = AT(draft, FIELDS[i].keys[0], FIELDS[i].keys[1]);
        find_expressions(compiler, at, value_at(draft->written, at), FIELDS[i].fix);
    }
    for (JsonMember axis = json_members(json_path(draft->written, "forEach.matrix"));
         json_next(&axis);)
        if (json_type_of(axis.value) == JSON_LIST)
            find_expressions(compiler, AT(draft, "forEach", "matrix", axis.key), axis.value,
                             "put the whole list in quotes");
}

// `inputs` and `with` look alike, but only the latter sets a param.
static void check_inputs_for_params(Compiler *compiler, Draft *draft) {
    for (JsonMember input = json_members(json_get(draft->own, "inputs")); json_next(&input);) {
        const Template *template = draft->call->template;
        if (map_get(&template->param_places, input.key) &&
            !json_has(json_get(draft->own, "with"), input.key) &&
            !json_has(json_get(template->body, "inputs"), input.key))
            caution(compiler, AT(draft, "inputs", input.key),
                    "does not set the template's param of this name; move it to with");
    }
}

// The steps of a child run read that run's params, even in the `defaults` that they inherit.
static void check_hidden_params(Compiler *compiler, Draft *draft) {
    if (!json_path(draft->written, "workflow.steps") ||
        !json_bool(json_get(draft->written, "inherit"), true))
        return;
    const Json *inputs = json_get(compiler->defaults, "inputs");
    for (JsonMember input = json_members(inputs); json_next(&input);) {
        const Expr *expr = expression_parse(compiler, input.value, &(Error){0});
        for (size_t i = 0; expr && i < expr_path_count(expr); i++) {
            const char *const *parts = expr_path(expr, i)->parts;
            if (text_equal(parts[0], "params") && parts[1] &&
                map_get(&draft->call->template->param_places, parts[1]) &&
                !json_has(json_get(draft->own, "with"), parts[1]) &&
                !json_has(json_get(draft->own, "inputs"), parts[1]))
                caution(compiler, AT(draft, "uses"),
                        text_format(compiler->arena,
                                    "in this child run, defaults.inputs read the template's param "
                                    "%s, not the run's; pass the run's in with",
                                    quoted(compiler, parts[1])));
        }
    }
}

static void check_unawaited_failure(Compiler *compiler, Draft *draft) {
    const Json *object = json_get(draft->written, "object");
    if (json_get(object, "failed") && !json_get(object, "succeeded") &&
        !text_equal(json_get_string(object, "action"), "Get"))
        caution(compiler, AT(draft, "object", "failed"),
                "without succeeded the step does not wait, and so succeeds though the object may "
                "fail later; add succeeded");
}

// A question has words around its values, so no part of it need read as an expression.
static void check_question(Compiler *compiler, Draft *draft) {
    const char *text = text_or(json_string(json_path(draft->written, "gate.message")), "");
    bool names_value = text_contains(text, "steps.") && text_contains(text, ".outputs.");
    for (JsonMember param = json_members(compiler->definition->params); *text && json_next(&param);)
        names_value |= text_contains(text, text_format(compiler->arena, "params.%s", param.key));
    if (names_value)
        caution(compiler, AT(draft, "gate", "message"),
                "is shown as it is written; to show a value, use computed.gateMessage, as in "
                "\"'Score: ' + string(steps.NAME.outputs.score)\"");
}

static const Output *output_named(const Step *step, const char *name) {
    for (size_t i = 0; i < step->outputs.count; i++)
        if (text_equal(step->outputs.items[i].name, name))
            return &step->outputs.items[i];
    return NULL;
}

// Either slip would show only once the source has done its work.
void caution_of_output_use(Compiler *compiler, FieldPath at, const Step *source,
                           const ExprPath *path) {
    const Output *output =
        compiler->options.is_thorough ? output_named(source, path->parts[3]) : NULL;
    if (!output)
        return;
    Arena *arena = compiler->arena;
    const char *name =
        text_format(arena, "steps.%s.%s.%s", source->name, path->parts[2], output->name);
    bool is_gathered = json_get(source->fields, "forEach") != NULL;
    if (path->is_added_to_text && (is_gathered || output->type != OUTPUT_STRING))
        caution(compiler, at,
                text_format(arena, "%s is %s, which + cannot join to text; write string(%s)", name,
                            output_type_phrase(is_gathered ? OUTPUT_LIST : output->type), name));
    if (output->type == OUTPUT_FILE && at.draft && at.draft->step.kind->has_pod &&
        text_equal(at.keys[0], "inputs") &&
        text_equal(json_string(field_value(compiler, at)), name))
        caution(compiler, at,
                text_format(arena,
                            "a variable gets only the reference to the file %s; for its content, "
                            "move this to inputFiles",
                            name));
}

void caution_of_slips(Compiler *compiler, Draft *draft) {
    check_plain_fields(compiler, draft);
    if (compiler->options.is_thorough)
        check_question(compiler, draft);
    check_unawaited_failure(compiler, draft);
    if (!draft->call)
        return;
    check_inputs_for_params(compiler, draft);
    if (compiler->options.is_thorough)
        check_hidden_params(compiler, draft);
}
