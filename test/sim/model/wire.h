// JSON as the API server writes it: keys sorted, 1.0 as 1, and <, > and & escaped.
#pragma once

#include "base/json.h"

void wire_add(Builder *out, const Json *value);
