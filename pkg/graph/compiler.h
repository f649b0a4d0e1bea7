// What the compiler's passes share, with each other and with the executors.
//
// Each pass accepts any JSON and goes on after a problem, so that one run finds them all. A value
// of the wrong type reads as absent, and is left to the schema's check to report.
#pragma once

#include "graph/definition.h"

// The size of `defaults` multiplies the cost of every step, so the product has a limit.
enum { MAX_INHERITED_VALUES = 2000000 };

typedef struct TemplateCall TemplateCall;

// A step while it is compiled. Until order_steps has run, indexes count in the order written.
struct Draft {
    Step step;
    const Json *written; // with the fields of its templates
    const Json *own;     // without them
    TemplateCall *call;  // of the template that it names
    size_t index;
    size_t last_dependent, last_reader; // 1 + the index of a step that already lists this one
    bool is_sure;                       // it runs at least once, and its failure is the run's
    bool can_mount;                     // the run's workspace
};

// What a definition shares with the definitions nested in it.
typedef struct {
    StepKindAt *kind_at;
    Problems problems, warnings, cautions;
    Map reported;    // problems by their text, as many steps can inherit the same one
    Map expressions; // by their source
    size_t inherited_values;
    size_t work_bytes; // of the expressions that were evaluated ahead of the run

    const Json *root_templates;
    const TemplateFinder *finder;
    Map shared_templates; // by key
    Map templates;        // by the address of their spec
    MissingTemplates missing_templates;
    size_t template_values, template_steps;
} Unit;

struct Compiler {
    Arena *arena;
    Unit *unit;
    const Compiler *parent; // whose `defaults` are inherited, if any
    int nesting;            // above 0 for an inline child, which is compiled again when it runs
    CompileOptions options;
    const Json *written;
    const Json *defaults; // with the inherited ones
    size_t defaults_size;
    const Json *workspace; // its own, or an ancestor's

    // For an inline child.
    Compiler *enclosing;
    TemplateCall *holder;       // whose template has the child's steps, if any
    const char *owner, *caller; // as in a Place
    Json *borrowed_templates;   // those that it uses, but does not have

    Json *visible_templates;  // once they are needed
    Map templated_children;   // what compile_inline made of each, as many steps may share one
    const char *param_reader; // the template's field for whose sake a `with` is being checked

    Definition *definition;
    Draft *drafts;
    Map drafts_by_name, param_set, called_pipelines;
    TextList step_names, param_names;
};

// A field of a step, or of the definition where `draft` is NULL. Its path is only built for a
// problem, and leads into `defaults` or a template if the step has the field from there.
enum { FIELD_PATH_KEYS = 4 };
typedef struct {
    Draft *draft;
    const char *keys[FIELD_PATH_KEYS];
    TemplateCall *call; // if set, it is the field of this template's step
} FieldPath;

// Where something is written.
typedef struct {
    const char *field;
    const char *owner;  // the key of the shared template that holds it, if any
    const char *caller; // for one inside a template, the `uses` outside of all that leads to it
} Place;

#define YAML_BOOL_KEY_HINT \
    "YAML reads the keys y, n, yes, no, on and off as true or false; put the name in quotes"

#define AT(draft, ...) ((FieldPath){(draft), {__VA_ARGS__}})
#define WHOLE(draft) ((FieldPath){(draft), {NULL}})

// field_path.c
FieldPath path_member(FieldPath at, const char *key);
FieldPath path_entry(Compiler *compiler, FieldPath list, size_t index);
const Json *value_at(const Json *root, FieldPath at);
const char *caller_of(const Compiler *compiler, const Draft *draft); // for a Place in its template
Place place_of(const Compiler *compiler, FieldPath at);
void refuse_at(Compiler *compiler, Place place, const char *message);
const Json *field_value(const Compiler *compiler, FieldPath at);
void refuse(Compiler *compiler, FieldPath at, const char *format, ...) PRINTF_LIKE(3);
void warn_of(Compiler *compiler, FieldPath at, const char *message);
void caution(Compiler *compiler, FieldPath at, const char *message); // once for each field
const char *quoted(const Compiler *compiler, const char *text);
const char *suggestion(const Compiler *compiler, const char *word, const TextList *names,
                       const char *otherwise);
int64_t read_duration(const Compiler *compiler, FieldPath at, int64_t fallback_ms);
int64_t read_time_limit(Compiler *compiler, FieldPath at, int64_t fallback_ms); // refuses zero

typedef enum { NAMES_ANY, NAMES_PLAIN, NAMES_VARIABLE } NameRule;
void check_names(Compiler *compiler, FieldPath map, NameRule rule);

