#include "fixture.h"

#include "executor/table.h"

static const CompileOptions USUAL = {.field = "spec", .max_items = FOR_EACH_MAX_ITEMS};

static const Json *spec_of(Arena *arena, const char *fields) {
    Json *spec = json_literal(arena, text_format(arena, "{%s}", fields));
    if (!json_has(spec, "defaults"))
        json_set(spec, "defaults", json_literal(arena, "{'image': 'i', 'script': 's'}"));
    return spec;
}

const Definition *compile_valid(Arena *arena, const char *fields, const CompileOptions *options) {
    Problems problems = {0};
    const Definition *definition =
        definition_compile(arena, spec_of(arena, fields), options ? options : &USUAL, &problems);
    assert_string_equal(problems_summary(arena, &problems), "");
    assert_non_null(definition);
    return definition;
}

Problems compile_invalid(Arena *arena, const char *fields, const CompileOptions *options) {
    Problems problems = {0};
    if (definition_compile(arena, spec_of(arena, fields), options ? options : &USUAL, &problems))
        fail_msg("accepted %.300s", fields);
    return problems;
}

void assert_refused(Arena *arena, const char *fields, const CompileOptions *options,
                    const char *expected) {
    Problems problems = compile_invalid(arena, fields, options);
    if (problems.count != 1)
        fail_msg("expected only \"%s\", got: %s", expected, problems_summary(arena, &problems));
    assert_contains(problems_summary(arena, &problems), expected);
}
