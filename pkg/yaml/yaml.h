// YAML, and so also JSON, read into JSON values as kubectl would.
#pragma once

#include "base/json.h"

// The first document; an empty text is null. An error starts with "line N, column M: ".
// Aliases and nesting are bounded, so the cost follows the size of the text.
MUST_USE bool yaml_read(Arena *arena, Span text, Json **value, Error *error);
