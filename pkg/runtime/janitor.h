// Frees pods and child runs whose finalizer waits for an owner that will never record their result.
#pragma once

#include "runtime/cache.h"

// The janitor if the object holds FINALIZER_RESULT or is a run's Service, and its owner is not in
// the cache; else NULL.
// It writes no status.
const Controller *janitor_for(const Cache *cache, const Object *object);
