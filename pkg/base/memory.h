// Heap memory for what outlives an arena. Running out aborts, so callers have no such branch.
#pragma once

#include <stddef.h>

void *memory_alloc(size_t bytes); // zeroed
void *memory_resize(void *memory, size_t bytes);
char *memory_strdup(const char *text); // NULL stays NULL
void *memory_require(void *allocated); // for what a library allocated
