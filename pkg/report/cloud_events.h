// Changes as CloudEvents 1.0. The same status always gives the same ids.
#pragma once

#include "report/changes.h"

// JSON texts, in the order to send them. `now` dates what the status does not.
TextList cloud_events_for(Arena *arena, const Changes *changes, WallTime now);
