// A quick pass over JSON text before json-c parses it. Even in strict mode json-c takes NaN, 1e999,
// `1.` and 'quotes', prints them back as they came, and silently clamps large whole numbers.
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct {
    Span text; // with ".0" after each whole number that does not fit in 64 bits
    size_t objects, lists, scalars;
} JsonSurvey;

// Checks the tokens; their order, and what is inside strings, is left to the parser.
MUST_USE bool json_survey(Arena *arena, Span text, JsonSurvey *survey, Error *error);
