// What a round reads of other Pipelines and of Deployments. Private to this package.
#pragma once

#include "api/object.h"

#define REASON_TRIGGER_CYCLE "TriggerCycle"

// An upstream trigger, and how far it has read that Pipeline's successes.
typedef struct {
    const char *pipeline;
    const char *uid; // NULL until it has a place there
    int64_t seen;
} Subscription;

typedef struct {
    VECTOR(Subscription) subscriptions;
    bool is_suspended, is_failed, is_in_cycle;
} PipelineDigest;

typedef struct {
    int64_t replicas, ready;
    const char *failure; // why its pods cannot be created, or NULL
} DeploymentDigest;
