// What the compiler's passes share. Private to this package.
//
// Each pass accepts any JSON and goes on after a problem, so that one run finds them all. A value
// of the wrong type reads as absent, and is left to the schema's check to report.
#pragma once

#include "graph/definition.h"

// The size of `defaults` multiplies the cost of every step, so the product has a limit.
enum { MAX_INHERITED_VALUES = 2000000 };

// A step while it is compiled. Until order_steps has run, indexes count in the order written.
typedef struct {
    Step step;
    const Json *written;
    size_t index;
    size_t last_dependent, last_reader; // 1 + the index of a step that already lists this one
} Draft;

// What a definition shares with the definitions nested in it.
typedef struct {
    Problems problems;
    Map reported;    // problems by their text, as many steps can inherit the same one
    Map expressions; // by their source
    size_t inherited_values;
} Unit;

typedef struct Compiler {
    Arena *arena;
    Unit *unit;
    const struct Compiler *parent; // whose `defaults` are inherited, if any
    bool is_nested;                // an inline child, which is compiled again when it runs
    CompileOptions options;
    const Json *written;
    const Json *defaults; // with the inherited ones
    size_t defaults_size;
    const Json *workspace; // its own, or an ancestor's

    Definition *definition;
    Draft *drafts;
    Map drafts_by_name, param_set;
    TextList step_names, param_names;
} Compiler;

// A field of a step, or of the definition where `draft` is NULL. Its path is only built for a
// problem, and leads into `defaults` if the step inherited the field.
enum { SITE_KEYS = 4 };
typedef struct {
    Draft *draft;
    const char *keys[SITE_KEYS];
} Site;

#define AT(draft, ...) ((Site){(draft), {__VA_ARGS__}})
#define WHOLE(draft) ((Site){(draft), {NULL}})

// site.c
Site site_member(Site site, const char *key);
Site site_entry(Compiler *compiler, Site list, size_t index);
const Json *site_value(const Compiler *compiler, Site site);
void refuse(Compiler *compiler, Site site, const char *format, ...) PRINTF_LIKE(3);
const char *quoted(const Compiler *compiler, const char *text);
const char *suggestion(const Compiler *compiler, const char *word, const TextList *names,
                       const char *otherwise);
int64_t read_duration(const Compiler *compiler, Site site, int64_t fallback_ms);
int64_t read_time_limit(Compiler *compiler, Site site, int64_t fallback_ms); // refuses zero

typedef enum { NAMES_ANY, NAMES_PLAIN, NAMES_VARIABLE } NameRule;
void check_names(Compiler *compiler, Site map, NameRule rule);

// defaults.c
size_t defaults_measure(const Json *defaults);
const Json *defaults_apply(Compiler *compiler, const Json *settings);

// scope.c: each of these also records the dependencies that it finds.
enum {
    SEES_STEPS = 1U << 0U,
    SEES_ITEM = 1U << 1U,
};
const Expr *compile_expression(Compiler *compiler, Site site, unsigned sees); // NULL if absent
Bindings compile_bindings(Compiler *compiler, Site map, unsigned sees);
QueueUse compile_queue_use(Compiler *compiler, Draft *draft, unsigned sees);
void compile_after(Compiler *compiler, Draft *draft);

// step.c: `declare` finds what other steps may ask of this one, so it runs on all of them first.
void step_declare(Compiler *compiler, Draft *draft);
void step_compile(Compiler *compiler, Draft *draft);

// pod_step.c
void pod_step_declare(Compiler *compiler, Draft *draft);
void pod_step_compile(Compiler *compiler, Draft *draft, unsigned sees);

// order.c: sorts the drafts and fills in `dependents`. A cycle is reported and its last edge cut.
void order_steps(Compiler *compiler);

// These need the steps in order.
void check_queues(Compiler *compiler);
void check_foreseeable(Compiler *compiler);
