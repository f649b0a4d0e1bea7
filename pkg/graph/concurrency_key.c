#include "graph/concurrency_key.h"

#include "api/problems.h"
#include "base/hash.h"

enum { REVISION_DIGITS = 12 };

ConcurrencyKey concurrency_key_compile(Arena *arena, const Json *concurrency) {
    const Json *source = json_get(concurrency, "key");
    const Expr *expr = source ? expr_compile(arena, source, &(Error){0}) : NULL;
    if (!expr)
        return (ConcurrencyKey){0};
    return (ConcurrencyKey){expr, hash_hex(arena, json_as_text(arena, source), REVISION_DIGITS)};
}

bool evaluate_over(Arena *arena, const Expr *expr, const char *name, const Json *facts,
                   size_t *group_bytes, const Json **value, Error *error) {
    Json *scope = json_new_object(arena);
    json_set(scope, name, facts);
    return expr_evaluate(arena, expr, scope, group_bytes, value, error);
}

bool key_text(Arena *arena, const Expr *expr, const Json *value, const char *if_null,
              const char **text, Error *error) {
    Span span = expr_value_text(arena, value);
    *text = text_from_span(arena, span);
    if (value && span.length <= CONCURRENCY_KEY_MAX_BYTES && strlen(*text) == span.length)
        return true;
    const char *source = problem_quote(arena, expr_source(expr));
    if (!value)
        return error_set(error, ERROR_INVALID, "%s is null; %s", source,
                         text_or(if_null, "give it a value, or a fallback with ??"));
    return error_set(error, ERROR_INVALID, "%s must give a value of at most %d bytes, without NUL",
                     source, CONCURRENCY_KEY_MAX_BYTES);
}

bool concurrency_key_evaluate(Arena *arena, const ConcurrencyKey *key, const Json *params,
                              const char **value, Error *error) {
    const Json *result = NULL;
    if (evaluate_over(arena, key->expr, "params", params, &(size_t){0}, &result, error) &&
        key_text(arena, key->expr, result, NULL, value, error))
        return true;
    return error_set(error, ERROR_INVALID, "concurrency.key: %s", error->message);
}
