// Steps that use templates.
//
// A step is laid over its template, and that over any that it uses in turn, before the other passes
// see it. The result shares its values with those layers, so a value's address tells which layer it
// is from. An expression from a template is then bound to that template's params.
#pragma once

#include "graph/compiler.h"

enum {
    TEMPLATES_MAX_DEPTH = 16,
    // A few lines can describe a huge graph, so what they expand to has limits.
    TEMPLATES_MAX_VALUES = 1000000,
    TEMPLATES_MAX_INNER_STEPS = 10000, // of inline child runs
};

// Which names `with` may read depends on the field that reads the param, and is checked there.
// What the step itself brings about is not the caller's to read.
#define SEES_AS_CALLER (~(unsigned)(SEES_OBJECT | SEES_TURN_OUTPUTS))

// What all uses of a template share.
typedef struct {
    const Json *spec;
    const char *owner; // the key of the object that holds it, or NULL for the one being compiled
    const char *field; // of the spec, in that object
    const Json *body;  // the fields that its callers get
    size_t size;       // in values, without a child run

    TextList param_names;
    Map param_places;            // name to its entry of `param_names`
    VECTOR(const Json *) values; // the strings of its step, by address
} Template;

typedef struct Argument Argument;

// One use of a template.
struct TemplateCall {
    const Template *template;
    const char *name;     // in a definition's `templates`
    bool is_shared;       // so it sees no definition's own templates
    TemplateCall *caller; // whose step says `uses`; NULL if that is the step itself
    TemplateCall *callee;
    Argument *arguments; // one for each of `param_names`
    size_t binding_count;
};

// A field of the call's template, or for a NULL call of the step itself.
#define IN_LAYER(draft, call, key) ((FieldPath){(draft), {(key)}, (call)})

// template_lookup.c
// The template that `uses` names, or NULL. The child runs on the way to it borrow it.
TemplateCall *template_look_up(Compiler *compiler, Draft *draft, TemplateCall *caller);
// The entries of `templates` that a `uses` could name if it were written at `at`, or NULL.
const Json *templates_in_sight(Compiler *compiler, FieldPath at);
void check_template_names(Compiler *compiler);
bool template_holds(const Template *template, const Json *string);
// The template that gave the step this string, or NULL.
TemplateCall *template_with_value(FieldPath at, const Json *value);
MUST_USE bool templates_afford(Compiler *compiler, Draft *draft, size_t values, size_t steps);

// field_path.c
// The template that gave the step this field, or NULL.
TemplateCall *template_with_field(Arena *arena, FieldPath at);

// templates.c
// Sets draft->written, or else draft->step.lacks_template.
void templates_expand(Compiler *compiler, Draft *draft);

// template_params.c
void compile_arguments(Compiler *compiler, Draft *draft);
// Checks the names that an expression of a template reads, and binds it to the params of `at.call`.
const Expr *bind_to_template(Compiler *compiler, FieldPath at, const Expr *expr, unsigned sees);
