// An expression's text, and faults at places in it.
#pragma once

#include "base/json.h"

// YAML takes off one pair of quotes, which surprises most people once.
#define QUOTES_HINT "text needs single quotes, inside YAML's own: \"'text'\""

typedef struct {
    Arena *arena;
    const char *text;
    Error *error;
} Source;

// Sets the error, with the column of the byte at `offset`. Always false.
bool source_fail(const Source *source, size_t offset, const char *format, ...) PRINTF_LIKE(3);

// A user's text for a message: in single quotes, on one line, and short.
const char *source_quote(const Source *source, Span text);

size_t character_count(Span text);
