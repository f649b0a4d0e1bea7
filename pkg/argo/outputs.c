// A template's output parameters and artifacts.
#include "api/step.h"
#include "argo/call.h"
#include "argo/container.h"
#include "argo/fields.h"
#include "argo/names.h"
#include "argo/translate.h"
#include "argo/variables.h"

static Term graph_parameter(const Site *site, const Json *output) {
    Arena *arena = site->arena;
    const Json *from = json_get(output, "valueFrom");
    Term term;
    if (json_get(from, "expression"))
        term = translate_field(site, json_get(from, "expression"));
    else if (json_get(from, "parameter") || json_get(output, "value"))
        term = tags_scalar(site, json_get(output, "value") ? json_get(output, "value")
                                                           : json_get(from, "parameter"));
    else
        return site_refuse(site, "needs valueFrom.parameter or valueFrom.expression; add one");
    if (json_get(from, "default") && !term.constant)
        term = term_binary(arena, term, "??", tags_scalar(site, json_get(from, "default")));
    return term_as_text(arena, term);
}

void outputs_of_graph(const Site *site, Json *definition) {
    Arena *arena = site->arena;
    const Json *parameters = template_outputs(site->template, "parameters");
    const Json *artifacts = template_outputs(site->template, "artifacts");
    Json *outputs = json_new_object(arena);
    for (size_t i = 0; i < json_count(parameters); i++) {
        const Site *at = site_at(site, "outputs.parameters[%zu]", i);
        json_set(outputs, name_in(json_at(parameters, i)),
                 site_expression(at, graph_parameter(at, json_at(parameters, i))));
    }
    for (size_t i = 0; i < json_count(artifacts); i++) {
        const Site *at = site_at(site, "outputs.artifacts[%zu]", i);
        Term term = artifact_term(at, json_at(artifacts, i));
        json_set(outputs, name_of_artifact(arena, parameters, name_in(json_at(artifacts, i))),
                 site_expression(at, term.code ? term : site_refuse(at, "needs from; add it")));
    }
    const TextList *lifted = &site->template->lifted_globals;
    for (size_t i = 0; i < lifted->count; i++)
        json_set(outputs, name_of_global(arena, lifted->items[i]),
                 site_expression(site, variable_term(site, lifted->items[i])));
    put_filled(definition, "outputs", outputs);
}

static const Json *container_of(const Json *template) {
    return json_get(template, json_get(template, "script") ? "script" : "container");
}

static void require_command(const Site *site, const Json *template, const Json *step,
                            const char *what) {
    if (!json_get(step, "command") && !json_get(step, "script"))
        container_refuse_wrapping(site, container_of(template), what);
}

// Without a command, Pawl reads only what is on a volume.
static const char *output_path(const Site *site, const Json *template, const Json *written,
                               const Json *step) {
    const char *path = tags_fixed(site, written);
    if (*path != '/' && json_get_string(step, "workingDir"))
        path = text_format(site->arena, "%s/%s", json_get_string(step, "workingDir"), path);
    if (!path_is_within(path, "/tmp") && !container_mount_holding(container_of(template), path))
        require_command(site, template, step, path);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return text_from_span(site->arena, (Span){path, length});
}

static Json *new_output(Json *step, const char *name, const char *type) {
    Json *output = json_edit_object(json_edit_object(step, "outputs"), name);
    json_put_string(output, "type", type);
    return output;
}

// A pod's outputs cannot be expressions. So a fixed one is a default that is never replaced, and
// any other goes in as a file and is read back.
static void add_given_value(const Site *site, const Json *template, const Json *declared,
                            Json *step) {
    Arena *arena = site->arena;
    Term term = tags_scalar(site, json_get(declared, "value"));
    const char *name = name_in(declared);
    if (term.constant) {
        json_set(new_output(step, name, "string"), "default", term.constant);
        return;
    }
    require_command(site, template, step, name);
    const char *file =
        json_has(json_get(step, "inputFiles"), name) ? text_format(arena, "%s-value", name) : name;
    json_set(json_edit_object(step, "inputFiles"), file, site_expression(site, term));
    json_put_string(new_output(step, name, "string"), "path",
                    text_format(arena, "/pawl/inputs/%s", file));
}

