// Tags and conditions are checked by what their translations evaluate to.
#include "converted.h"
#include "expr/expr.h"

#define PARAMS                                                                            \
    "arguments: {parameters: [{name: s, value: ' a/b.txt '}, {name: num, value: 7},\n"    \
    "  {name: word, value: heads}, {name: flag, value: true}, {name: none, value: ''},\n" \
    "  {name: list, value: '[]'}, {name: my-doc, value: '{\"a\": [{\"b\": 1}, {\"b\": "   \
    "\"x\"}]}'}]}\n"

static const char *value_text(Arena *arena, const Json *source, const Json *scope) {
    Error error;
    const Expr *expr = expr_compile(arena, source, &error);
    const Json *value = NULL;
    if (!expr || !expr_evaluate(arena, expr, scope, &(size_t){0}, &value, &error))
        fail_msg("%s: %s", json_encode(arena, source), error.message);
    return text_from_span(arena, expr_value_text(arena, value));
}

static const char *evaluated_in(Arena *arena, const Json *source, const char *scope) {
    return value_text(arena, source, json_literal(arena, scope));
}

static const char *evaluated(const Converted *converted, const Json *source) {
    Json *scope = json_literal(converted->arena, "{'run': {'startedAt': '2026-03-01T04:05:06Z'}}");
    json_set(scope, "params", field_of(converted, "Workflow w", "params"));
    return value_text(converted->arena, source, scope);
}

static Converted with_variable(Arena *arena, const char *text) {
    return convert_spec(
        arena,
        text_format(arena,
                    PARAMS "templates:\n- name: main\n  container:\n"
                           "    image: i\n    env:\n    - name: X\n      value: |-\n        %s\n",
                    text));
}

