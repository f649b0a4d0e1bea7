#include "argo/call.h"

#include "argo/graph.h"
#include "argo/names.h"
#include "argo/tags.h"
#include "argo/variables.h"

typedef struct {
    const Json *input;
    const char *param; // its name in Pawl
    Term term;
    bool is_file;
    bool is_fixed_default; // which a template that is written once holds itself
} Argument;

typedef VECTOR(Argument) Arguments;

static bool has_fixed_default(const Json *parameter) {
    return input_default(parameter) && !has_tags(json_string(input_default(parameter)));
}

// A template that is written once gets such a file from its caller's step, as no param can be null.
static bool is_left_to_caller(const Template *template, const Json *artifact) {
    return json_get_bool(artifact, "optional") && !template_is_graph(template);
}

// `at` is where the value is written, and `own` sees the inputs so far.
static Term given_parameter(const Site *at, const Json *given, const Site *own, const Json *input) {
    if (json_path(given, "valueFrom.configMapKeyRef"))
        return config_map_term(at, json_get(given, "valueFrom"));
    Term term = tags_scalar(at, input_default(given));
    if (term.may_be_absent && input_default(input)) {
        term = term_binary(at->arena, term, "??", tags_scalar(own, input_default(input)));
        term.is_output = true;
    }
    return term;
}

static Term default_parameter(const Site *own, const Json *input) {
    if (input_default(input))
        return tags_scalar(own, input_default(input));
    return json_path(input, "valueFrom.configMapKeyRef")
               ? config_map_term(own, json_get(input, "valueFrom"))
               : (Term){0};
}

static size_t position_of(const Json *list, const Json *entry) {
    size_t position = 0;
    while (position < json_count(list) && json_at(list, position) != entry)
        position++;
    return position;
}

enum { ROUND_GIVEN, ROUND_DEFAULTS, ROUND_DERIVED_DEFAULTS, ROUNDS };

// In rounds, as a default may read the other inputs.
static void bind_parameters(const Site *site, const Call *call, Site *body, Arguments *arguments) {
    Arena *arena = site->arena;
    const Json *inputs = template_inputs(call->callee, "parameters");
    const Json *all_given = json_path(call->json, "arguments.parameters");
    for (size_t i = 0; i < json_count(inputs); i++)
        VECTOR_PUSH(arena, arguments, (Argument){json_at(inputs, i), name_in(json_at(inputs, i))});
    for (size_t i = 0; i < ROUNDS * arguments->count; i++) {
        size_t position = i % arguments->count;
        Argument *argument = &arguments->items[position];
        const Json *given = json_find(all_given, "name", argument->param);
        bool is_given = input_default(given) || json_get(given, "valueFrom");
        bool is_derived = text_contains(json_string(input_default(argument->input)), "inputs.");
        if (i / arguments->count != (is_given     ? ROUND_GIVEN
                                     : is_derived ? ROUND_DERIVED_DEFAULTS
                                                  : ROUND_DEFAULTS))
            continue;
        const Site *own = site_at(body, "inputs.parameters[%zu]", position);
        argument->is_fixed_default = !is_given && has_fixed_default(argument->input);
        argument->term = is_given ? given_parameter(site_at(site, "arguments.parameters[%zu]",
                                                            position_of(all_given, given)),
                                                    given, own, argument->input)
                                  : default_parameter(own, argument->input);
        if (!argument->term.code)
            argument->term = site_refuse(site, "%s needs the parameter %s; add it to arguments",
                                         call->callee->name, argument->param);
        site_bind(body, input_variable(arena, "parameters", argument->param), argument->term);
    }
}

static const char *param_of_part(Arena *arena, const char *artifact) {
    return text_format(arena, "%s-subPath", artifact);
}

static void bind_part(const Site *site, const Json *given, Site *body, Arguments *arguments) {
    Arena *arena = site->arena;
    TextList *known = &body->template->parted_inputs;
    Term part = tags_scalar(site_at(site, "subPath"), json_get(given, "subPath"));
    if (!text_list_has(known, name_in(given))) {
        VECTOR_PUSH(arena, known, name_in(given));
        site->catalog->has_learnt = true;
    }
    VECTOR_PUSH(arena, arguments, (Argument){given, param_of_part(arena, name_in(given)), part});
    site_bind(body, input_variable(arena, SUB_PATHS, name_in(given)), part);
}

