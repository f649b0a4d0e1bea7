// Flags and params.
#include "cli/arguments.h"
#include "cli/params.h"
#include "support/unit.h"

static Cli parse(Arena *arena, const char *line) {
    Cli cli = {.arena = arena};
    TextList arguments = {0};
    Span word;
    for (Span rest = span_of(line); span_split(&rest, ' ', &word);)
        VECTOR_PUSH(arena, &arguments, text_from_span(arena, word));
    Flag unfinished;
    bool is_sound = arguments_parse(&cli, &arguments, &unfinished) && arguments_check(&cli);
    assert_int_equal(is_sound, cli.error.kind == ERROR_NONE);
    return cli;
}

static void flags_take_each_of_kubectls_forms(void **state) {
    static const char *const LINES[] = {
        "get a -n x -w",
        "-nx get --watch a",
        "get -wn=x a",
        "get -wn x -- a",
        "get a --namespace=x -w",
        "get -n y --namespace x --watch=true a",
        "get -w=false -w=true -n=x a",
        "-n x get -w -- a",
    };
    for (size_t i = 0; i < COUNT_OF(LINES); i++) {
        Cli cli = parse(*state, LINES[i]);
        assert_string_equal(cli_flag(&cli, FLAG_NAMESPACE), "x");
        assert_string_equal(cli_word(&cli, 0), "a");
        assert_true(cli_switch(&cli, FLAG_WATCH));
    }
}

static void a_letter_means_what_its_command_says(void **state) {
    Cli logs = parse(*state, "logs -f a");
    assert_true(cli_switch(&logs, FLAG_FOLLOW));
    Cli unfollowed = parse(*state, "logs -f=false a --tail -1 -c =x");
    assert_false(cli_switch(&unfollowed, FLAG_FOLLOW));
    assert_string_equal(cli_flag(&unfollowed, FLAG_TAIL), "-1");
    assert_string_equal(cli_flag(&unfollowed, FLAG_CONTAINER), "=x");
    Cli lint = parse(*state, "lint -f a -f -");
    assert_int_equal(lint.flags[FLAG_FILENAME].count, 2);
    assert_string_equal(cli_flag(&lint, FLAG_FILENAME), "-");
}

static void wrong_arguments_are_explained(void **state) {
    static const char *const CASES[][2] = {
        {"aprove a", "unknown command \"aprove\"; did you mean \"approve\"?"},
        {"get a --wacth", "unknown flag --wacth; did you mean \"--watch\"?"},
        {"get a -x", "unknown flag -x; see kubectl pawl get --help"},
        {"get a --name x", "unknown flag --name"},
        {"get a -w -=false", "unknown flag -="},
        {"-w get a", "unknown flag -w; see kubectl pawl --help"},
        {"get a -w=", "--watch takes true|false"},
        {"get a -n", "--namespace needs a value"},
        {"get a -o dot", "--output takes json|yaml|name, not \"dot\""},
        {"graph a -o json", "--output takes mermaid|dot"},
        {"get a --watch=maybe", "--watch takes true|false"},
        {"logs", "usage: kubectl pawl logs NAME [STEP]"},
        {"logs a b c", "unexpected \"c\""},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Cli cli = parse(*state, CASES[i][0]);
        assert_contains(cli.error.message, CASES[i][1]);
    }
}

#define DEFINITION                                                                 \
    "{'params': {'text': '', 'size': 1, 'flag': false, 'list': [], 'object': {}}," \
    " 'requiredParams': ['open']}"

static void a_param_takes_the_type_of_its_default(void **state) {
    static const char *const CASES[][2] = {
        {"text=007", "{'text': '007'}"},
        {"text=a=b, $(c)", "{'text': 'a=b, $(c)'}"},
        {"text=", "{'text': ''}"},
        {"size=010", "{'size': 10}"},
        {"size=-1.5e1", "{'size': -15}"},
        {"size=6.02e23", "{'size': 6.02e23}"},
        {"text=12345678901234567890", "{'text': '12345678901234567890'}"},
        {"list=[a, 1.0, 1e-4]", "{'list': ['a', 1, 0.0001]}"},
        {"flag=true", "{'flag': true}"},
        {"list=[0.50, 1.0]", "{'list': [0.5, 1]}"},
        {"list=[se, 'no']", "{'list': ['se', 'no']}"},
        {"list=[a, 2]", "{'list': ['a', 2]}"},
        {"object={\"a\": null}", "{'object': {'a': null}}"},
        {"open=3", "{'open': 3}"},
        {"open=0.25", "{'open': 0.25}"},
        {"open=[1]", "{'open': [1]}"},
        {"open=1.10", "{'open': '1.10'}"},
        {"open=12e34", "{'open': '12e34'}"},
        {"open=123456789012345678901", "{'open': '123456789012345678901'}"},
        {"open=2025-01-31", "{'open': '2025-01-31'}"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Json *params = json_new_object(*state);
        Error error;
        assert_true(
            param_assign(*state, json_literal(*state, DEFINITION), CASES[i][0], params, &error));
        assert_json(*state, params, CASES[i][1]);
    }
}

static void a_wrong_param_is_refused(void **state) {
    static const char *const CASES[][2] = {
        {"size", "-p takes NAME=VALUE"},
        {"text=\xff", "in UTF-8"},
        {"sise=1", "no param is named \"sise\"; did you mean \"size\"?"},
        {"year=1", "\"year\"; the params are text, size, flag, list, object, open"},
        {"size=1,5", "param size takes a number, not \"1,5\""},
        {"size=12345678901234567890", "\"12345678901234567890\" cannot be kept exactly"},
        {"size=1e-400", "cannot be kept exactly"},
        {"list=[1, 12345678901234567890]", "cannot be kept exactly"},
        {"list=[a, 12345678901234567890]", "cannot be kept exactly"},
        {"open={\"id\": 12345678901234567890}", "cannot be kept exactly"},
        {"size=NaN", "param size takes a number"},
        {"flag=1", "param flag takes true or false"},
        {"list=a,b", "param list takes a list such as [1, 2]"},
        {"list=[se, no]", "param list: YAML reads no as false; if it is text, put it in quotes"},
        {"list=[v1, 1.10]", "param list: YAML reads 1.10 as 1.1"},
        {"object={n: 1}", "param object: YAML reads the key n as false"},
        {"object=[", "param object takes an object"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error;
        assert_false(param_assign(*state, json_literal(*state, DEFINITION), CASES[i][0],
                                  json_new_object(*state), &error));
        assert_contains(error.message, CASES[i][1]);
    }
}

static void a_definition_without_params_says_where_to_declare_one(void **state) {
    Error error;
    assert_false(
        param_assign(*state, json_new_object(*state), "year=1", json_new_object(*state), &error));
    assert_contains(error.message, "no param is named \"year\"; there are none");
    assert_contains(error.message, "a Pipeline's spec.template.params");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(flags_take_each_of_kubectls_forms),
        ARENA_TEST(a_letter_means_what_its_command_says),
        ARENA_TEST(wrong_arguments_are_explained),
        ARENA_TEST(a_param_takes_the_type_of_its_default),
        ARENA_TEST(a_wrong_param_is_refused),
        ARENA_TEST(a_definition_without_params_says_where_to_declare_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
