// Looks after what has left the cache: deletes finished runs and CachedResults that have expired,
// and sends a run that only carries a finished run's labels back to work.
#pragma once

#include "runtime/runtime.h"

typedef struct Sweep Sweep;

Sweep *sweep_new(KubeClient *client, const RuntimeOptions *options);
void sweep_free(Sweep *sweep); // takes NULL
