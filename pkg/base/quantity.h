// Kubernetes quantities: 512Mi, 1.5G, 100m, 1e3, or a JSON number.
#pragma once

#include "base/json.h"

// False for anything else, a negative amount included.
MUST_USE bool quantity_read(const Json *quantity, double *amount);
