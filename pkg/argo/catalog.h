// Argo's objects and their templates, with the references among them resolved.
#pragma once

#include "argo/convert.h"

enum { MAX_CALL_DEPTH = 40, MAX_TASKS = 2500 };

typedef enum {
    ARGO_WORKFLOW,
    ARGO_TEMPLATE,
    ARGO_CLUSTER_TEMPLATE,
    ARGO_CRON,
} ArgoKind;

// Where a template is written in Pawl's terms.
typedef enum {
    PLACED_NOWHERE,  // nothing calls it
    PLACED_INLINE,   // in the one step that calls it
    PLACED_LOCAL,    // in its definition's `templates`
    PLACED_SHARED,   // in a StepTemplate
    PLACED_PIPELINE, // in a Pipeline, because it calls itself
} Placement;

typedef struct Manifest Manifest;
typedef struct Template Template;

// A step, a task, a hook or an entry point: whatever names a template.
typedef struct Call {
    const Json *json;
    const char *name, *field;
    Template *callee; // NULL if it is not in the input
    size_t group;     // of a step: those of one group run together
    VECTOR(struct Call) hooks;
} Call;

typedef VECTOR(Call) Calls;

struct Template {
    Manifest *owner;
    const Json *json; // with templateDefaults
    const char *name, *field;
    const char *pawl_name; // in `templates`, or of its object
    Calls calls;

    Placement placement;
    size_t callers, visit;
    bool is_on_path, is_recursive, is_exported;
    bool retries_as_workflow; // it has no retryStrategy of its own
    bool serves_others;       // it is, or is written inside, a StepTemplate
    Json *claims;             // the volumes that are its run's workspace, to their directory there
    TextList lent_volumes;

    // Learnt in one pass for the next.
    bool has_result; // some step reads its standard output
    Json *globals;   // Argo's variables that its callers pass, to the param of each

    TextList lifted_globals; // the global outputs from inside it that others read
    TextList parted_inputs;  // the artifacts of which some caller gives a subPath

    ArgoProduct *product;
};

struct Manifest {
    size_t source;
    ArgoKind kind;
    const Json *object;
    const Json *spec;       // of the workflow, laid over that of `base`
    const char *spec_field; // "spec", or "spec.workflowSpec"
    const char *name, *namespace;
    Manifest *base; // that workflowTemplateRef names
    VECTOR(Template *) templates;
    Call entry; // with the exit handler and the other hooks

    bool is_called, is_base; // by a templateRef; by a workflowTemplateRef
    bool only_gives_params;  // to its base, whose Pipeline then does all the rest
    bool has_run;            // it becomes a definition
    bool has_child_runs, has_pod_without_workspace;
    TextList lent_volumes;  // that its StepTemplates mount
    TextList pushed_fields; // pod settings that go in each step, as `defaults` would merge them
    TextList merged_fields; // those that stay in `defaults` even so

    Json *added_params; // learnt in one pass for the next: name to default, or null if required
    ArgoProduct *product;
};

typedef struct {
    Arena *arena;
    const ArgoInput *input;
    VECTOR(Manifest *) manifests;
    size_t visit;

    ArgoOutput output;
    Json *reported;  // the findings so far, to give each once
    bool has_learnt; // something that calls for another pass
    size_t calls;    // that are being converted, one inside the other
    size_t depth;    // of variables whose values read other variables
    bool has_circle; // among those, so the rest of them are not followed
} Catalog;

void catalog_read(Catalog *catalog);

// Decides where each template goes, and what each run must provide for its templates.
void catalog_place(Catalog *catalog);

bool template_is_graph(const Template *template);
bool template_cannot_run(const Template *template);       // it gives a callee too few artifacts
const Json *template_container(const Template *template); // its `container` or `script`
const Json *template_inputs(const Template *template, const char *sort);  // "parameters", ...
const Json *template_outputs(const Template *template, const char *sort); // ... or "artifacts"
const char *template_result_name(const Template *template); // of the output for its `result`
// The value that an input has unless its caller gives one, or NULL.
const Json *input_default(const Json *parameter);
Template *manifest_template(const Manifest *manifest, const char *name); // the first, or NULL
const Json *manifest_parameters(const Manifest *manifest);
const char *manifest_base_name(const Manifest *manifest); // whether or not that is in the input
bool manifest_is_library(const Manifest *manifest);

// A field of a workflow, and of a template, that is a field of the pod's spec.
typedef struct {
    const char *argo, *pod;
    bool is_replaced; // by a template's, where Pawl would merge the two
} PodField;

extern const PodField POD_FIELDS[]; // ends with NULL

#define PAWL_API_VERSION "pawl.dev/v1"
