// The objects that a Pipeline makes for its workers. Private to this package.
#pragma once

#include "api/object.h"
#include "pipeline/spec.h"

const char *workers_name(Arena *arena, const Object *pipeline); // of the Deployment and the Service

Json *workers_deployment(Arena *arena, const Object *pipeline, const Json *written,
                         const char *revision, int64_t replicas);

// Without a port it is headless, so that its name gives the pods' addresses.
Json *workers_service(Arena *arena, const Object *pipeline, int64_t port);

// The value of LABEL_REVISION on that Service.
const char *service_revision(Arena *arena, int64_t port);
