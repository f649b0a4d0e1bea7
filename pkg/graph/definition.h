// A run's definition, checked and compiled: defaults applied, expressions parsed, steps in order.
#pragma once

#include "api/problems.h"
#include "api/step.h"
#include "base/map.h"
#include "expr/expr.h"
#include "graph/computed.h"
#include "graph/fact.h"
#include "graph/for_each.h"
#include "graph/kind.h"
#include "graph/shared_template.h"

enum {
    DEFINITION_MAX_STEPS = 2500,
    DEFINITION_MAX_DEPTH = 16,
    LIVE_DESCENDANTS_MAX = 10000, // of one run, at all levels together
    KEEP_ALL_MAX_PODS = 10000,
    // The expression work after which a round leaves the rest to the next. It takes about a tenth
    // of a second at worst.
    ROUND_WORK_BYTES = 4 * 1024 * 1024,
    GATHERED_MAX_BYTES = 256 * 1024,       // the outputs of one forEach step
    GATHERED_FILES_MAX_BYTES = 832 * 1024, // the same, if they hold files
};

typedef struct {
    const char *name;
    const Expr *expr;
    FileExpectation expects; // of an input file
} Binding;

typedef VECTOR(Binding) Bindings;

typedef enum { KEEP_AUTO, KEEP_ALL, KEEP_FAILED, KEEP_NONE } KeepPods;

extern const char *const KEEP_PODS_NAMES[KEEP_NONE + 1];

typedef struct ExpressionMap ExpressionMap;

// An expression whose value goes at `keys` in the step's fields: {"image"},
// {"nodeSelector", "gpu"}, {"resources", "limits", "memory"}. Unused keys are NULL.
typedef struct {
    const char *keys[3];
    const Expr *expr;         // its value goes there as text
    const ExpressionMap *map; // in place of `expr`; its values keep their types
    Setting setting;          // that `expr` must suit, if any
} ComputedField;

typedef struct {
    const Expr *until;
    int64_t limit, delay_ms;
} Repeat;

typedef struct {
    const char *name; // NULL for none
    const Expr *key;
} QueueUse;

typedef VECTOR(size_t) StepIndexes;

typedef struct {
    const char *pipeline;
    const char *field; // of the step that runs it
} PipelineCall;

// Takes the Pipelines' names.
#define ENDLESS_RECURSION_FORMAT "the recursion %s has no way to end; give a step in it a when"

typedef struct {
    const char *name;
    const char *field; // where it stands, for messages: "spec.steps[3]"
    const StepKind *kind;
    bool is_finally;
    const Json *fields;  // as written, over its template, and for a pod or service over `defaults`
    bool lacks_template; // so its kind and its outputs are not known
    const Json *template_params; // a list: `with` and the defaults, of each template in turn

    // Indexes into Definition.steps, from `after` and from expressions, each once. A step of
    // `finally` may depend on one of `steps`; that has ended, or never began, by then.
    StepIndexes dependencies, dependents;
    StepIndexes reads; // the dependencies that its expressions name

    const Expr *when;
    bool runs_after_skip, allows_failure;
    Bindings inputs;
    bool reads_attempt, reads_previous;
    const ForEach *for_each;
    const Repeat *repeat;
    const Expr *computes[SETTING_COUNT]; // in place of the plain field
    QueueUse queue;
    Timeouts timeouts;
    const Json *output_names; // an object whose keys are the outputs that it declares
    bool has_unknown_outputs; // they are known only when it runs
    const char *question;     // what it asks a person, if anything
    const void *settings;     // its executor's own

    // With a pod.
    Bindings input_files;
    VECTOR(ComputedField) computed;
    OutputList outputs;
    bool has_large_outputs;
    bool are_partial_outputs_read, are_succeeded_outputs_read; // by some expression
    bool mounts_workspace; // the run has one, and the step does not decline it
    Retry retry;           // with its defaults
    bool is_warm;
    bool has_one_warm_key; // no value of an attempt can change its pod
    int64_t warm_group;    // equal for steps with the same pod settings; 0 if some are computed
    bool creates_object;   // that outlives its pod
    bool is_cached;
    int64_t cache_ttl_ms; // 0: for ever
    TextList unread_axes; // of a cached matrix: those that no input reads

    // The child run's spec: {pipeline}, or the inline definition with inherited `defaults` merged
    // into its own. The planner adds params and the workspace. `mounts_workspace` is set for an
    // inline one that gets this run's.
    const Json *child_spec;
    const Expr *child_source;    // `from`; `child_spec` then has only the fields beside that
    const Json *child_defaults;  // which the graph that it gives inherits
    const Json *child_templates; // and those that it may use
    const Json *child_labels;    // which it inherits, if a step in it may read them
    TextList service_queues;     // held by services that wait for this child run
} Step;

