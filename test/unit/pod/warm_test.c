#include "pod/warm.h"

#include "pod/retry.h"
#include "support/unit.h"

static PodRecipe recipe_for(Arena *arena, const char *fields) {
    PodHelper *helper = ARENA_NEW(arena, PodHelper);
    helper->image = "helper";
    PodRecipe recipe = {json_new_object(arena), json_literal(arena, fields), "Never",
                        .helper = helper};
    VECTOR_PUSH(arena, &recipe.variables, (PodInput){"IN", json_new_string(arena, fields)});
    return recipe;
}

static const char *key_of_recipe(Arena *arena, const PodRecipe *recipe) {
    const char *reason = NULL;
    Error error;
    const Json *pod = warm_pod_build(arena, recipe, &reason, &error);
    assert_non_null(pod);
    return warm_pod_key(arena, pod);
}

static const char *key_of(Arena *arena, const char *fields) {
    PodRecipe recipe = recipe_for(arena, fields);
    return key_of_recipe(arena, &recipe);
}

static void only_the_settings_of_the_pod_keep_steps_apart(void **state) {
    const char *plain = key_of(*state, "{'image': 'i', 'script': 'a'}");
    assert_string_equal(plain, key_of(*state, "{'image': 'i', 'script': '#!/bin/awk -f\\nb'}"));
    assert_string_equal(plain, key_of(*state, "{'image': 'i', 'command': ['c'], 'args': ['d'],"
                                              " 'env': [{'name': 'E', 'value': '$(IN)'}]}"));
    const char *others[] = {
        "{'image': 'j'}",
        "{'image': 'i', 'workingDir': '/w'}",
        "{'image': 'i', 'resources': {'limits': {'cpu': 1}}}",
        "{'image': 'i', 'env': [{'name': 'E', 'valueFrom': {'secretKeyRef': {}}}]}",
        "{'image': 'i', 'pod': {'metadata': {'labels': {'team': 'a'}}}}",
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_string_not_equal(plain, key_of(*state, others[i]));
}

// The step reads from a Store, and with a `home` writes there too.
static const char *key_with_store(Arena *arena, const char *fields, const char *home) {
    PodRecipe recipe = recipe_for(arena, fields);
    Job *job = &((PodHelper *)recipe.helper)->job;
    job->home = home;
    VECTOR_PUSH(arena, &job->places,
                (JobPlace){"default", {json_literal(arena, "{'claimName': 'c'}"), "root/"}});
    return key_of_recipe(arena, &recipe);
}

static void a_reader_of_files_shares_a_pod_with_their_writer(void **state) {
    const char *plain = "{'script': 'a'}";
    assert_string_equal(key_with_store(*state, plain, NULL),
                        key_with_store(*state, plain, "default"));
    // The reader's pod could not write there.
    const char *read_only = "{'script': 'a', 'pod': {'spec': {'volumes': [{'name': 'v',"
                            " 'persistentVolumeClaim': {'claimName': 'c', 'readOnly': true}}]}}}";
    assert_string_not_equal(key_with_store(*state, read_only, NULL),
                            key_with_store(*state, read_only, "default"));
}

static void an_input_that_a_mount_names_is_a_setting_of_the_pod(void **state) {
    const char *form = "{'script': '%s', 'env': [{'name': 'E', 'value': '$(IN)'}],"
                       " 'pod': {'spec': {'containers': [{'name': 'main', 'volumeMounts':"
                       " [{'name': 'v', 'mountPath': '/v', 'subPathExpr': '$(E)'}]}]}}}";
    assert_string_not_equal(key_of(*state, text_format(*state, form, "a")),
                            key_of(*state, text_format(*state, form, "b")));
}

static void a_claim_is_never_emptied(void **state) {
    const char *form = "{'script': 'a', 'pod': {'spec': {"
                       " 'volumes': [{'name': 'v', 'persistentVolumeClaim': {'claimName': 'c'}}],"
                       " 'containers': [{'name': 'main',"
                       " 'volumeMounts': [{'name': 'v', 'mountPath': '%s'}]}]}}}";
    const char *reason = NULL;
    Error error;
    PodRecipe recipe = recipe_for(*state, text_format(*state, form, "/pawl/outputs"));
    assert_null(warm_pod_build(*state, &recipe, &reason, &error));
    assert_contains(error.message, "empties /pawl/outputs");

    recipe = recipe_for(*state, text_format(*state, form, "/data"));
    recipe.workspace_claim = "w";
    Job *job = &((PodHelper *)recipe.helper)->job;
    const char *paths[] = {"/data/a", "/workspace/a", "/pawl/outputs/a", "/tmp/a", NULL};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        VECTOR_PUSH(*state, &job->outputs, (JobOutput){"a", paths[i]});
    WarmAttempt attempt;
    assert_true(warm_attempt_build(*state, &recipe, &attempt, &reason, &error));
    assert_int_equal(attempt.transient_paths.count, 1);
    assert_string_equal(attempt.transient_paths.items[0], "/tmp/a");
}

static void the_deepest_mount_decides_whether_an_output_is_removed(void **state) {
    PodRecipe recipe = recipe_for(
        *state, "{'script': 'a', 'pod': {'spec': {'volumes': [{'name': 'scratch', 'emptyDir': {}}],"
                " 'containers': [{'name': 'main', 'volumeMounts': ["
                " {'name': 'scratch', 'mountPath': '/data/tmp'},"
                " {'name': 'pawl-workspace', 'mountPath': '/data'}]}]}}}");
    recipe.workspace_claim = "w";
    const char *paths[] = {"/data/tmp/a", "/workspace/a", "/data/a"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        VECTOR_PUSH(*state, &((PodHelper *)recipe.helper)->job.outputs, (JobOutput){"a", paths[i]});
    WarmAttempt attempt;
    assert_true(warm_attempt_build(*state, &recipe, &attempt, &(const char *){NULL}, &(Error){0}));
    assert_int_equal(attempt.transient_paths.count, 2);
    assert_string_equal(attempt.transient_paths.items[0], paths[0]);
    assert_string_equal(attempt.transient_paths.items[1], paths[1]);
}

static void a_label_that_a_warm_pod_lacks_is_not_read_as_empty(void **state) {
    const char *form = "{'script': 'a', 'env': [{'name': 'E', 'valueFrom': {'fieldRef':"
                       " {'fieldPath': 'metadata.labels[\\u0027pawl.dev/%s\\u0027]'}}}]}";
    const char *reason = NULL;
    Error error;
    PodRecipe recipe = recipe_for(*state, text_format(*state, form, "index"));
    assert_null(warm_pod_build(*state, &recipe, &reason, &error));
    assert_contains(error.message, "a fieldRef reads pawl.dev/index");
    recipe = recipe_for(*state, text_format(*state, form, "workflow"));
    assert_non_null(warm_pod_build(*state, &recipe, &reason, &error));
}

static void rules_see_more_of_a_failure_than_its_message_holds(void **state) {
    WarmResult result = {1, WARM_EXITED, 1,
                         .log_tail = text_format(*state, "connection reset %01000d", 0),
                         .report = {REPORT_DONE, .has_run = true}};
    Verdict verdict = warm_verdict(*state, &result, &(Timeouts){0});
    assert_in_range(strlen(verdict.message), 400, 420);
    Retry retry = {0};
    VECTOR_PUSH(*state, &retry.rules,
                (RetryRule){.message_contains = "connection reset", .action = RETRY_DISRUPTION});
    assert_int_equal(retry_charge(&retry, &verdict), VERDICT_DISRUPTED);
}

static void only_a_clean_exit_is_a_success(void **state) {
    const struct {
        WarmOutcome outcome;
        int exit_code;
        const char *reported;
        VerdictKind kind;
        const char *reason;
    } cases[] = {
        {WARM_EXITED, 0, NULL, VERDICT_SUCCEEDED, ""},
        {WARM_EXITED, 3, "OutputInvalid", VERDICT_FAILED, "Error"},
        {WARM_EXITED, 0, "OutputInvalid", VERDICT_FAILED, "OutputInvalid"},
        {WARM_EXITED, 0, REASON_STORE_UNAVAILABLE, VERDICT_DISRUPTED, REASON_STORE_UNAVAILABLE},
        {WARM_EXITED, -1, "FileMissing", VERDICT_FAILED, "FileMissing"},
        {WARM_EXITED, -1, NULL, VERDICT_DISRUPTED, REASON_HELPER_LOST},
        {WARM_OOM_KILLED, 0, NULL, VERDICT_FAILED, "OOMKilled"},
        {WARM_TIMED_OUT, 0, NULL, VERDICT_FAILED, "Timeout"},
        {WARM_STOPPED, 0, NULL, VERDICT_DISRUPTED, "PodLost"},
        {WARM_INTERRUPTED, 0, NULL, VERDICT_DISRUPTED, "PodLost"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        WarmResult result = {
            1, cases[i].outcome, cases[i].exit_code,
            .report = {REPORT_DONE, cases[i].reported, .has_run = cases[i].exit_code >= 0}};
        Verdict verdict = warm_verdict(*state, &result, &(Timeouts){0});
        assert_int_equal(verdict.kind, cases[i].kind);
        assert_string_equal(text_or(verdict.reason, ""), cases[i].reason);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(only_the_settings_of_the_pod_keep_steps_apart),
        ARENA_TEST(a_reader_of_files_shares_a_pod_with_their_writer),
        ARENA_TEST(an_input_that_a_mount_names_is_a_setting_of_the_pod),
        ARENA_TEST(a_claim_is_never_emptied),
        ARENA_TEST(the_deepest_mount_decides_whether_an_output_is_removed),
        ARENA_TEST(a_label_that_a_warm_pod_lacks_is_not_read_as_empty),
        ARENA_TEST(rules_see_more_of_a_failure_than_its_message_holds),
        ARENA_TEST(only_a_clean_exit_is_a_success),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
