// Values from the command line.
#pragma once

#include "base/json.h"

// JSON if `text` is JSON, and else a string. So is a number that would not survive, such as 1.10.
const Json *value_guess(Arena *arena, const char *text);

// Reads NAME=VALUE into `params`, in the type of that param's default in `definition`.
MUST_USE bool param_assign(Arena *arena, const Json *definition, const char *assignment,
                           Json *params, Error *error);
