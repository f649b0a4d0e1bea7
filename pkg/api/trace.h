// W3C trace context, which an object carries as an annotation and hands to all that it starts.
#pragma once

#include "api/object.h"

// The object's traceparent, or NULL if it has none or a malformed one.
const char *object_traceparent(const Object *object);
