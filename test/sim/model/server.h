// The model API server's HTTP face, for every kind in api/kinds.h.
#pragma once

#include "model/watch.h"

// The answer's body is valid until time next passes or `arena` is freed. A request to watch that
// is accepted sets `*watch`, which the caller then owns.
Answer server_handle(Sim *sim, Arena *arena, const Call *call, Watch **watch);