static void bind_artifacts(const Site *site, const Call *call, Site *body, Arguments *arguments) {
    Arena *arena = site->arena;
    const Json *inputs = template_inputs(call->callee, "artifacts");
    const Json *all_given = json_path(call->json, "arguments.artifacts");
    for (size_t i = 0; i < json_count(inputs); i++) {
        const Json *input = json_at(inputs, i);
        const Json *given = json_find(all_given, "name", name_in(input));
        const Site *at =
            given ? site_at(site, "arguments.artifacts[%zu]", position_of(all_given, given))
                  : site_at(body, "inputs.artifacts[%zu]", i);
        if (json_get(input, "git") && !template_is_graph(call->callee)) {
            if (given)
                site_refuse(at, "the template clones a repository for this; remove one of the two");
            continue;
        }
        bool takes_part = json_get(given, "subPath") && template_container(call->callee);
        Term term = (takes_part ? artifact_whole_term : artifact_term)(at, given ? given : input);
        if (term.may_be_absent && json_get_bool(input, "optional") &&
            template_is_graph(call->callee))
            site_warn(at, "a child run cannot take a missing file, so the step that reads this "
                          "fails if it is missing; always write it, if only empty");
        if (takes_part)
            bind_part(at, given, body, arguments);
        if (!term.code && json_get_bool(input, "optional"))
            term = term_code("null", SORT_TEXT);
        if (!term.code)
            term = site_refuse(site, "%s needs the artifact %s; add it to arguments",
                               call->callee->name, name_in(input));
        const char *param =
            name_of_artifact(arena, template_inputs(call->callee, "parameters"), name_in(input));
        VECTOR_PUSH(arena, arguments, (Argument){input, param, term, .is_file = true});
        site_bind(body, input_variable(arena, "artifacts", name_in(input)), term);
    }
}

// Gives the site of the callee's fields, where its inputs are expressions of the caller's.
static Site *bind(const Site *site, const Call *call, Arguments *arguments) {
    Site *body = site_in_template(site, call->callee);
    bind_parameters(site, call, body, arguments);
    bind_artifacts(site, call, body, arguments);
    return body;
}

static void pass_as_params(const Site *site, const Site *body, const Arguments *arguments,
                           const char *key, Json *step) {
    Template *callee = body->template;
    Json *passed = json_new_object(site->arena);
    for (size_t i = 0; i < arguments->count; i++) {
        const Argument *each = &arguments->items[i];
        if (!each->is_file)
            reliance_check_value(site, each->term.code);
        if (each->is_file && is_left_to_caller(callee, each->input))
            artifact_add_file(body, each->input, each->term, step);
        else if (term_is(each->term, "null"))
            site_refuse(site,
                        "no param can stand for the missing artifact %s; give one, such as "
                        "raw data",
                        each->param);
        else if (!each->is_fixed_default)
            json_set(passed, each->param, site_expression(site, each->term));
    }
    // Reading one may add another, which the next pass then sees.
    for (JsonMember each = json_members(json_shallow_copy(site->arena, callee->globals));
         json_next(&each);)
        json_set(passed, json_string(each.value),
                 site_expression(site, variable_term(site, each.key)));
    put_filled(step, key, passed);
}

