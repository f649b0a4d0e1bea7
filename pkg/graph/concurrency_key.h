// A Pipeline's `concurrency.key`. The Pipeline works it out for a firing, and a run for itself.
#pragma once

#include "expr/expr.h"

enum { CONCURRENCY_KEY_MAX_BYTES = 253 };

typedef struct {
    const Expr *expr;
    const char *revision; // a hash of its source; NULL without a key that compiles
} ConcurrencyKey;

ConcurrencyKey concurrency_key_compile(Arena *arena, const Json *concurrency);

// `params` are a run's, with the template's defaults.
MUST_USE bool concurrency_key_evaluate(Arena *arena, const ConcurrencyKey *key, const Json *params,
                                       const char **value, Error *error);

// Evaluates `expr` where only `name` is in scope.
MUST_USE bool evaluate_over(Arena *arena, const Expr *expr, const char *name, const Json *facts,
                            size_t *group_bytes, const Json **value, Error *error);

// A value as the text by which keys are compared. False for one that cannot be a key.
// `if_null` is the fix to name for null, or NULL for the usual one.
MUST_USE bool key_text(Arena *arena, const Expr *expr, const Json *value, const char *if_null,
                       const char **text, Error *error);
