// Argo Workflows' objects, written again as Pawl's. What changes its meaning on the way gives a
// warning, and what cannot work gives an error.
#pragma once

#include "base/json.h"

typedef struct {
    const Json *const *objects; // of any kind: a ConfigMap may hold the size of a semaphore
    size_t count;
    const Json *commands; // an image, with or without its tag, to the words of its entry point
    bool is_about_to_run; // so a Workflow may still get the params that it lacks
} ArgoInput;

typedef struct {
    size_t source;     // the position of the object in the input
    const char *field; // in that object: "spec.templates[2].retryStrategy"
    const char *message;
    bool is_warning;
} ArgoFinding;

typedef struct ArgoProduct {
    size_t source;
    Json *object;
    const char *template_field;         // of the one template that it comes from, or NULL
    TextList notes;                     // what Pawl has no field for, to keep as comments above it
    bool has_failed;                    // there is an error in it, or in one that it needs
    VECTOR(struct ArgoProduct *) needs; // the Queues, templates and Pipelines that it names
} ArgoProduct;

typedef struct {
    VECTOR(ArgoProduct *) products; // in the order of their sources
    VECTOR(ArgoFinding) findings;
} ArgoOutput;

// A Workflow, WorkflowTemplate, ClusterWorkflowTemplate or CronWorkflow of Argo's.
bool argo_is_convertible(const Json *object);

ArgoOutput argo_convert(Arena *arena, const ArgoInput *input);

// Fails each product that needs one that has failed, for a caller that has failed more of them.
void argo_spread_failures(Arena *arena, ArgoOutput *output);

const char *argo_product_title(Arena *arena, const ArgoProduct *product); // "Pipeline nightly"