Site *template_site_with_params(const Site *outer, Template *template) {
    Arena *arena = outer->arena;
    Site *site = site_in_template(outer, template);
    site->reach = REACH_PARAMS;
    const Json *parameters = template_inputs(template, "parameters");
    const Json *artifacts = template_inputs(template, "artifacts");
    for (size_t i = 0; i < json_count(parameters); i++) {
        const char *name = name_in(json_at(parameters, i));
        site_bind(site, input_variable(arena, "parameters", name),
                  param_term(arena, name, SORT_TEXT));
    }
    for (size_t i = 0; i < json_count(artifacts); i++) {
        const char *name = name_in(json_at(artifacts, i));
        site_bind(site, input_variable(arena, "artifacts", name),
                  is_left_to_caller(template, json_at(artifacts, i))
                      ? term_code("null", SORT_TEXT)
                      : param_term(arena, name_of_artifact(arena, parameters, name), SORT_TEXT));
    }
    for (size_t i = 0; i < template->parted_inputs.count; i++) {
        const char *name = template->parted_inputs.items[i];
        site_bind(site, input_variable(arena, SUB_PATHS, name),
                  param_term(arena, param_of_part(arena, name), SORT_TEXT));
    }
    return site;
}

void params_declare(Arena *arena, Json *holder, const char *name, const char *fallback) {
    if (fallback)
        json_set(json_edit_object(holder, "params"), name, json_new_string(arena, fallback));
    else
        json_append(json_edit_list(holder, "requiredParams"), json_new_string(arena, name));
}

void template_add_params(const Site *site, Json *holder, bool may_require_text) {
    Arena *arena = site->arena;
    const Template *template = site->template;
    const Json *parameters = template_inputs(template, "parameters");
    const Json *artifacts = template_inputs(template, "artifacts");
    const char *none = may_require_text ? NULL : "";
    for (size_t i = 0; i < json_count(parameters); i++) {
        const Json *input = json_at(parameters, i);
        params_declare(arena, holder, name_in(input),
                       has_fixed_default(input) ? scalar_text(arena, input_default(input)) : none);
    }
    for (size_t i = 0; i < json_count(artifacts); i++) {
        const Json *input = json_at(artifacts, i);
        if (!is_left_to_caller(template, input) &&
            (!json_get(input, "git") || template_is_graph(template)))
            params_declare(arena, holder, name_of_artifact(arena, parameters, name_in(input)),
                           NULL);
    }
    for (size_t i = 0; i < template->parted_inputs.count; i++)
        params_declare(arena, holder, param_of_part(arena, template->parted_inputs.items[i]), "");
    for (JsonMember each = json_members(template->globals); json_next(&each);)
        params_declare(arena, holder, json_string(each.value),
                       text_starts_with(each.key, "workflow.outputs.artifacts.") ? NULL : none);
}

Json *template_write_spec(const Site *outer, Template *template) {
    Site *site = template_site_with_params(outer, template);
    Json *step = json_new_object(site->arena);
    step_write(site, step);
    Json *spec = json_new_object(site->arena);
    template_add_params(site, spec, true);
    json_set(spec, "step", step);
    return spec;
}

static void write_unknown(const Site *site, const Call *call, Json *step) {
    Arena *arena = site->arena;
    const Json *reference = json_get(call->json, "templateRef");
    if (!reference) {
        site_refuse(site, "there is no template \"%s\"; check the name",
                    text_or(json_get_string(call->json, "template"), ""));
        return;
    }
    const char *library =
        tags_fixed(site_at(site, "templateRef.name"), json_get(reference, "name"));
    const char *template =
        tags_fixed(site_at(site, "templateRef.template"), json_get(reference, "template"));
    const char *name = name_of_shared(arena, library, template);
    site_warn(site_at(site, "templateRef"),
              "the template %s of %s is not in the input, so the StepTemplate %s may be missing or "
              "need more than this step gives; convert the two together",
              template, library, name);
    json_put_string(
        step, "uses",
        json_get_bool(reference, "clusterScope") ? text_format(arena, "cluster/%s", name) : name);
    const Json *parameters = json_path(call->json, "arguments.parameters");
    const Json *artifacts = json_path(call->json, "arguments.artifacts");
    for (size_t i = 0; i < json_count(parameters); i++)
        json_set(json_edit_object(step, "with"), name_in(json_at(parameters, i)),
                 site_expression(site, given_parameter(site, json_at(parameters, i), site, NULL)));
    for (size_t i = 0; i < json_count(artifacts); i++) {
        Term term = artifact_term(site, json_at(artifacts, i));
        if (term.code)
            json_set(json_edit_object(step, "with"),
                     name_of_artifact(arena, parameters, name_in(json_at(artifacts, i))),
                     site_expression(site, term));
    }
}