static void add_parameter(const Site *site, const Json *template, const Json *declared,
                          Json *step) {
    const Json *from = json_get(declared, "valueFrom");
    if (json_get(declared, "value")) {
        add_given_value(site, template, declared, step);
        return;
    }
    if (!json_get(from, "path")) {
        site_refuse(site, "a container's output needs valueFrom.path; write the value to a file");
        return;
    }
    const char *path = output_path(site, template, json_get(from, "path"), step);
    Json *output = new_output(step, name_in(declared), "string");
    json_put_string(output, "path", path);
    if (json_get(from, "default"))
        json_set(output, "default",
                 json_new_string(site->arena, tags_fixed(site, json_get(from, "default"))));
}

// The key at which other programs find an artifact, or no term.
static Term published_key(const Site *site, const Json *artifact) {
    static const char *const STORES[][2] = {
        {"s3", "key"}, {"gcs", "key"}, {"oss", "key"}, {"azure", "blob"}, {"plugin", "key"}};
    static const char *const OTHERS[] = {"http", "artifactory", "hdfs", "git"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (json_get(artifact, OTHERS[i]))
            site_refuse(site_at(site, "%s", OTHERS[i]),
                        "Pawl stores files only in S3 or on a claim; upload it from a step");
    for (size_t i = 0; i < COUNT_OF(STORES); i++) {
        const Json *key = json_get(json_get(artifact, STORES[i][0]), STORES[i][1]);
        if (!key)
            continue;
        const Site *at = site_at(site, "%s", STORES[i][0]);
        site_warn(at, "this key is written in the run's Store, under its prefix, and in no other "
                      "bucket. A file is stored as it is, and a directory as a plain tar archive; "
                      "check what reads it");
        return tags_scalar(at, key);
    }
    return (Term){0};
}

static void add_artifact(const Site *site, const Json *template, const Json *declared, Json *step) {
    Arena *arena = site->arena;
    fields_check(site, declared, FIELDS_OF_ARTIFACT);
    const char *name =
        name_of_artifact(arena, template_outputs(site->template, "parameters"), name_in(declared));
    if (!json_get(declared, "path")) {
        site_refuse(site, "a container's artifact needs path; add it");
        return;
    }
    const char *path =
        output_path(site_at(site, "path"), template, json_get(declared, "path"), step);
    Json *output = new_output(step, name, "file");
    json_put_string(output, "path", path);
    if (json_get_bool(declared, "optional"))
        json_set_bool(output, "optional", true);
    Term key = published_key(site, declared);
    if (key.code)
        json_set(output, "to", site_expression(site, key));
}

void outputs_of_pod(const Site *site, const Json *template, Json *step) {
    const Json *parameters = json_path(template, "outputs.parameters");
    const Json *artifacts = json_path(template, "outputs.artifacts");
    if (json_get_bool(template, "daemon") && json_count(parameters) + json_count(artifacts)) {
        site_warn(site_at(site, "outputs"),
                  "are left out, as a service has none; write them to the workspace");
        return;
    }
    if (site->template->has_result) {
        require_command(site, template, step, "its result");
        json_put_string(new_output(step, template_result_name(site->template), "string"), "from",
                        "stdout");
    }
    for (size_t i = 0; i < json_count(parameters); i++)
        add_parameter(site_at(site, "outputs.parameters[%zu]", i), template, json_at(parameters, i),
                      step);
    for (size_t i = 0; i < json_count(artifacts); i++)
        add_artifact(site_at(site, "outputs.artifacts[%zu]", i), template, json_at(artifacts, i),
                     step);
}
