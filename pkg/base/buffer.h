// Bytes that gather on the heap, where a Builder would leave its old copies in an arena.
#pragma once

#include "base/text.h"

// Zero is the empty one. Once anything was added, a NUL follows the bytes.
typedef struct {
    char *data;
    size_t length, capacity;
} Buffer;

void buffer_add(Buffer *buffer, Span bytes);
Span buffer_span(const Buffer *buffer); // never NULL, and followed by a NUL
void buffer_clear(Buffer *buffer);      // frees its memory
