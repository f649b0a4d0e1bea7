// A place in Argo's input that is being converted: what its tags can see, and where findings go.
#pragma once

#include "argo/catalog.h"
#include "argo/term.h"

typedef struct Graph Graph;
typedef struct Task Task;

// The Workflow or Pipeline that is being written.
typedef struct {
    Manifest *manifest; // whose settings it has
    TextList step_names;
    Json *templates;
    const Graph *graph; // of its entry point
} Draft;

typedef struct Binding {
    const char *variable; // "inputs.parameters.day"
    Term term;
    const struct Binding *next;
} Binding;

// How the variables that are not a site's own reach it.
typedef enum {
    REACH_RUN,    // they are the run's own params and facts
    REACH_OUTER,  // as `outer` has them
    REACH_CHILD,  // as params of a child run, which the step in `outer` passes
    REACH_PARAMS, // as params of `template`, which each caller passes
} Reach;

typedef struct Site {
    Arena *arena;
    Catalog *catalog;
    Manifest *manifest;
    const char *field;
    ArgoProduct *product;
    Draft *draft; // NULL in a StepTemplate
    Template *template;

    const Binding *bindings;
    const Graph *graph;
    Task *task;
    bool is_finally;
    bool is_quiet; // its findings are dropped, and only set *has_failed
    bool *has_failed;

    Reach reach;
    const struct Site *outer;
    Json *passed;  // with REACH_CHILD, the step's `inputs`
    bool sees_all; // that `outer` does, and not only the workflow's variables
} Site;

Site *site_copy(const Site *site);

// The site of a field below this one: "retryStrategy.limit", or "[2]".
const Site *site_at(const Site *site, const char *format, ...) PRINTF_LIKE(2);
Site *site_moved(const Site *site, const char *field); // to another field of its object

// For a template's own fields, which see the workflow's variables through `site`.
Site *site_in_template(const Site *site, Template *template);
void site_bind(Site *site, const char *variable, Term term);

void site_warn(const Site *site, const char *format, ...) PRINTF_LIKE(2);
Term site_refuse(const Site *site, const char *format, ...) PRINTF_LIKE(2); // gives a stand-in
void site_keep_descriptions(const Site *site, const Json *parameters); // as the product's notes
void site_need(const Site *site, ArgoProduct *product);

// A term as the value of a field that holds an expression.
const Json *site_expression(const Site *site, Term term);

// Sets a member at any depth, as in "pod.spec.volumes". NULL sets nothing.
void put_at(Arena *arena, Json *object, const char *dotted_keys, const Json *value);
void put_filled(Json *object, const char *key, const Json *container); // unless it is empty
const char *scalar_text(Arena *arena, const Json *value); // as Argo reads one; NULL for null
