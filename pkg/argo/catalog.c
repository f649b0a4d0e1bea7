#include "argo/catalog.h"

#include "argo/names.h"

const PodField POD_FIELDS[] = {
    {"serviceAccountName", "serviceAccountName"},
    {"automountServiceAccountToken", "automountServiceAccountToken"},
    {"nodeSelector", "nodeSelector", true},
    {"affinity", "affinity", true},
    {"tolerations", "tolerations"},
    {"securityContext", "securityContext", true},
    {"podResources", "resources", true},
    {"resourceClaims", "resourceClaims", true},
    {"schedulerName", "schedulerName"},
    {"podPriorityClassName", "priorityClassName"},
    {"priorityClassName", "priorityClassName"},
    {"imagePullSecrets", "imagePullSecrets"},
    {"hostAliases", "hostAliases"},
    {"hostNetwork", "hostNetwork"},
    {"dnsPolicy", "dnsPolicy"},
    {"dnsConfig", "dnsConfig"},
    {0},
};

static int kind_number(const Json *object) {
    static const char *const KINDS[] = {
        [ARGO_WORKFLOW] = "Workflow",
        [ARGO_TEMPLATE] = "WorkflowTemplate",
        [ARGO_CLUSTER_TEMPLATE] = "ClusterWorkflowTemplate",
        [ARGO_CRON] = "CronWorkflow",
    };
    if (!text_starts_with(json_get_string(object, "apiVersion"), "argoproj.io/"))
        return -1;
    return text_index(json_get_string(object, "kind"), KINDS, COUNT_OF(KINDS));
}

bool argo_is_convertible(const Json *object) {
    return kind_number(object) >= 0;
}

bool template_is_graph(const Template *template) {
    return json_get(template->json, "steps") || json_get(template->json, "dag");
}

const Json *template_container(const Template *template) {
    const Json *container = json_get(template->json, "container");
    return container ? container : json_get(template->json, "script");
}

const Json *template_inputs(const Template *template, const char *sort) {
    return json_get(json_get(template->json, "inputs"), sort);
}

const Json *input_default(const Json *parameter) {
    const Json *value = json_get(parameter, "value");
    return value ? value : json_get(parameter, "default");
}

const Json *template_outputs(const Template *template, const char *sort) {
    return json_get(json_get(template->json, "outputs"), sort);
}

const char *template_result_name(const Template *template) {
    bool is_taken =
        template && (json_find(template_outputs(template, "parameters"), "name", "result") ||
                     json_find(template_outputs(template, "artifacts"), "name", "result"));
    return is_taken ? "stdout" : "result";
}

const Json *manifest_parameters(const Manifest *manifest) {
    return json_path(manifest->spec, "arguments.parameters");
}

const char *manifest_base_name(const Manifest *manifest) {
    return name_in(json_get(manifest->spec, "workflowTemplateRef"));
}

bool manifest_is_library(const Manifest *manifest) {
    return manifest->kind == ARGO_TEMPLATE || manifest->kind == ARGO_CLUSTER_TEMPLATE;
}

// Of several with one name that are in no other namespace, the nearest in the input wins.
static Manifest *find_library(const Catalog *catalog, const Manifest *from, const Json *reference) {
    ArgoKind kind =
        json_get_bool(reference, "clusterScope") ? ARGO_CLUSTER_TEMPLATE : ARGO_TEMPLATE;
    Manifest *best = NULL;
    size_t best_distance = SIZE_MAX;
    for (size_t i = 0; i < catalog->manifests.count; i++) {
        Manifest *each = catalog->manifests.items[i];
        bool is_elsewhere =
            each->namespace && from->namespace && !text_equal(each->namespace, from->namespace);
        size_t distance = MAX(each->source, from->source) - MIN(each->source, from->source);
        if (each->kind == kind && text_equal(each->name, json_get_string(reference, "name")) &&
            !is_elsewhere && distance < best_distance) {
            best = each;
            best_distance = distance;
        }
    }
    return best;
}

Template *manifest_template(const Manifest *manifest, const char *name) {
    for (size_t i = 0; manifest && name && i < manifest->templates.count; i++) {
        Template *each = manifest->templates.items[i];
        if (text_equal(json_get_string(each->json, "name"), name))
            return each;
    }
    return NULL;
}