// defaults.c
size_t defaults_measure(const Json *defaults);
const Json *defaults_apply(Compiler *compiler, const Json *settings);

// scope.c: each of these also records the dependencies that it finds.
enum {
    SEES_STEPS = 1U << 0U,
    SEES_ITEM = 1U << 1U,
    SEES_CANDIDATE = 1U << 2U, // `item`, before it has an index
    SEES_ATTEMPT = 1U << 3U,
    SEES_OBJECT = 1U << 8U,
    SEES_TURN = 1U << 4U, // `iteration` and `previous`
    SEES_TURN_OUTPUTS = 1U << 5U,
};
const Expr *expression_parse(Compiler *compiler, const Json *source,
                             Error *error);                                      // checks no name
const Expr *compile_expression(Compiler *compiler, FieldPath at, unsigned sees); // NULL if absent
// For an expression that is not the value at `at`, which only names it in problems.
const Expr *compile_source(Compiler *compiler, FieldPath at, const Json *source, unsigned sees);
void check_expression_path(Compiler *compiler, FieldPath at, const ExprPath *path, unsigned sees);
Bindings compile_bindings(Compiler *compiler, FieldPath map, unsigned sees);
// The expression's value, as text, takes the place of the step's field of that path, less any
// `computed`. There it counts for the step's identity as that field does.
void compile_computed_field(Compiler *compiler, FieldPath at, unsigned sees);
QueueUse compile_queue_use(Compiler *compiler, Draft *draft, unsigned sees);
void compile_after(Compiler *compiler, Draft *draft);

// definition.c: checks an inline child of the step. Returns it with the `defaults` that it
// inherits.
const Json *compile_inline(Compiler *compiler, Draft *draft, const Json *written);
// Notes that the step's result may depend on the labels that its child run inherits.
void lend_labels(Compiler *compiler, Draft *draft);

// step.c: what steps of every kind have, and the hooks of their kind.
void step_declare(Compiler *compiler, Draft *draft);
void step_compile(Compiler *compiler, Draft *draft);

// slips.c
void caution_of_slips(Compiler *compiler, Draft *draft);
// For an expression at `at` whose `path` names an output of `source`.
void caution_of_output_use(Compiler *compiler, FieldPath at, const Step *source,
                           const ExprPath *path);

// metadata.c
void compile_metadata(Compiler *compiler);

// expression_map.c: NULL unless `shape` is a map. `at` must leave room for one more key.
ExpressionMap *compile_expression_map(Compiler *compiler, FieldPath at, const Json *shape,
                                      unsigned sees);

// for_each.c
bool for_each_has_source(const Json *fields);
const ForEach *compile_for_each(Compiler *compiler, Draft *draft); // NULL if it has none
FailurePolicy read_failure_policy(const Json *fields, FailurePolicy fallback);

// repeat.c and paste.c
const Repeat *compile_repeat(Compiler *compiler, Draft *draft,
                             unsigned sees); // NULL if it has none
void compile_paste(Compiler *compiler, Draft *draft);

// computed.c
void compile_setting(Compiler *compiler, Draft *draft, const char *name, Setting setting,
                     unsigned sees);
void compile_step_computed(Compiler *compiler, Draft *draft, unsigned sees); // of every kind
void compile_computed_pod(Compiler *compiler, Draft *draft, unsigned sees);
void compile_run_computed(Compiler *compiler);
const Json *workspace_with_computed_claim(Compiler *compiler);

// retry.c and cache.c, for the kinds whose attempts are objects.
void compile_retry(Compiler *compiler, Draft *draft);
void compile_cache(Compiler *compiler, Draft *draft);

// pod_fields.c, for the kinds that have a pod.
void pod_fields_inherit(Compiler *compiler, Draft *draft);
void pod_fields_compile(Compiler *compiler, Draft *draft, unsigned sees);
void compile_attempt_limits(Compiler *compiler, Draft *draft); // time limits, retry and cache

// outputs.c and input_files.c, for the same kinds.
void declare_outputs(Compiler *compiler, Draft *draft);
void compile_warm(Compiler *compiler, Draft *draft); // after its outputs and computed fields
void compile_outputs(Compiler *compiler, Draft *draft, unsigned sees);
void compile_input_files(Compiler *compiler, Draft *draft, unsigned sees);

// order.c: sorts the drafts and fills in `dependents`. A cycle is reported and its last edge cut.
void order_steps(Compiler *compiler);

// These need the steps in order.
void check_queues(Compiler *compiler);
void check_known_values(Compiler *compiler);
