#pragma once

#include "graph/definition.h"
#include "support/unit.h"

// `fields` are a spec's members as for json_literal. Without `defaults` of their own, steps
// inherit an image and a script. `options` may be NULL.
const Definition *compile_valid(Arena *arena, const char *fields, const CompileOptions *options);
Problems compile_invalid(Arena *arena, const char *fields, const CompileOptions *options);

// Asserts that there is exactly one problem, whose "field: message" contains `expected`.
void assert_refused(Arena *arena, const char *fields, const CompileOptions *options,
                    const char *expected);