// The defaults of one sort of template do not reach another.
static const Json *with_defaults(Arena *arena, const Manifest *owner, const Json *written) {
    static const char *const SORTS[] = {"container", "containerSet", "script", "steps", "dag",
                                        "resource",  "suspend",      "http",   "data",  "plugin"};
    const Json *given = json_get(owner->spec, "templateDefaults");
    Json *defaults = json_shallow_copy(arena, json_type_of(given) == JSON_OBJECT ? given : NULL);
    if (!json_get(written, "retryStrategy") && !json_get(defaults, "retryStrategy"))
        json_put(defaults, "retryStrategy", json_get(owner->spec, "retryStrategy"));
    for (size_t i = 0; i < COUNT_OF(SORTS); i++)
        if (!json_get(written, SORTS[i]))
            json_remove(defaults, SORTS[i]);
    return json_overlay(arena, defaults, json_type_of(written) == JSON_OBJECT ? written : NULL);
}

static Template *add_template(Arena *arena, Manifest *owner, const Json *json, const char *name,
                              const char *field) {
    Template *template = ARENA_NEW(arena, Template);
    *template =
        (Template){owner, with_defaults(arena, owner, json), text_or(name, ""),
                   field, .claims = json_new_object(arena),  .globals = json_new_object(arena)};
    template->retries_as_workflow = !json_get(json, "retryStrategy") &&
                                    !json_path(owner->spec, "templateDefaults.retryStrategy");
    VECTOR_PUSH(arena, &owner->templates, template);
    return template;
}

static Call read_plain_call(Catalog *catalog, Manifest *owner, const Json *json, const char *name,
                            const char *field) {
    Call call = {json, text_or(name, ""), field};
    const Json *reference = json_get(json, "templateRef");
    const char *own = json_get_string(json, "template");
    if (json_get(json, "inline"))
        call.callee = add_template(catalog->arena, owner, json_get(json, "inline"), name,
                                   text_format(catalog->arena, "%s.inline", field));
    else if (reference)
        call.callee = manifest_template(find_library(catalog, owner, reference),
                                        json_get_string(reference, "template"));
    else
        call.callee = manifest_template(owner, own) ? manifest_template(owner, own)
                                                    : manifest_template(owner->base, own);
    return call;
}

static const Json *naming(Arena *arena, const Json *template_name) {
    Json *call = json_new_object(arena);
    json_set(call, "template", template_name);
    return call;
}

// `holder` is a step, a task or a workflow's spec.
static void read_hooks(Catalog *catalog, Manifest *owner, const Json *holder, const char *field,
                       Call *call) {
    Arena *arena = catalog->arena;
    const Json *on_exit = json_get(holder, "onExit");
    if (json_span(on_exit).length) {
        Call hook = read_plain_call(catalog, owner, naming(arena, on_exit), "exit",
                                    text_format(arena, "%s.onExit", field));
        VECTOR_PUSH(arena, &call->hooks, hook);
    }
    for (JsonMember each = json_members(json_get(holder, "hooks")); json_next(&each);) {
        if (text_equal(each.key, "exit") && json_span(on_exit).length)
            continue;
        Call hook = read_plain_call(catalog, owner, each.value, each.key,
                                    text_format(arena, "%s.hooks.%s", field, each.key));
        VECTOR_PUSH(arena, &call->hooks, hook);
    }
}

static void add_calls(Catalog *catalog, Template *template, const Json *list, const char *field,
                      size_t group) {
    for (size_t i = 0; i < json_count(list); i++) {
        const Json *json = json_at(list, i);
        const char *at = text_format(catalog->arena, "%s.%s[%zu]", template->field, field, i);
        Call call =
            read_plain_call(catalog, template->owner, json, json_get_string(json, "name"), at);
        call.group = group;
        read_hooks(catalog, template->owner, json, at, &call);
        VECTOR_PUSH(catalog->arena, &template->calls, call);
    }
}

static void read_calls(Catalog *catalog, Manifest *manifest) {
    Arena *arena = catalog->arena;
    for (size_t i = 0; i < manifest->templates.count; i++) { // which grows by the inline ones
        Template *template = manifest->templates.items[i];
        if (text_contains(template->field, ".inline.")) // Argo allows one level
            continue;
        const Json *groups = json_get(template->json, "steps");
        for (size_t group = 0; group < json_count(groups); group++)
            add_calls(catalog, template, json_at(groups, group),
                      text_format(arena, "steps[%zu]", group), group);
        add_calls(catalog, template, json_path(template->json, "dag.tasks"), "dag.tasks", 0);
    }
    const Json *entry = json_get(manifest->spec, "entrypoint");
    manifest->entry = read_plain_call(catalog, manifest, naming(arena, entry), json_string(entry),
                                      text_format(arena, "%s.entrypoint", manifest->spec_field));
    read_hooks(catalog, manifest, manifest->spec, manifest->spec_field, &manifest->entry);
}

