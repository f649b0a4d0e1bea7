// The Queue planner: grants slots to the tickets that runs list in their status.
#pragma once

#include "plan/controller.h"

extern const Controller QUEUE_CONTROLLER;

// The DigestFunction for Queues. It keeps their text, and links a Queue to each run that holds a
// grant, so that runs which only wait are not woken.
void queue_digest(Arena *arena, Arena *scratch, Object *object);
