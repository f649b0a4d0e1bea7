// The Pipeline controller: triggers, admission of runs, history and workers.
#pragma once

#include "plan/controller.h"

extern const Controller PIPELINE_CONTROLLER;

// The DigestFunction for Pipelines. It keeps their text, and links one to the runs in
// `status.notified` and to its upstream Pipelines.
void pipeline_digest(Arena *arena, Arena *scratch, Object *object);

// The DigestFunction for the Deployments of workers. It drops their text.
void deployment_digest(Arena *arena, Arena *scratch, Object *object);
