// The expression language: typed, free of side effects, over JSON values.
#pragma once

#include "base/json.h"

typedef struct Expr Expr;

enum {
    EXPR_MAX_SOURCE_BYTES = 64 * 1024,
    EXPR_MAX_NESTING = 32,                   // of brackets, `not` and unary minus
    EXPR_MAX_VALUE_BYTES = 1024 * 1024,      // of a value that an expression builds, as JSON
    EXPR_MAX_VALUE_DEPTH = 100,              // of the same
    EXPR_MAX_WORK_BYTES = 16 * 1024 * 1024,  // built, compared and searched in one evaluation
    EXPR_MAX_GROUP_BYTES = 64 * 1024 * 1024, // the same, in those that are evaluated together
};

// For the end of a message about an unknown name that holds a hyphen.
#define EXPR_HYPHEN_HINT "names may hold hyphens, so minus needs spaces: a - b"

// `source` is a field's value: a string to parse, or a number or bool that stands for itself.
// NULL on an error, whose message gives the column and the fix.
const Expr *expr_compile(Arena *arena, const Json *source, Error *error);
const char *expr_source(const Expr *expr);

// A name that an expression reads, with the constant keys that follow it: `steps.a.outputs['b'][i]`
// gives steps, a, outputs, b. Unused parts are NULL.
typedef struct {
    const char *parts[4];
    bool has_fallback;     // it is the left side of ??
    bool is_added_to_text; // the value at just these parts is an operand of a + that joins text
} ExprPath;

size_t expr_path_count(const Expr *expr);
const ExprPath *expr_path(const Expr *expr, size_t index);

// A param of a step template: its caller's expression, or else its default.
typedef struct {
    const char *name;
    const Expr *expr;
    const Json *value;
    bool is_required; // so null is an error
} ExprParam;

typedef VECTOR(const ExprParam *) ExprParams;

// The expression with these for `params`. They are evaluated first, in the scope that it is given,
// and its paths are theirs in place of those into `params`.
const Expr *expr_bind_params(Arena *arena, const Expr *expr, ExprParams params);
// The expression with the same `params` as `model`.
const Expr *expr_bind_like(Arena *arena, const Expr *expr, const Expr *model);
bool expr_has_own_params(const Expr *expr);

// `scope` is an object of the names in scope. The value shares with it and with the expression.
// A member of null, and a missing key, are null; an index out of range is an error.
// `group_bytes` adds up the work of the expressions that one round cannot take apart, such as a
// step's inputs.
MUST_USE bool expr_evaluate(Arena *arena, const Expr *expr, const Json *scope, size_t *group_bytes,
                            const Json **value, Error *error);

// The work of walking a value, in the same measure. It stops counting past EXPR_MAX_WORK_BYTES.
size_t expr_value_work(const Json *value);

// A value as a pod gets it: a string as it is, the rest as compact JSON with keys in order.
Span expr_value_text(Arena *arena, const Json *value);
