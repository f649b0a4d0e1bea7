#include "api/schema.h"

#include "support/unit.h"

static const char *check_step(Arena *arena, const char *fields) {
    Problems problems = {0};
    const Json *step = json_literal(arena, text_format(arena, "{'name': 'a', %s}", fields));
    bool is_valid = schema_check(arena, &schema_step, step, "step", &problems);
    assert_int_equal(is_valid, problems.count == 0);
    return problems_summary(arena, &problems);
}

static void valid_values_pass(void **state) {
    static const char *const CASES[] = {
        "'when': true, 'inputs': {'A': 1.5, 'B': 'params.b'}",
        "'timeout': '1h30m', 'retry': {'limit': 2.0, 'factor': 1.5, 'delay': '0s'}",
        "'resources': {'limits': {'cpu': 0.5, 'memory': '1Gi', 'inherited': null}}",
        "'pod': {'spec': {'anything': [{'goes': null}]}}",
        "'forEach': {'items': [1, null, {}], 'minSuccesses': '99.5%'}",
        "'forEach': {'items': [100000000000000000000, 6.0221407599999999e23, 9223372036854775807]}",
        "'queue': 'a.b-c', 'script': null",
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(check_step(*state, CASES[i]), "");
}

static void a_signals_value_is_left_to_its_gate(void **state) {
    const Json *signal =
        json_literal(*state, "{'approved': true, 'value': [12345678901234567000]}");
    assert_true(schema_check(*state, &schema_signal, signal, "signal", &(Problems){0}));
    assert_contains(schema_signal_fault(*state, json_get(signal, "value")),
                    "the signal's value[0]: a whole number past 64 bits");
    assert_null(schema_signal_fault(*state, json_literal(*state, "[1e20, 0.1]")));
}

static void each_fault_names_its_field_and_fix(void **state) {
    static const char *const CASES[][2] = {
        {"'scirpt': 'x'", "step.scirpt: unknown field; did you mean \"script\"?"},
        {"'retries': 1", "step.retries: unknown field; did you mean \"retry\"?"},
        {"'dependsOn': []", "step.dependsOn: unknown field; did you mean \"after\"?"},
        {"'forEach': {'items': [{'id': 12345678901234567000}]}",
         "step.forEach.items[0].id: a whole number past 64 bits cannot be kept exactly"},
        {"'inputs': {'A': -9223372036854776000}", "as -9223372036854776000; put it in quotes"},
        {"'tasks': []", "step.tasks: unknown field; remove it"},
        {"'limit': 1",
         "step.limit: unknown field; did you mean \"repeat.limit\" or \"retry.limit\"?"},
        {"'image': 1.1", "step.image: must be a string, not 1.1; put it in quotes"},
        {"'after': 'b'", "step.after: must be a list, not \"b\"; put it in [ ]"},
        {"'cache': true", "step.cache: must be a map or false, not true; to turn it on, write {}"},
        {"'after': [null]", "step.after[0]: must be a string, not null"},
        {"'service': 'yes'", "step.service: must be true or false, not \"yes\""},
        {"'afterSkip': 'run'", "must be Skip or Run, not \"run\"; did you mean \"Run\"?"},
        {"'outputs': {'a': 3}",
         "step.outputs.a: must be string, int, number, bool, list, object or"},
        {"'timeout': 30", "step.timeout: must be a duration such as 500ms"},
        {"'timeout': '30'", "step.timeout: must be a duration such as 500ms"},
        {"'retry': {'limit': -1}", "step.retry.limit: must be at least 0, not -1"},
        {"'retry': {'limit': 1.5}", "step.retry.limit: must be a whole number, not 1.5"},
        {"'retry': {'rules': [{}]}", "step.retry.rules[0].action: is required"},
        {"'forEach': {'parallelism': 10001}", "must be at most 10000, not 10001"},
        {"'forEach': {'minSuccesses': '101%'}", "minSuccesses: must be a count such as 10"},
        {"'forEach': {'minSuccesses': -1}", "minSuccesses: must be a count such as 10"},
        {"'interpreter': []", "step.interpreter: must not be empty"},
        {"'inputs': {'A': null}", "step.inputs.A: must be an expression, not null"},
        {"'when': [1]", "step.when: must be an expression, not a list; to mean that value"},
        {"'resources': {'limits': {'memory': '1GB'}}", "memory: must be a quantity"},
        {"'queue': 'a-.b'", "step.queue: must be lower-case letters"},
        {"'queue': 'a\\u001b[2J'", "not \"a\\x1b[2J\""},
        {"'pod': {'volumes': []}", "step.pod.volumes: unknown field"},
        {"'workflow': {'steps': [{'name': 'b', 'workflow': {'steps': [{'name': 'C'}]}}]}",
         "step.workflow.steps[0].workflow.steps[0].name: must be lower-case letters"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(check_step(*state, CASES[i][0]), CASES[i][1]);
}

static void the_summary_counts_what_it_leaves_out(void **state) {
    assert_contains(check_step(*state, "'q1': 1, 'q2': 1, 'q3': 1, 'q4': 1, 'q5': 1"),
                    "| and 2 more");
}

static void a_name_has_at_most_63_characters(void **state) {
    for (int length = 63; length <= 64; length++) {
        const Json *queue =
            json_literal(*state, text_format(*state,
                                             "{'apiVersion': 'pawl.dev/v1', 'kind': 'Queue',"
                                             " 'metadata': {'name': '%0*d'}}",
                                             length, 0));
        Problems problems = {0};
        schema_check(*state, schema_of_kind(KIND_QUEUE), queue, "", &problems);
        assert_string_equal(
            problems_summary(*state, &problems),
            length == 63 ? "" : "metadata.name: must have at most 63 characters, not 64");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(valid_values_pass),
        ARENA_TEST(a_signals_value_is_left_to_its_gate),
        ARENA_TEST(each_fault_names_its_field_and_fix),
        ARENA_TEST(the_summary_counts_what_it_leaves_out),
        ARENA_TEST(a_name_has_at_most_63_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
