// Checks the container fields of a standing pod: a Pipeline's workers, or an Environment's role.
#pragma once

#include "api/problems.h"
#include "base/json.h"

// `fields` stands at `field`. Such a pod must keep its `restart_policy`.
void pod_check_fields(Arena *arena, const Json *fields, const char *field,
                      const char *restart_policy, Problems *problems);
