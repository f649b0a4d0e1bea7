#include "base/buffer.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void buffer_add(Buffer *buffer, Span bytes) {
    if (!bytes.length)
        return;
    size_t needed = buffer->length + bytes.length + 1;
    if (needed > buffer->capacity) {
        buffer->capacity = MAX(needed, buffer->capacity * 2);
        buffer->data = memory_resize(buffer->data, buffer->capacity);
    }
    memcpy(buffer->data + buffer->length, bytes.data, bytes.length);
    buffer->length += bytes.length;
    buffer->data[buffer->length] = '\0';
}

Span buffer_span(const Buffer *buffer) {
    return (Span){buffer->data ? buffer->data : "", buffer->length};
}

void buffer_clear(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