// Whether each tag reads only the time, which a schedule's run can work out and pass on.
static bool reads_only_the_time(Arena *arena, const char *text) {
    for (const char *tag = text; (tag = strstr(tag, "{{")); tag += 2) {
        const char *end = strstr(tag, "}}");
        const char *inside = text_from_span(arena, (Span){tag, end ? (size_t)(end - tag) : 0});
        const char *variable = strstr(inside, "workflow");
        if ((!text_starts_with(variable, "workflow.creationTimestamp") &&
             !text_starts_with(variable, "workflow.scheduledTime")) ||
            strstr(variable + 1, "workflow"))
            return false;
    }
    return true;
}

static void join_base(Catalog *catalog, Manifest *manifest) {
    const Json *reference = json_get(manifest->spec, "workflowTemplateRef");
    if (!reference || manifest_is_library(manifest))
        return;
    Manifest *base = manifest->base = find_library(catalog, manifest, reference);
    manifest->only_gives_params =
        !base || (base->kind == ARGO_TEMPLATE && !json_path(manifest->spec, "arguments.artifacts"));
    const char *arguments = json_encode(catalog->arena, json_get(manifest->spec, "arguments"));
    bool can_pass = manifest->kind == ARGO_CRON ? reads_only_the_time(catalog->arena, arguments)
                                                : !text_contains(arguments, "{{");
    if (base && (!can_pass || text_contains(arguments, "valueFrom")))
        manifest->only_gives_params = false;
    for (JsonMember each = json_members(manifest->spec); base && json_next(&each);)
        manifest->only_gives_params &= text_equal(each.key, "workflowTemplateRef") ||
                                       text_equal(each.key, "arguments") ||
                                       json_equal(each.value, json_get(base->spec, each.key));
    if (base && manifest->only_gives_params) {
        base->is_base = true;
    } else if (base && json_type_of(base->spec) == JSON_OBJECT) {
        Json *under = json_shallow_copy(catalog->arena, base->spec);
        json_remove(under, "templates");
        manifest->spec = json_overlay(catalog->arena, under, manifest->spec);
    }
}

static void read_templates(Arena *arena, Manifest *manifest) {
    const Json *list = json_get(manifest->spec, "templates");
    TextList taken = {0};
    for (size_t i = 0; i < json_count(list); i++) {
        const Json *json = json_at(list, i);
        Template *template =
            add_template(arena, manifest, json, json_get_string(json, "name"),
                         text_format(arena, "%s.templates[%zu]", manifest->spec_field, i));
        template->pawl_name = name_unique(arena, &taken, name_as_label(arena, template->name));
    }
}

static Manifest *new_manifest(Arena *arena, const Json *object, size_t source) {
    Manifest *manifest = ARENA_NEW(arena, Manifest);
    ArgoKind kind = (ArgoKind)kind_number(object);
    const char *field = kind == ARGO_CRON ? "spec.workflowSpec" : "spec";
    const Json *metadata = json_get(object, "metadata");
    const char *name =
        text_or(json_get_string(metadata, "name"), json_get_string(metadata, "generateName"));
    *manifest = (Manifest){source,
                           kind,
                           object,
                           json_path(object, field),
                           field,
                           text_or(name, ""),
                           .added_params = json_new_object(arena)};
    if (kind != ARGO_CLUSTER_TEMPLATE)
        manifest->namespace = json_get_string(metadata, "namespace");
    return manifest;
}

void catalog_read(Catalog *catalog) {
    Arena *arena = catalog->arena;
    for (size_t i = 0; i < catalog->input->count; i++)
        if (argo_is_convertible(catalog->input->objects[i]))
            VECTOR_PUSH(arena, &catalog->manifests,
                        new_manifest(arena, catalog->input->objects[i], i));
    for (size_t i = 0; i < catalog->manifests.count; i++) {
        join_base(catalog, catalog->manifests.items[i]);
        read_templates(arena, catalog->manifests.items[i]);
    }
    for (size_t i = 0; i < catalog->manifests.count; i++)
        read_calls(catalog, catalog->manifests.items[i]);
}
