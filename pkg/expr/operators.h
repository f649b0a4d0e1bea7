// The operators that need both of their sides.
#pragma once

#include "expr/budget.h"
#include "expr/lexer.h"

MUST_USE bool operator_apply(Evaluation *evaluation, TokenKind symbol, const Json *left,
                             const Json *right, const Json **result);

// A member of an object. A key that holds NUL names none.
bool has_key(const Json *object, Span key);
