#pragma once

#include "graph/definition.h"

typedef enum { DIAGRAM_MERMAID, DIAGRAM_DOT } DiagramLanguage;

// A definition's graph, coloured by phase if there is a `status`.
const char *diagram_draw(Arena *arena, DiagramLanguage language, const Definition *definition,
                         const Json *status);
