#include "cli/params.h"

#include "api/problems.h"
#include "yaml/yaml.h"

#include <math.h>
#include <string.h>

const Json *value_guess(Arena *arena, const char *text) {
    Json *value = NULL;
    Error error;
    bool is_json = json_parse(arena, span_of(text), &value, &error) &&
                   !json_find_inexact(arena, span_of(text)).length;
    if (is_json && json_is_numeric(value)) {
        const Json *exact =
            json_type_of(value) == JSON_INT
                ? value
                : json_parse_or_null(arena,
                                     span_of(text_format(arena, "%.15g", json_number(value, 0))));
        is_json = exact && text_equal(json_encode(arena, exact), text);
    }
    return is_json ? value : json_new_string(arena, text);
}

// JSON, or else YAML in which no value changes unseen, as the `no` in [se, no] would.
static const Json *read_container(Arena *arena, const char *text, const char **trap) {
    const Json *value = json_parse_or_null(arena, span_of(text));
    YamlDocuments documents = {0};
    YamlPosition where;
    Error error;
    if (value || !yaml_read_all(arena, span_of(text), &documents, &where, &error) ||
        documents.count != 1)
        return value;
    const YamlDocument *document = documents.items;
    *trap = document->traps.count ? document->traps.items[0].message : NULL;
    return *trap ? NULL : document->value;
}

// NULL unless `text` is of the same type as `model`.
static const Json *read_like(Arena *arena, const Json *model, const char *text, const char **trap) {
    if (json_type_of(model) == JSON_STRING)
        return json_new_string(arena, text);
    if (json_type_of(model) == JSON_BOOL)
        return text_equal(text, "true") || text_equal(text, "false")
                   ? json_new_bool(arena, text_equal(text, "true"))
                   : NULL;
    if (!json_is_numeric(model)) {
        const Json *container = read_container(arena, text, trap);
        return json_type_of(container) == json_type_of(model) ? container : NULL;
    }
    int64_t integer = 0;
    if (span_to_int(span_of(text), &integer))
        return json_new_int(arena, integer);
    const Json *value = json_parse_or_null(arena, span_of(text));
    return json_type_of(value) == JSON_NUMBER && isfinite(json_number(value, 0)) ? value : NULL;
}

static const char *wanted(const Json *model) {
    if (json_type_of(model) == JSON_BOOL)
        return "true or false";
    if (json_type_of(model) == JSON_LIST)
        return "a list such as [1, 2]";
    return json_is_numeric(model) ? "a number" : "an object such as {a: 1}";
}

static const char *list_params(Arena *arena, const TextList *names) {
    if (!names->count)
        return "; there are none, and -p sets only those that spec.params, or a Pipeline's "
               "spec.template.params, declares";
    Builder all = {.arena = arena};
    for (size_t i = 0; i < names->count; i++)
        builder_format(&all, "%s%s", i ? ", " : "; the params are ", names->items[i]);
    return builder_text(&all);
}

bool param_assign(Arena *arena, const Json *definition, const char *assignment, Json *params,
                  Error *error) {
    const char *equals = strchr(assignment, '=');
    if (!equals || !text_is_utf8(span_of(assignment)))
        return error_set(error, ERROR_INVALID, "-p takes NAME=VALUE in UTF-8, not %s",
                         problem_quote(arena, assignment));
    const char *name = text_from_span(arena, (Span){assignment, (size_t)(equals - assignment)});
    const Json *defaults = json_get(definition, "params");
    const Json *required = json_get(definition, "requiredParams");
    TextList names = {0};
    for (JsonMember member = json_members(defaults); json_next(&member);)
        VECTOR_PUSH(arena, &names, member.key);
    for (size_t i = 0; i < json_count(required); i++)
        VECTOR_PUSH(arena, &names, text_or(json_string(json_at(required, i)), ""));
    if (!text_list_has(&names, name))
        return error_set(
            error, ERROR_INVALID, "no param is named %s%s", problem_quote(arena, name),
            problems_suggest(arena, &(Problems){0}, name, &names, list_params(arena, &names)));

    const Json *model = json_get(defaults, name);
    const char *trap = NULL;
    const Json *value =
        model ? read_like(arena, model, equals + 1, &trap) : value_guess(arena, equals + 1);
    // With no default to give the type, a lone number that would change is taken for text.
    const Json *as_json = json_parse_or_null(arena, span_of(equals + 1));
    bool is_text = model ? json_string(model) != NULL : !json_count(as_json);
    Span inexact = json_find_inexact(arena, span_of(as_json && !is_text ? equals + 1 : ""));
    if (inexact.length)
        return error_set(error, ERROR_INVALID,
                         "param %s: the number %s cannot be kept exactly; pass it as a string",
                         name, problem_quote(arena, text_from_span(arena, inexact)));
    if (trap)
        return error_set(error, ERROR_INVALID, "param %s: %s", name, trap);
    if (model && !value)
        return error_set(error, ERROR_INVALID, "param %s takes %s, not %s", name, wanted(model),
                         problem_quote(arena, equals + 1));
    json_set(params, name, value);
    return true;
}
