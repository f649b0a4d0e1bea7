// Checks what a Pipeline's triggers read of their upstreams' outputs.
#pragma once

#include "cli/sources.h"

// Warns of each output that an upstream among the files does not give. The spec must be sound.
void upstream_outputs_check(Arena *arena, Sources *sources, const Source *source);