static void expressions_give_what_they_give_in_argo(void **state) {
#define P "workflow.parameters"
    static const char *const CASES[][2] = {
        {"<{{" P ".num}}|{{ " P ".word }}|{{.Go}}>", "<7|heads|{{.Go}}>"},
        {"{{=asInt(" P ".num) * 2 + 1}}", "15"},
        {"{{=asInt(" P ".num) - (2 - 1)}}", "6"},
        {"{{=asInt(" P ".num) / 2}}", "3.5"},
        {"{{=sprig.div(" P ".num, 2)}}", "3"},
        {"{{=sprig.add(" P ".num, 1, '2')}}", "10"},
        {"{{=sprig.trimSuffix('.txt', sprig.trim(" P ".s)) + \"'s\"}}", "a/b's"},
        {"{{=" P ".s | trim() | upper()}}", "A/B.TXT"},
        {"{{=sprig.replace('a', 'o', " P ".word)}}", "heods"},
        {"{{=sprig.last(sprig.splitList('/', trim(" P ".s)))}}", "b.txt"},
        {"{{=sprig.regexFind('(e)a', " P ".word)}}", "ea"},
        {"{{=sprig.regexQuoteMeta(trim(" P ".s))}}", "a/b\\.txt"},
        {"{{=sprig.trunc(-2, " P ".word)}}", "ds"},
        {"{{=sprig.default('d', " P ".none)}}", "d"},
        {"{{=" P ".word[1:-1]}}", "ead"},
        {"{{=" P ".none == '' ? 'a' : " P ".num == '7' ? 'b' : 'c'}}", "a"},
        {"{{=!(" P ".word contains 'ea') || " P ".word not in ['x']}}", "true"},
        {"{{=jsonpath(" P "['my-doc'], '$.a[1].b')}}", "x"},
        {"{{=jsonpath(" P "['my-doc'], '$.a[*].b')}}", "[1,\"x\"]"},
        {"{{=toJson(jsonpath(" P "['my-doc'], '$.a[1].b'))}}", "\"x\""},
        {"{{=toJson(map(filter(1..asInt(" P ".num), {# > 5}), {# * 2}))}}", "[12,14]"},
        {"{{=let n = len(" P ".word); all([1, 5], # <= n)}}", "true"},
        {"{{=sprig.date('2006-01-02 15:04', workflow.creationTimestamp)}}", "2026-03-01 04:05"},
        {"{{=-asInt(" P ".num) % 3}} {{=asInt(" P ".num) % -3 == 0}}", "-1 false"},
        {"{{=floor(-asInt(" P ".num) / 2)}} {{=ceil(asInt(" P ".num) / 2)}}", "-4 4"},
        {"{{=concat(uniq(split('a,b,a', ',')), sprig.list(" P ".num, [1]))}}",
         "[\"a\",\"b\",\"7\",[1]]"},
        {"{{=sprig.without(sprig.compact(reverse(split(" P ".s, '/'))), ' a')}}", "[\"b.txt \"]"},
        {"{{=sprig.date('01-02 15', sprig.dateModify('-29h', workflow.creationTimestamp))}}",
         "02-27 23"},
        {"{{=date(workflow.creationTimestamp).UTC().Format('2006')}}", "2026"},
        {"{{=map(fromJSON(" P ".json), .name)[0:3]}}", "[\"s\",\"num\",\"word\"]"},
        {"{{workflow.creationTimestamp.Y}}{{workflow.creationTimestamp.m}}", "202603"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = with_variable(*state, CASES[i][0]);
        assert_string_equal(converted.findings, "");
        assert_string_equal(
            evaluated(&converted, field_of(&converted, "Workflow w", "steps.0.inputs.X")),
            CASES[i][1]);
    }
}

static void what_cannot_be_translated_is_refused(void **state) {
    static const char *const CASES[][2] = {
        {"{{=sprig.uuidv4()}}", "no function like this use of sprig.uuidv4"},
        {"{{=1 +}}", "ends too early"},
        {"{{=jsonpath(" P ".s, '$..a')}}", "has more than keys"},
        {"{{inputs.parameters.typo}}", "names nothing"},
        {"{{item}}", "names nothing"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = with_variable(*state, CASES[i][0]);
        assert_contains(converted.findings, "error: spec.templates[0].container.env[0]: ");
        assert_contains(converted.findings, CASES[i][1]);
        assert_true(converted.output.products.items[0]->has_failed);
    }
}

static void conditions_hold_when_they_do_in_argo(void **state) {
    static const char *const CASES[][2] = {
        {"{{" P ".word}} == heads", "true"},
        {"{{" P ".word}} != heads || {{" P ".flag}} == false", "false"},
        {"{{" P ".num}} < 10", "true"},
        {"'{{" P ".num}}' < '10'", "false"},
        {"{{" P ".num}} == 7.0 && {{" P ".num}} % 2 == 1", "true"},
        {"-{{" P ".num}} % 2 == 1", "false"},
        {"{{" P ".word}} != 0 && !({{" P ".word}} == 0)", "true"},
        {"{{" P ".flag}}", "true"},
        {"!{{" P ".flag}}", "false"},
        {"'{{" P ".none}}' == ''", "true"},
        {"{{" P ".list}} != \"\"", "false"},
        {"{{" P ".word}} =~ hea && '{{" P ".word}}' !~ '^e'", "true"},
        {"{{" P ".word}} in ('tails', 'heads')", "true"},
        {"{{=" P ".word == 'tails'}}", "false"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = convert_spec(
            *state,
            text_format(*state,
                        PARAMS "templates:\n- {name: pod, container: {image: i}}\n"
                               "- name: main\n  steps:\n  - - name: a\n      template: pod\n"
                               "      when: |-\n        %s\n",
                        CASES[i][0]));
        assert_string_equal(converted.findings, "");
        assert_string_equal(
            evaluated(&converted, field_of(&converted, "Workflow w", "steps.0.when")), CASES[i][1]);
    }
}

static void arguments_survive_the_kubelets_expansion(void **state) {
    static const char *const CASES[][2] = {
        {"echo '{{" P ".num}}' $HOME $(HOME) $$", "echo '$(ARG_NUM)' $HOME $(HOME) $$"},
        {"${{" P ".num}}", "$$$(ARG_NUM)"},
        {"$${{" P ".num}}", "$$$(ARG_NUM)"},
        {"$(({{" P ".num}} + $$)) $$", "$$(($(ARG_NUM) + $$$$)) $$"},
        {"$(date) $(cat {{" P ".num}})", "$(date) $$(cat $(ARG_NUM))"},
        {"{{pod.name}}", "$(ARG_POD_NAME)"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = convert_spec(
            *state, text_format(*state,
                                PARAMS "templates:\n- name: main\n  container:\n    image: i\n"
                                       "    args:\n    - |-\n      %s\n",
                                CASES[i][0]));
        assert_string_equal(json_string(field_of(&converted, "Workflow w", "steps.0.args.0")),
                            CASES[i][1]);
    }
}

static void scripts_run_as_they_did(void **state) {
    static const char *const CASES[][2] = {
        {"[bash, -x]", "{interpreter: [bash, -x, -c], paste: [ARG_NUM], script: 'f({{ARG_NUM}})'}"},
        {"[python]", "{paste: [ARG_NUM], script: \"#!/usr/bin/env python\\nf({{ARG_NUM}})\"}"},
        {"[/bin/node, -r]", "{paste: [ARG_NUM], script: \"#!/bin/node -r\\nf({{ARG_NUM}})\"}"},
        {"[psql, -f]", "{command: [psql, -f], args: [/pawl/inputs/script], inputFiles:"
                       " {script: {value: \"'f(' + params.num + ')'\", mode: 0755}}}"},
        {"[sh, -c]", "{command: [sh, -c], args: [/pawl/inputs/script], inputFiles:"
                     " {script: {value: \"'f(' + params.num + ')'\", mode: 0755}}}"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = convert_spec(
            *state, text_format(*state,
                                PARAMS "templates:\n- name: main\n  script: {image: i, command: %s,"
                                       " source: 'f({{" P ".num}})'}",
                                CASES[i][0]));
        Json *step = json_shallow_copy(*state, field_of(&converted, "Workflow w", "steps.0"));
        json_remove(step, "name");
        json_remove(step, "image");
        json_remove(step, "inputs");
        assert_yaml(*state, step, CASES[i][1]);
    }
}

static void a_param_without_a_default_is_text_whatever_it_looks_like(void **state) {
    Converted converted =
        convert_spec(*state, "arguments: {parameters: [{name: go}]}\n"
                             "templates:\n- {name: pod, container: {image: i}}\n"
                             "- {name: main, steps: [[{name: a, template: pod,"
                             " when: \"{{" P ".go}} == true && '{{" P ".size}}' == '3'\"}]]}");
    const Json *when = field_of(&converted, "Pipeline w", "template.steps.0.when");
    assert_string_equal(evaluated_in(*state, when, "{'params': {'go': true, 'size': 3}}"), "true");
}

static void a_key_that_an_item_lacks_is_no_text(void **state) {
    Converted converted = convert_spec(
        *state,
        PARAMS "templates:\n- name: main\n  steps: [[{name: a, withParam: '{{" P ".list}}',"
               " templateRef: {name: lib, template: t}, arguments: {parameters: ["
               "{name: bare, value: '{{item.k}}'}, {name: safe, value: '{{=item.k ?? 0}}'}]}}]]");
    const Json *with = field_of(&converted, "Workflow w", "steps.0.with");
    assert_string_equal(evaluated_in(*state, json_get(with, "bare"), "{'item': {'k': 1}}"), "1");
    assert_string_equal(evaluated_in(*state, json_get(with, "safe"), "{'item': {}}"), "0");
}

static void a_bare_tag_in_a_manifest_has_the_type_of_its_text(void **state) {
    static const char *const CASES[][3] = {
        {"rate", "0.5", "[0.5]"},   {"rate", "007", "[\"007\"]"}, {"rate", "-2", "[-2]"},
        {"name", "12", "[\"12\"]"}, {"args", "[1]", "[[1]]"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = convert_spec(
            *state, text_format(*state,
                                PARAMS "templates: [{name: main, resource: {action: create,"
                                       " manifest: '%s: {{" P ".s}}'}}]",
                                CASES[i][0]));
        const Json *computed = field_of(&converted, "Workflow w", "steps.0.object.computed");
        const char *in_list = text_format(*state, "[(%s)]", json_get_string(computed, CASES[i][0]));
        assert_string_equal(
            evaluated_in(*state, json_new_string(*state, in_list),
                         text_format(*state, "{'params': {'s': '%s'}}", CASES[i][1])),
            CASES[i][2]);
    }
}

static void gathered_values_are_nested_only_if_they_are_json(void **state) {
    Converted converted =
        convert_spec(*state, "templates:\n"
                             "- {name: pod, container: {image: i}, outputs: {parameters: [{name: "
                             "o, valueFrom: {path: /tmp/o}}]}}\n"
                             "- name: main\n  steps: [[{name: a, template: pod, withItems: [1]}]]\n"
                             "  outputs: {parameters: [{name: all, valueFrom: {parameter: "
                             "'{{steps.a.outputs.parameters.o}}'}}]}");
    const Json *all = field_of(&converted, "Workflow w", "outputs.all");
    assert_string_equal(
        evaluated_in(*state, all, "{'steps': {'a': {'outputs': {'o': ['[1]', '{}']}}}}"),
        "[[1],{}]");
    assert_string_equal(
        evaluated_in(*state, all, "{'steps': {'a': {'outputs': {'o': ['[ok] 1', '2']}}}}"),
        "[\"[ok] 1\",\"2\"]");
}

static void a_failed_items_value_is_not_gathered(void **state) {
    Converted converted =
        convert_spec(*state, "templates:\n"
                             "- {name: pod, container: {image: i}, outputs: {parameters: [{name: "
                             "o, valueFrom: {path: /tmp/o}}]}}\n"
                             "- name: main\n  steps: [[{name: a, template: pod, withItems: [1, 2],"
                             " continueOn: {failed: true}}]]\n"
                             "  outputs: {parameters: [{name: all, valueFrom: {parameter: "
                             "'{{steps.a.outputs.parameters.o}}'}}]}");
    assert_string_equal(evaluated_in(*state, field_of(&converted, "Workflow w", "outputs.all"),
                                     "{'steps': {'a': {'succeededOutputs': {'o': ['good', null]},"
                                     " 'partialOutputs': {'o': ['good', 'bad']}}}}"),
                        "[\"good\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(expressions_give_what_they_give_in_argo),
        ARENA_TEST(what_cannot_be_translated_is_refused),
        ARENA_TEST(conditions_hold_when_they_do_in_argo),
        ARENA_TEST(arguments_survive_the_kubelets_expansion),
        ARENA_TEST(scripts_run_as_they_did),
        ARENA_TEST(gathered_values_are_nested_only_if_they_are_json),
        ARENA_TEST(a_failed_items_value_is_not_gathered),
        ARENA_TEST(a_param_without_a_default_is_text_whatever_it_looks_like),
        ARENA_TEST(a_key_that_an_item_lacks_is_no_text),
        ARENA_TEST(a_bare_tag_in_a_manifest_has_the_type_of_its_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