typedef VECTOR(MissingTemplate) MissingTemplates;

typedef struct {
    // Each after its dependencies, otherwise as written; those of `steps` first, then `finally`.
    Step *steps;
    size_t step_count, main_count;
    Map steps_by_name;

    const Json *params;
    const Json *metadata; // labels and annotations
    bool names_fact[FACT_COUNT];
    bool lends_labels; // to a child run in which a step may read them
    Bindings outputs;
    StepIndexes output_reads; // the steps that `outputs` name
    int64_t parallelism;      // 0: no limit
    FailurePolicy failure_policy;
    int64_t timeout_ms, finally_timeout_ms; // 0: none
    const Json *workspace;
    const char *store; // NULL unless it names one
    KeepPods keep_pods;
    QueueUse queue; // the key sees `params` and `run`
    VECTOR(PipelineCall)
    sure_calls;                 // without which no run of it can succeed; of inline children too
    Problems warnings;          // legal, but likely to give a wrong result; of inline children too
    Problems cautions;          // the same, but only for lint to tell
    int64_t least_output_bytes; // of the items that are sure to run
    // With any, it cannot be run: the steps that use them are only checked in part.
    MissingTemplates missing_templates;
} Definition;

typedef struct {
    const char *field; // where the definition stands: "spec", "spec.template"
    int64_t max_items;
    int depth;             // 0 for a run that is no child
    TextList held_queues;  // by its ancestors
    bool forbids_ingress;  // the operator runs without --allow-ingress
    bool has_workers;      // `workers.address` is in scope
    bool is_template;      // params are still to come, so requiredParams may be empty
    bool takes_any_number; // even one that looks as if the API server had rounded it
    bool is_thorough;      // for lint, which has time to evaluate all that is known
    TextList given_params; // more names that will be there
    const TemplateFinder *template_finder;
    bool has_no_caller; // its step only stands in for the callers of a template
} CompileOptions;

// `spec` has `steps`; the control fields, `pipeline` and `resumeFrom` are passed over. Inline child
// definitions are checked too. NULL if anything was added to `problems`. Borrows from `spec`.
const Definition *graph_compile(Arena *arena, StepKindAt *kind_at, const Json *spec,
                                const CompileOptions *options, Problems *problems);

// A step, or a child's `defaults`, laid over the `defaults` that it inherits. Both are objects.
const Json *defaults_lay_under(Arena *arena, const Json *defaults, const Json *settings);

const Step *definition_step(const Definition *definition, const char *name);

// The spec of a run of `template`: its fields, then those that `spec` sets, with params merged by
// name. A param that the template lacks, or of another JSON type than its default, is a problem.
const Json *definition_instantiate(Arena *arena, const Json *template, const Json *spec,
                                   Problems *problems);

// The `computed` of one definition laid over another, whose expressions give way to plain fields.
const Json *definition_merge_computed(Arena *arena, const Json *under, const Json *over);
bool definition_has_workspace(const Json *spec); // of its own
