// Lays a step over the templates that it uses.
#include "graph/templates.h"

static const char *short_name(const TemplateCall *call) {
    SharedTemplate shared = shared_template_of(call->name);
    return shared.kind == KIND_STEP_TEMPLATE ? shared.name : call->name;
}

// Refuses a call that is within itself, perhaps through inline child runs, or within too many.
static bool check_nesting(Compiler *compiler, Draft *draft, const TemplateCall *call) {
    const TemplateCall *way[TEMPLATES_MAX_DEPTH + 1] = {call};
    size_t depth = 1;
    const Compiler *scope = compiler;
    for (const TemplateCall *outer = call->caller; depth < COUNT_OF(way); outer = outer->caller) {
        for (; !outer && scope; scope = scope->enclosing)
            outer = scope->holder;
        if (!outer)
            return true;
        way[depth++] = outer;
        if (outer->template == call->template)
            break;
    }
    FieldPath at = IN_LAYER(draft, call->caller, "uses");
    if (way[depth - 1]->template != call->template) {
        refuse(compiler, at, "templates nest at most %d deep; flatten them", TEMPLATES_MAX_DEPTH);
        return false;
    }
    Builder names = {.arena = compiler->arena};
    while (depth--)
        builder_format(&names, "%s%s", short_name(way[depth]), depth ? " -> " : "");
    refuse(compiler, at, TEMPLATE_CYCLE_LEAD "%s; for recursion, run a Pipeline as a child",
           builder_text(&names));
    return false;
}

static const Json *lay_over(Compiler *compiler, Draft *draft, TemplateCall *layer,
                            const Json *base) {
    const Json *over = layer ? layer->template->body : draft->own;
    // Taking the caller's would give the template's `item` another meaning.
    if (for_each_has_source(json_get(over, "forEach")) &&
        for_each_has_source(json_get(base, "forEach"))) {
        refuse(compiler, IN_LAYER(draft, layer, "forEach"),
               "the template has items of its own; for a loop in a loop, put this step in an "
               "inline workflow");
        Json *rest = json_shallow_copy(compiler->arena, base);
        json_remove(rest, "forEach");
        base = rest;
    }
    return defaults_lay_under(compiler->arena, base, over);
}

void templates_expand(Compiler *compiler, Draft *draft) {
    TemplateCall *last = NULL;
    const Json *fields = draft->own = draft->written;
    for (; json_get(fields, "uses"); fields = json_get(last->template->spec, "step")) {
        TemplateCall *call = template_look_up(compiler, draft, last);
        if (!call || !check_nesting(compiler, draft, call) ||
            !templates_afford(compiler, draft, call->template->size, 0)) {
            draft->step.lacks_template = true;
            return;
        }
        *(last ? &last->callee : &draft->call) = call;
        last = call;
    }
    if (json_get(fields, "with"))
        refuse(compiler, IN_LAYER(draft, last, "with"),
               "needs uses beside it; for a step's own values, write inputs");
    if (!last)
        return;
    draft->written = last->template->body;
    for (; last; last = last->caller)
        draft->written = lay_over(compiler, draft, last->caller, draft->written);
}
