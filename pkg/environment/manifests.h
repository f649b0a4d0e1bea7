// An Environment's pods and its Service.
#pragma once

#include "api/object.h"

// A container that restarted would have forgotten what it acknowledged.
#define ROLE_RESTART_POLICY "Never"

// The files in /pawl/environment are annotations, which the kubelet keeps up to date. The large
// ones stand outside pawl.dev/, so that the operator's cache does not keep them.
#define ANNOTATION_STATE "pawl.dev/state"
#define ANNOTATION_RUN_NUMBER "pawl.dev/run-number"
#define ANNOTATION_PARAMS "environment.pawl.dev/params"
#define ANNOTATION_PEERS "environment.pawl.dev/peers"
#define ANNOTATION_FILES_HASH "pawl.dev/files-hash" // of those two

const char *replica_host(Arena *arena, const char *role, int64_t index);

// Completes `manifest` as the pod of one replica of a role whose inputs are evaluated.
Json *role_pod(Arena *arena, const Json *role, int64_t index, Json *manifest, Error *error);

// Gives each pod the name ROLE-INDEX.ENVIRONMENT.
const Json *environment_service(Arena *arena, const Object *environment);
