#include "argo/site.h"

#include "expr/expr.h"

enum { MESSAGE_BYTES = 600 };

Site *site_copy(const Site *site) {
    return arena_copy(site->arena, site, sizeof *site);
}

Site *site_moved(const Site *site, const char *field) {
    Site *moved = site_copy(site);
    moved->field = field;
    return moved;
}

const Site *site_at(const Site *site, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *below = text_vformat(site->arena, format, arguments);
    va_end(arguments);
    const char *dot = *below == '[' || !*site->field ? "" : ".";
    return site_moved(site, text_format(site->arena, "%s%s%s", site->field, dot, below));
}

Site *site_in_template(const Site *site, Template *template) {
    Site inner = {site->arena, site->catalog, template->owner,      template->field, site->product,
                  site->draft, template,      .reach = REACH_OUTER, .outer = site};
    return site_copy(&inner);
}

void site_bind(Site *site, const char *variable, Term term) {
    Binding binding = {variable, term, site->bindings};
    site->bindings = arena_copy(site->arena, &binding, sizeof binding);
}

static void report(const Site *site, bool is_warning, const char *message) {
    Arena *arena = site->arena;
    Catalog *catalog = site->catalog;
    if (site->is_quiet) {
        *site->has_failed |= !is_warning;
        return;
    }
    site->product->has_failed |= !is_warning;
    message = text_head(arena, text_printable(arena, span_of(message)), MESSAGE_BYTES);
    const char *key = text_format(arena, "%zu %s %s", site->manifest->source, site->field, message);
    if (json_has(catalog->reported, key))
        return;
    json_set(catalog->reported, key, NULL);
    VECTOR_PUSH(arena, &catalog->output.findings,
                (ArgoFinding){site->manifest->source, site->field, message, is_warning});
}

void site_warn(const Site *site, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(site, true, text_vformat(site->arena, format, arguments));
    va_end(arguments);
}

Term site_refuse(const Site *site, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(site, false, text_vformat(site->arena, format, arguments));
    va_end(arguments);
    return term_code("params.unknown", SORT_TEXT);
}

void site_keep_descriptions(const Site *site, const Json *parameters) {
    for (size_t i = 0; i < json_count(parameters); i++) {
        const Json *parameter = json_at(parameters, i);
        const char *description = json_get_string(parameter, "description");
        if (!text_is_empty(description))
            VECTOR_PUSH(site->arena, &site->product->notes,
                        text_format(site->arena, "Param %s: %s",
                                    text_or(json_get_string(parameter, "name"), ""), description));
    }
}

void site_need(const Site *site, ArgoProduct *product) {
    if (product)
        VECTOR_PUSH(site->arena, &site->product->needs, product);
}

const Json *site_expression(const Site *site, Term term) {
    if (text_contains(term.code, TERM_OF_KUBELET))
        term =
            site_refuse(site, "a parameter from a ConfigMap can reach only the command, args and "
                              "env of a template that is called once; give the container a "
                              "variable with configMapKeyRef instead");
    if (strlen(term.code) > EXPR_MAX_SOURCE_BYTES)
        term = site_refuse(site, "gives an expression of more than 64 KiB; work it out in a step");
    if (term_is(term, "true") || term_is(term, "false"))
        return json_new_bool(site->arena, term_is(term, "true"));
    return json_is_numeric(term.constant) ? term.constant : json_new_string(site->arena, term.code);
}

void put_at(Arena *arena, Json *object, const char *dotted_keys, const Json *value) {
    if (!value)
        return;
    for (const char *dot = NULL; (dot = strchr(dotted_keys, '.')); dotted_keys = dot + 1)
        object = json_edit_object(
            object, text_from_span(arena, (Span){dotted_keys, (size_t)(dot - dotted_keys)}));
    json_set(object, dotted_keys, value);
}

void put_filled(Json *object, const char *key, const Json *container) {
    if (json_count(container))
        json_set(object, key, container);
}

const char *scalar_text(Arena *arena, const Json *value) {
    return value ? text_from_span(arena, json_as_text(arena, value)) : NULL;
}
