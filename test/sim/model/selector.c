#include "model/selector.h"

#include <string.h>

static void add_terms(Arena *arena, const char *text, bool is_field, Selector *selector) {
    Span piece;
    for (Span rest = span_of(text); span_split(&rest, ',', &piece);) {
        char *term = text_from_span(arena, piece);
        Requirement requirement = {.is_field = is_field, .is_negated = *term == '!'};
        requirement.key = term + requirement.is_negated;
        char *relation = strpbrk(requirement.key, "!=<>");
        if (relation) {
            requirement.is_negated = *relation == '!';
            requirement.relation = requirement.is_negated ? '=' : *relation;
            requirement.value = relation + (relation[1] == '=' ? 2 : 1);
            *relation = '\0';
        }
        VECTOR_PUSH(arena, &selector->requirements, requirement);
    }
}

bool selector_parse(Arena *arena, const char *labels, const char *fields, Selector *selector) {
    add_terms(arena, labels, false, selector);
    add_terms(arena, fields, true, selector);
    return !strpbrk(text_or(labels, ""), " ()");
}

static bool holds(const Requirement *requirement, const char *actual) {
    int64_t left = 0;
    int64_t right = 0;
    if (!requirement->relation)
        return actual != NULL;
    if (requirement->relation == '=')
        return (actual || requirement->is_field) && text_equal(actual, requirement->value);
    if (!span_to_int(span_of(actual), &left) || !span_to_int(span_of(requirement->value), &right))
        return false;
    return requirement->relation == '<' ? left < right : left > right;
}

bool selector_matches(const Selector *selector, const Stored *stored) {
    if (selector->namespace && !text_equal(selector->namespace, stored->namespace))
        return false;
    for (size_t i = 0; i < selector->requirements.count; i++) {
        const Requirement *each = &selector->requirements.items[i];
        const char *actual = each->is_field ? json_string(json_path(stored->json, each->key))
                                            : stored_label(stored, each->key);
        if (holds(each, actual) == each->is_negated)
            return false;
    }
    return true;
}
