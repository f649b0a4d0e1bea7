#include "cli/upstream_outputs.h"

#include "pipeline/spec.h"

typedef struct {
    Arena *arena;
    Sources *sources;
    const Source *source;
    TextList upstreams; // of the trigger at hand
    bool is_join;
} OutputChecker;

static void check_output(const OutputChecker *checker, const char *upstream, const char *output,
                         const char *field) {
    Arena *arena = checker->arena;
    const Json *template = sources_template_of(checker->sources, checker->source->object, upstream);
    const Json *outputs = json_get(template, "outputs");
    if (!output || !json_has(template, "steps") || json_has(outputs, output))
        return;
    TextList names = {0};
    for (JsonMember each = json_members(outputs); json_next(&each);)
        VECTOR_PUSH(arena, &names, each.key);
    const char *fix = problems_suggest(arena, &(Problems){0}, output, &names,
                                       "; add it to spec.template.outputs there");
    sources_report(arena, checker->sources, checker->source, true,
                   (Problem){field, text_format(arena, "the Pipeline %s has no output %s%s",
                                                upstream, problem_quote(arena, output), fix)});
}

static void check_path(const OutputChecker *checker, const char *const *parts, const char *field) {
    if (text_equal(parts[0], "outputs")) { // a join's key, which each upstream must give
        for (size_t i = 0; i < checker->upstreams.count; i++)
            check_output(checker, checker->upstreams.items[i], parts[1], field);
    } else if (text_equal(parts[1], "outputs") && parts[2]) {
        check_output(checker, checker->is_join ? parts[2] : checker->upstreams.items[0],
                     parts[checker->is_join ? 3 : 2], field);
    }
}

static void check_expression(const OutputChecker *checker, const Json *source, const char *field) {
    const Expr *expr = source ? expr_compile(checker->arena, source, &(Error){0}) : NULL;
    for (size_t i = 0; expr && i < expr_path_count(expr); i++)
        if (!expr_path(expr, i)->has_fallback)
            check_path(checker, expr_path(expr, i)->parts, field);
}

void upstream_outputs_check(Arena *arena, Sources *sources, const Source *source) {
    const Json *triggers = json_path(source->object, "spec.triggers");
    for (size_t i = 0; i < json_count(triggers); i++) {
        const Json *trigger = json_at(triggers, i);
        OutputChecker checker = {arena, sources, source, trigger_upstreams(arena, trigger),
                                 trigger_kind(trigger) == TRIGGER_JOIN};
        if (!checker.upstreams.count)
            continue;
        const char *field = field_entry(arena, "spec.triggers", i);
        check_expression(&checker, json_path(trigger, "upstream.key"),
                         text_format(arena, "%s.upstream.key", field));
        check_expression(&checker, json_get(trigger, "when"), field_member(arena, field, "when"));
        for (JsonMember each = json_members(json_get(trigger, "params")); json_next(&each);)
            check_expression(&checker, each.value,
                             field_member(arena, field_member(arena, field, "params"), each.key));
    }
}
