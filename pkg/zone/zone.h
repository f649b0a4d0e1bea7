// Time zones from the system's tzdata, as the C library reads it.
#pragma once

#include "io/io.h"
#include "plan/snapshot.h"

// The C library takes a zone only through the variable TZ, so lookups change that. Call this
// before any thread starts, and look zones up from one thread.
TimeZones *zones_new(Arena *arena, Io *io);
