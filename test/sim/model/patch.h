// The two kinds of patch that custom resources take. Results share what they do not change.
#pragma once

#include "base/json.h"

Json *patch_merge(Arena *arena, const Json *object, const Json *patch); // RFC 7386

// RFC 6902's add, replace, remove and test. NULL if an operation fails.
Json *patch_apply(Arena *arena, const Json *object, const Json *operations);
