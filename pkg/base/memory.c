#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *memory_require(void *allocated) {
    if (!allocated) {
        (void)fputs("out of memory\n", stderr);
        abort();
    }
    return allocated;
}

void *memory_alloc(size_t bytes) {
    return memory_require(calloc(1, bytes ? bytes : 1));
}

void *memory_resize(void *memory, size_t bytes) {
    return memory_require(realloc(memory, bytes ? bytes : 1));
}

char *memory_strdup(const char *text) {
    return text ? memory_require(strdup(text)) : NULL;
}
