#include "expr/functions.h"

#include <string.h>

static const Function *const TABLES[] = {TEXT_FUNCTIONS, COLLECTION_FUNCTIONS, CONVERSION_FUNCTIONS,
                                         TIME_FUNCTIONS};

static const char *synonym_of(const char *name) {
    static const char *const SYNONYMS[][2] = {
        {"len", "size"},           {"length", "size"},
        {"count", "size"},         {"str", "string"},
        {"toString", "string"},    {"toJson", "string"},
        {"floor", "int"},          {"asInt", "int"},
        {"float", "number"},       {"asFloat", "number"},
        {"strip", "trim"},         {"toLower", "lower"},
        {"toUpper", "upper"},      {"hasPrefix", "startsWith"},
        {"hasSuffix", "endsWith"}, {"sorted", "sort"},
        {"parseJson", "fromJson"}, {"strftime", "formatTime"},
    };
    for (size_t i = 0; i < COUNT_OF(SYNONYMS); i++)
        if (text_equal(name, SYNONYMS[i][0]))
            return SYNONYMS[i][1];
    return NULL;
}

static const char *hint_for(Arena *arena, const char *name) {
    if (text_equal(name, "map") || text_equal(name, "filter"))
        return "write [f for x in list if c]";
    if (text_equal(name, "contains"))
        return "write b in a";
    if (text_equal(name, "argmax") || text_equal(name, "argmin"))
        return text_format(arena, "write indexOf(list, %s(list))", name + strlen("arg"));
    TextList names = {0};
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (const Function *function = TABLES[i]; function->name; function++)
            VECTOR_PUSH(arena, &names, function->name);
    const char *nearest = text_or(synonym_of(name), text_closest(name, names.items, names.count));
    if (nearest)
        return text_format(arena, "did you mean %s?", nearest);
    Builder hint = {.arena = arena};
    for (size_t i = 0; i < names.count; i++)
        builder_format(&hint, "%s%s", i ? ", " : "the functions are ", names.items[i]);
    return builder_text(&hint);
}

const Function *function_named(const ExprSource *source, size_t offset, const char *name) {
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (const Function *function = TABLES[i]; function->name; function++)
            if (text_equal(name, function->name))
                return function;
    source_fail(source, offset, "no function is named %s; %s", source_quote(source, span_of(name)),
                hint_for(source->arena, name));
    return NULL;
}

bool function_check_count(const ExprSource *source, size_t offset, const Function *function,
                          size_t count) {
    const char *signature = function->signature;
    size_t fewest = strcspn(signature, "?*");
    size_t most = signature[fewest] == '*' ? SIZE_MAX : MAX(fewest, strlen(signature) - 1);
    if (count >= fewest && count <= most)
        return true;
    const char *more = "";
    if (most > fewest)
        more = most == SIZE_MAX ? " or more" : text_format(source->arena, " to %zu", most);
    return source_fail(source, offset, "%s takes %zu%s argument%s, not %zu", function->name, fewest,
                       more, most == 1 ? "" : "s", count);
}

static char letter_at(const Function *function, size_t position) {
    size_t fewest = strcspn(function->signature, "?*");
    if (position < fewest)
        return function->signature[position];
    return function->signature[fewest] == '*' ? 'a' : function->signature[position + 1];
}

bool function_takes_pattern(const Function *function, size_t position) {
    return letter_at(function, position) == 'r';
}

// What the value should have been, or NULL if it is that.
static const char *unmet_need(char letter, const Json *value) {
    switch (letter) {
    case 's':
    case 'r':
        return json_string(value) ? NULL : "a string";
    case 'l':
        return json_type_of(value) == JSON_LIST ? NULL : "a list";
    case 'o':
        return json_type_of(value) == JSON_OBJECT ? NULL : "an object";
    case 'i':
        return json_is_whole(value) ? NULL : "a whole number";
    default:
        return NULL;
    }
}

static bool take_argument(Call *call, size_t position, char letter) {
    const Json *value = call->arguments[position];
    const char *need = unmet_need(letter, value);
    if (!need)
        return !json_string(value) || budget_read(call->evaluation, value);
    bool is_fraction = letter == 'i' && json_is_numeric(value);
    return CALL_FAIL(call, "%s needs %s%s, not %s%s", call->name, need,
                     call->count > 1 ? text_format(call->arena, " as argument %zu", position + 1)
                                     : "",
                     is_fraction ? json_encode(call->arena, value) : json_type_name(value),
                     value ? "" : "; give a default with ??");
}

bool function_apply(Evaluation *evaluation, const Function *function, const Json *const *arguments,
                    size_t count, const Json **result) {
    Call call = {evaluation, evaluation->source.arena, function->name, arguments, count};
    for (size_t i = 0; i < count; i++)
        if (!take_argument(&call, i, letter_at(function, i)))
            return false;
    if (!function->apply(&call))
        return false;
    *result = call.result;
    return true;
}
