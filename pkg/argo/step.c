// A template as a step: its sort, and the settings that any sort may have.
#include "argo/call.h"
#include "argo/fields.h"
#include "argo/graph.h"
#include "argo/tags.h"
#include "argo/variables.h"

#include <inttypes.h>

const Json *duration_read(const Site *site, const char *text) {
    int64_t number = 0;
    if (span_to_int(span_of(text), &number) && number >= 0)
        text = number && number % 3600 == 0
                   ? text_format(site->arena, "%" PRId64 "h", number / 3600)
               : number && number % 60 == 0 ? text_format(site->arena, "%" PRId64 "m", number / 60)
                                            : text_format(site->arena, "%" PRId64 "s", number);
    if (!duration_parse(text, &number))
        site_refuse(site, "is not a length of time; write one such as 90s or 1h30m");
    return json_new_string(site->arena, text);
}

static void add_duration(const Site *site, const char *field, const char *key, Json *step) {
    const Site *at = site_at(site, "%s", field);
    Term term = tags_scalar(at, json_path(site->template->json, field));
    if (term.constant)
        json_set(step, key, duration_read(at, json_string(term.constant)));
    else
        json_set(json_edit_object(step, "computed"), key, site_expression(at, term_for_pod(term)));
}

static void add_time_limits(const Site *site, Json *step) {
    const Json *template = site->template->json;
    int64_t limits_ms[2] = {0};
    if (json_get(template, "activeDeadlineSeconds"))
        add_duration(site, "activeDeadlineSeconds", "timeout", step);
    const Json *first = json_keep(site->arena, json_get(step, "timeout"));
    if (json_get(template, "timeout"))
        add_duration(site, "timeout", "timeout", step);
    if (duration_parse(text_or(json_string(first), ""), &limits_ms[0]) &&
        duration_parse(text_or(json_get_string(step, "timeout"), ""), &limits_ms[1]) &&
        limits_ms[0] < limits_ms[1])
        json_set(step, "timeout", first);
    // Argo's `timeout` runs while the pod waits for a node, and Pawl's does not.
    if (json_get(template, "timeout") && !json_path(step, "computed.timeout"))
        add_duration(site, "timeout", "scheduleTimeout", step);
    else if (json_get(template, "timeout") && !json_get(template, "pendingTimeout"))
        site_warn(site_at(site, "timeout"), "this now counts from the container's start; add "
                                            "scheduleTimeout to limit the wait for a node");
    const Site *at = site_at(site, "pendingTimeout");
    if (json_get(template, "pendingTimeout")) {
        const Json *limit = duration_read(at, tags_fixed(at, json_get(template, "pendingTimeout")));
        json_set(step, "scheduleTimeout", limit);
        json_set(step, "startTimeout", limit);
    }
}

// Argo's key is the user's own, and Pawl's is all the inputs. So the key becomes an input, unless
// it is one, and the others are left out.
static void add_cache(const Site *site, const Json *memoize, Json *step) {
    Arena *arena = site->arena;
    const Site *at = site_at(site, "memoize");
    bool is_graph = template_is_graph(site->template);
    Term key = tags_scalar(site_at(at, "key"), json_get(memoize, "key"));
    const Json *expression = site_expression(at, is_graph ? key : term_for_pod(key));
    Json *ignored = json_new_list(arena);
    bool has_key = key.constant != NULL;
    for (size_t i = 0; i < 2; i++) {
        for (JsonMember each = json_members(json_get(step, i ? "inputFiles" : "inputs"));
             json_next(&each);) {
            if (json_equal(each.value, expression))
                has_key = true;
            else
                json_append(ignored, json_new_string(arena, each.key));
        }
    }
    if (!has_key)
        json_set(json_edit_object(step, "inputs"), CACHE_KEY_INPUT, expression);
    if (site->reach == REACH_PARAMS || (site->outer->task && site->outer->task->is_loop))
        json_append(ignored, json_new_string(arena, "index"));
    Json *cache = json_edit_object(step, "cache");
    const char *name = scalar_text(arena, json_path(memoize, "cache.configMap.name"));
    json_put_string(cache, "version",
                    key.constant
                        ? text_format(arena, "%s/%s", text_or(name, ""), json_string(key.constant))
                        : text_or(name, "1"));
    if (json_span(json_get(memoize, "maxAge")).length)
        json_set(cache, "ttl", duration_read(at, tags_fixed(at, json_get(memoize, "maxAge"))));
    put_filled(cache, "ignore", ignored);
    site_warn(at, "results are kept as CachedResults, so the cache starts empty, and only a step "
                  "with the same definition can reuse one");
}

void step_add_settings(const Site *site, Json *step) {
    const Json *template = site->template->json;
    fields_check(site, template, FIELDS_OF_TEMPLATE);
    lock_add(site_at(site, "synchronization"), json_get(template, "synchronization"), step);
    if (json_get(template, "suspend"))
        return;
    retry_add(site_at(site, "retryStrategy"), step);
    if (!template_is_graph(site->template)) // Argo gives them only to pods
        add_time_limits(site, step);
    if (json_get(template, "memoize"))
        add_cache(site, json_get(template, "memoize"), step);
}

static void write_suspend(const Site *site, Json *step) {
    const Json *template = site->template->json;
    bool takes_answer = json_count(template_outputs(site->template, "parameters")) > 0;
    if (text_is_empty(scalar_text(site->arena, json_path(template, "suspend.duration")))) {
        json_set(step, "gate", json_new_object(site->arena));
    } else if (takes_answer) {
        site_refuse(site, "a gate cannot pass by itself; remove duration or the outputs");
    } else {
        add_duration(site, "suspend.duration", "sleep", step);
    }
}

static void write_child_run(const Site *site, Json *step) {
    Arena *arena = site->arena;
    Site *child = site_copy(site);
    // One that is in a template gets that one's params by itself.
    if (site->reach != REACH_PARAMS) {
        child->reach = REACH_CHILD;
        child->passed = json_new_object(arena);
        child->bindings = NULL;
        VECTOR(const Binding *) inputs = {0};
        for (const Binding *each = site->bindings; each; each = each->next)
            VECTOR_PUSH(arena, &inputs, each);
        while (inputs.count-- > 0) {
            const Binding *input = inputs.items[inputs.count];
            site_bind(child, input->variable,
                      variable_passed(child, strchr(strchr(input->variable, '.') + 1, '.') + 1,
                                      input->term));
        }
    }
    Json *definition = json_new_object(arena);
    graph_write(child, &(TextList){0}, definition, "steps");
    if (site->reach != REACH_PARAMS)
        put_filled(step, "inputs", child->passed);
    json_set(step, "workflow", definition);
}

void step_write(const Site *site, Json *step) {
    const Json *template = site->template->json;
    reliance_check(site);
    if (template_is_graph(site->template))
        write_child_run(site, step);
    else if (template_container(site->template))
        pod_write(site, template, step);
    else if (json_get(template, "containerSet"))
        pod_write(site, container_set_as_container(site), step);
    else if (json_get(template, "http"))
        pod_write(site, http_as_script(site), step);
    else if (json_get(template, "resource"))
        resource_write(site, step);
    else if (json_has(template, "suspend"))
        write_suspend(site, step);
    else if (json_get(template, "plugin") || json_get(template, "data"))
        site_refuse(site, "Pawl has no %s templates; do that work in a container",
                    json_get(template, "data") ? "data" : "plugin");
    else
        site_refuse(site, "says nothing to run; give it a container, a script, steps or a dag");
    step_add_settings(site, step);
}
