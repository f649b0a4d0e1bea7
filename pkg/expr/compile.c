#include "expr/syntax.h"

#include <math.h>
#include <string.h>

static const char *constant_key(const ExprNode *key) {
    if (key->kind == NODE_NAME)
        return key->name;
    return key->first->kind == NODE_LITERAL ? json_string(key->first->value) : NULL;
}

static ExprPath path_of_access(const ExprNode *access, bool is_added_to_text) {
    ExprPath path = {.has_fallback = access->has_fallback};
    const ExprNode *key = access->first;
    for (size_t i = 0; i < COUNT_OF(path.parts) && key && constant_key(key); key = key->next)
        path.parts[i++] = constant_key(key);
    path.is_added_to_text = is_added_to_text && !key;
    return path;
}

static bool joins_text(const ExprNode *node) {
    if (node->kind != NODE_CHAIN || node->last->joiner != TOKEN_PLUS)
        return false;
    for (const ExprNode *operand = node->first; operand; operand = operand->next)
        if (operand->kind == NODE_LITERAL && json_string(operand->value))
            return true;
    return false;
}

const Variable *variable_named(const Variable *variables, const char *name) {
    while (variables && !text_equal(variables->name, name))
        variables = variables->outer;
    return variables;
}

static void collect_paths(Arena *arena, Expr *expr, const ExprNode *node, const Variable *variables,
                          bool is_added_to_text) {
    if (node->kind == NODE_NAME && !variable_named(variables, node->name))
        VECTOR_PUSH(arena, &expr->paths, (ExprPath){{node->name}, node->has_fallback});
    if (node->kind == NODE_ACCESS && node->first->kind == NODE_NAME &&
        !variable_named(variables, node->first->name))
        VECTOR_PUSH(arena, &expr->paths, path_of_access(node, is_added_to_text));
    bool is_text = joins_text(node);
    size_t position = 0;
    for (const ExprNode *child = node->first; child; child = child->next, position++) {
        bool is_key = node->kind == NODE_ACCESS ? child->kind == NODE_NAME
                                                : node->kind == NODE_OBJECT && position % 2 == 0;
        if (node->kind == NODE_FOR && position != 1)
            collect_paths(arena, expr, child, &(Variable){node->name, .outer = variables}, false);
        else if (!is_key)
            collect_paths(arena, expr, child, variables, is_text);
    }
}

static bool check_text(Span text, Error *error) {
    if (text.length > EXPR_MAX_SOURCE_BYTES)
        return error_set(error, ERROR_INVALID,
                         "an expression holds at most %d KiB; put large values in params",
                         EXPR_MAX_SOURCE_BYTES / 1024);
    if (strlen(text.data) != text.length || !text_is_utf8(text))
        return error_set(error, ERROR_INVALID, "an expression must be UTF-8 text without NUL");
    if (strspn(text.data, " \t\r\n") == text.length)
        return error_set(error, ERROR_INVALID,
                         "the expression is empty; for empty text write \"''\", and for a leading "
                         "!, which YAML swallows, write not");
    return true;
}

static const Expr *compile_literal(Arena *arena, const Json *value, Error *error) {
    if (json_type_of(value) != JSON_BOOL && !isfinite(json_number(value, NAN))) {
        error_set(error, ERROR_INVALID, "YAML made %s of this expression; put all of it in quotes",
                  json_type_name(value));
        return NULL;
    }
    ExprNode *root = ARENA_NEW(arena, ExprNode);
    *root = (ExprNode){.kind = NODE_LITERAL, .value = json_keep(arena, value)};
    Expr *expr = ARENA_NEW(arena, Expr);
    *expr = (Expr){.source = json_encode(arena, value), .root = root};
    return expr;
}

const Expr *expr_compile(Arena *arena, const Json *source, Error *error) {
    if (!json_string(source))
        return compile_literal(arena, source, error);
    if (!check_text(json_span(source), error))
        return NULL;
    Expr *expr = ARENA_NEW(arena, Expr);
    expr->source = text_copy(arena, json_string(source));
    expr->root = syntax_parse(&(ExprSource){arena, expr->source, error});
    if (!expr->root)
        return NULL;
    collect_paths(arena, expr, expr->root, NULL, false);
    return expr;
}

const Expr *expr_bind_params(Arena *arena, const Expr *expr, ExprParams params) {
    Expr *bound = ARENA_NEW(arena, Expr);
    *bound = (Expr){expr->source, expr->root, .has_own_params = true, .params = params};
    for (size_t i = 0; i < expr->paths.count; i++)
        if (!text_equal(expr->paths.items[i].parts[0], "params"))
            VECTOR_PUSH(arena, &bound->paths, expr->paths.items[i]);
    for (size_t i = 0; i < params.count; i++) {
        const Expr *given = params.items[i]->expr;
        for (size_t at = 0; given && at < given->paths.count; at++)
            VECTOR_PUSH(arena, &bound->paths, given->paths.items[at]);
    }
    return bound;
}

const Expr *expr_bind_like(Arena *arena, const Expr *expr, const Expr *model) {
    return model->has_own_params ? expr_bind_params(arena, expr, model->params) : expr;
}

bool expr_has_own_params(const Expr *expr) {
    return expr->has_own_params;
}

const char *expr_source(const Expr *expr) {
    return expr->source;
}

size_t expr_path_count(const Expr *expr) {
    return expr->paths.count;
}

const ExprPath *expr_path(const Expr *expr, size_t index) {
    CHECK(index < expr->paths.count);
    return &expr->paths.items[index];
}
