// The variables under `workflow`.
#include "argo/names.h"
#include "argo/tags.h"
#include "argo/variables.h"

// What follows `prefix`, or NULL.
static const char *after(const char *text, const char *prefix) {
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

// -p gives a param the type of its default, and one that has none whatever type it looks like.
static Term param_as_text(Arena *arena, const char *name, bool has_default) {
    return term_as_text(arena, param_term(arena, name, has_default ? SORT_TEXT : SORT_ANY));
}

Term run_param_added(const Site *run, const char *name, const char *fallback) {
    Json *added = run->draft->manifest->added_params;
    run->catalog->has_learnt |= !json_has(added, name);
    if (!json_has(added, name))
        json_set(added, name, json_new_string(run->arena, fallback));
    return param_as_text(run->arena, name, json_get(added, name) != NULL);
}

static Term parameter(const Site *at, const Site *run, const char *name) {
    Arena *arena = run->arena;
    const Manifest *manifest = run->draft->manifest;
    const Json *declared = json_find(manifest_parameters(manifest), "name", name);
    if (!declared) {
        const Template *entry = manifest->entry.callee;
        if (!entry || !json_find(template_inputs(entry, "parameters"), "name", name))
            site_warn(site_at(site_moved(run, manifest->spec_field), "arguments"),
                      "the workflow declares no parameter %s, so it becomes a required param; "
                      "give it with -p",
                      name);
        return run_param_added(run, name, NULL);
    }
    const Json *value = json_get(declared, "value");
    if (!value && json_path(declared, "valueFrom.configMapKeyRef"))
        return config_map_term(at, json_get(declared, "valueFrom"));
    Term param = param_as_text(arena, name, input_default(declared) != NULL);
    if (!has_tags(json_string(value)))
        return param;
    // A default cannot be an expression, so an empty one stands for it.
    return term_choice(arena, term_binary(arena, param, "!=", term_text(arena, "")), param,
                       tags_scalar(site_moved(run, manifest->spec_field), value));
}

static Term all_parameters(const Site *at, const Site *run) {
    Arena *arena = run->arena;
    const Json *declared = manifest_parameters(run->draft->manifest);
    Term entries = term_code("", SORT_ANY);
    Term names = entries;
    bool are_plain = true;
    for (size_t i = 0; i < json_count(declared); i++) {
        const char *name = name_in(json_at(declared, i));
        Term value = parameter(at, run, name);
        are_plain &= term_is(value, param_term(arena, name, SORT_TEXT).code);
        names = term_join(arena, names, term_text(arena, name));
        entries = term_join(arena, entries,
                            TERM(arena, "{name: $1, value: $2}", RANK_ATOM, SORT_OBJECT,
                                 term_text(arena, name), value));
    }
    return term_as_text(
        arena, TERM(arena, are_plain ? "[{name: key, value: params[key]} for key in [$2]]" : "[$1]",
                    RANK_ATOM, SORT_LIST, entries, names));
}

static Term creation_time(const Site *at, const char *format) {
    Arena *arena = at->arena;
    Term time = term_code("run.startedAt", SORT_TEXT);
    if (!*format || text_equal(format, ".RFC3339"))
        return time;
    if (*format != '.' || !format[1] || format[2] || !strchr("YymdHIMSpzaAbBs", format[1]))
        return (Term){0};
    return TERM(arena, "formatTime($1, $2)", RANK_ATOM, SORT_TEXT, time,
                term_text(arena, text_format(arena, "%%%c", format[1])));
}

static Term failures(const Site *at, const Site *run) {
    site_warn(at, "{{workflow.failures}} lists only the run's own steps, each with its displayName "
                  "and phase, and with the run's message; check what reads it");
    if (!run->is_finally)
        return term_text(at->arena, "null");
    return term_as_text(at->arena, term_code("[{displayName: name, phase: 'Failed', message: "
                                             "run.message} for name in run.failedSteps]",
                                             SORT_LIST));
}

static Term annotation(const Site *at, const Manifest *manifest, const char *key) {
    Arena *arena = at->arena;
    const Json *own = manifest->kind == ARGO_WORKFLOW
                          ? json_path(manifest->object, "metadata.annotations")
                          : NULL;
    const Json *all =
        json_overlay(arena, own, json_path(manifest->spec, "workflowMetadata.annotations"));
    if (!key || text_equal(key, "json"))
        return term_text(arena, all ? json_encode_sorted(arena, all) : "{}");
    return json_get_string(all, key) ? term_text(arena, json_get_string(all, key)) : (Term){0};
}

static Term setting(const Site *at, const Manifest *manifest, const char *key,
                    const char *or_else) {
    const Json *value = json_get(manifest->spec, key);
    return value ? tags_scalar(at, value) : term_text(at->arena, or_else);
}

Term variable_of_run(const Site *at, const Site *run, const char *variable) {
    static const char *const SAME[] = {"name", "namespace", "uid"};
    Arena *arena = run->arena;
    const Manifest *manifest = run->draft->manifest;
    const char *fact = text_or(after(variable, "workflow."), "");
    Term labels = term_code("run.labels", SORT_OBJECT);
    if (text_index(fact, SAME, COUNT_OF(SAME)) >= 0)
        return term_member(arena, term_code("run", SORT_OBJECT), fact, SORT_TEXT);
    if (text_equal(fact, "parameters") || text_equal(fact, "parameters.json"))
        return all_parameters(at, run);
    if (after(fact, "parameters."))
        return parameter(at, run, after(fact, "parameters."));
    if (text_equal(fact, "labels") || text_equal(fact, "labels.json"))
        return term_as_text(arena, labels);
    if (after(fact, "labels."))
        return term_member(arena, labels, after(fact, "labels."), SORT_TEXT);
    if (text_equal(fact, "annotations") || after(fact, "annotations."))
        return annotation(at, manifest, after(fact, "annotations."));
    if (after(fact, "creationTimestamp"))
        return creation_time(at, after(fact, "creationTimestamp"));
    if (after(fact, "outputs.") && run->is_finally && run->draft->graph)
        return variable_of_global_name(at, run->draft->graph, variable);
    if (text_equal(fact, "status"))
        return run->is_finally ? term_code(STATUS_CODE, SORT_TEXT) : term_text(arena, "Running");
    if (text_equal(variable, "pod.name")) {
        site_warn(at,
                  "{{pod.name}} in the workflow's own parameters becomes the run's name, which "
                  "is the same for all its pods; move it into the template if each needs its own");
        return term_code("run.name", SORT_TEXT);
    }
    if (text_equal(fact, "failures"))
        return failures(at, run);
    if (text_equal(fact, "duration"))
        return term_as_text(arena, term_code("run.duration", SORT_NUMBER));
    if (text_equal(fact, "scheduledTime"))
        return run_param_added(run, SCHEDULED_TIME_PARAM, "");
    if (text_equal(fact, "mainEntrypoint"))
        return setting(at, manifest, "entrypoint", "");
    if (text_equal(fact, "serviceAccountName"))
        return setting(at, manifest, fact, "default");
    if (text_equal(fact, "priority"))
        return setting(at, manifest, fact, "0");
    return (Term){0};
}

Term config_map_term(const Site *site, const Json *value_from) {
    Json *source = json_new_object(site->arena);
    Json *reference = json_edit_object(source, "configMapKeyRef");
    for (JsonMember each = json_members(json_get(value_from, "configMapKeyRef")); json_next(&each);)
        json_set(reference, each.key,
                 json_string(each.value)
                     ? json_new_string(site->arena, tags_fixed(site, each.value))
                     : each.value);
    if (json_get(value_from, "default"))
        site_warn(site, "the default of a parameter from a ConfigMap is lost, so the pod waits for "
                        "the key; create it");
    return (Term){TERM_OF_KUBELET, RANK_ATOM, SORT_TEXT, .value_from = source};
}