// Argo takes these from the workflow that runs, wherever the template is written.
static void check_foreign_call(const Site *site, const Template *callee) {
    const Manifest *run = site->draft ? site->draft->manifest : site->manifest;
    const Json *own = json_get(run->spec, "templateDefaults");
    const Json *its = json_get(callee->owner->spec, "templateDefaults");
    if (callee->owner != run && !json_equal(own, its))
        site_warn(site,
                  "%s keeps the templateDefaults of %s, where Argo gives it those of this "
                  "workflow; add any that it needs to this step",
                  callee->name, callee->owner->name);
    const Json *strategy = json_get(run->spec, "retryStrategy");
    if (callee->retries_as_workflow &&
        !json_equal(strategy, json_get(callee->owner->spec, "retryStrategy")))
        site_warn(site,
                  "%s is retried as %s says, where Argo gives it this workflow's retryStrategy; "
                  "give this step the retry that it needs",
                  callee->name, callee->owner->name);
    if (callee->owner != run && callee->placement == PLACED_PIPELINE)
        site_warn(site,
                  "%s becomes a Pipeline, which has the pod settings of %s and not those of "
                  "this workflow; add any that it needs to its defaults",
                  callee->name, callee->owner->name);
}

static void write_recursion(const Site *site, const Site *body, Json *step) {
    const Template *callee = body->template;
    Json *child = json_edit_object(step, "workflow");
    json_put_string(child, "pipeline", callee->pawl_name);
    if (json_get(callee->owner->spec, "volumeClaimTemplates") ||
        (site->draft && json_get(site->draft->manifest->spec, "volumeClaimTemplates")))
        json_put_string(child, "workspace", "inherit");
    step_add_settings(body, step);
}

static void write_known(const Site *site, const Call *call, Json *step) {
    Template *callee = call->callee;
    Arguments arguments = {0};
    const Site *body = bind(site, call, &arguments);
    check_foreign_call(site, callee);
    if (callee->placement == PLACED_INLINE) {
        step_write(body, step);
        return;
    }
    if (callee->placement == PLACED_LOCAL && site->draft &&
        !json_has(site->draft->templates, callee->pawl_name)) {
        json_set(site->draft->templates, callee->pawl_name, NULL);
        json_set(site->draft->templates, callee->pawl_name, template_write_spec(site, callee));
    }
    site_need(site, callee->product);
    bool is_pipeline = callee->placement == PLACED_PIPELINE;
    bool is_of_cluster =
        callee->placement == PLACED_SHARED && callee->owner->kind == ARGO_CLUSTER_TEMPLATE;
    pass_as_params(site, body, &arguments, is_pipeline ? "inputs" : "with", step);
    if (is_pipeline)
        write_recursion(site, body, step);
    else
        json_put_string(
            step, "uses",
            text_format(site->arena, "%s%s", is_of_cluster ? "cluster/" : "", callee->pawl_name));
}

void call_write(const Site *site, const Call *call, Json *step) {
    Catalog *catalog = site->catalog;
    if (!call->callee) {
        write_unknown(site, call, step);
    } else if (call->callee->placement == PLACED_NOWHERE || catalog->calls >= MAX_CALL_DEPTH) {
        site_refuse(site, "templates are nested too deep here; flatten some");
    } else {
        catalog->calls++;
        write_known(site, call, step);
        catalog->calls--;
        pod_add_scheduling_of_graph(site, call->callee, step);
    }
}

const Graph *call_write_flat(const Site *site, const Call *call, TextList *step_names,
                             Json *definition, const char *key) {
    const Template *callee = call->callee;
    if (!callee || callee->placement != PLACED_INLINE || !template_is_graph(callee) ||
        (!text_equal(key, "steps") && json_get(callee->json, "parallelism")))
        return NULL;
    Arguments arguments = {0};
    const Site *body = bind(site, call, &arguments);
    Json *settings = json_new_object(site->arena);
    step_add_settings(body, settings);
    return json_count(settings) ? NULL : graph_write(body, step_names, definition, key);
}
