#include "view/run_view.h"

#include "support/unit.h"
#include "view/remedies.h"

#define NOW time_parse("2025-01-01T00:00:14Z")
#define STORED "'state': 'v1;;1735689600000;;;;;;', "

// The pod "pending" exists, and so does "started", whose main has a log.
// So does the Store "keeping", which keeps logs.
static Presence find_pod(void *arena, Kind kind, const char *name, const Json **object) {
    if (kind == KIND_STORE && text_equal(name, "keeping")) {
        *object = json_literal(arena, "{'spec': {'logs': true}}");
        return PRESENCE_FOUND;
    }
    if (kind != KIND_POD || (!text_equal(name, "pending") && !text_equal(name, "started")))
        return PRESENCE_ABSENT;
    *object = json_literal(arena, text_equal(name, "pending")
                                      ? "{}"
                                      : "{'status': {'containerStatuses': [{'name': 'main',"
                                        " 'state': {'terminated': {'containerID': 'c'}}}]}}");
    return PRESENCE_FOUND;
}

static const RunView *view_of(Arena *arena, const char *controls, const char *status) {
    const char *text = text_format(
        arena,
        "{'apiVersion': 'pawl.dev/v1', 'kind': 'Workflow', 'metadata': {'name': 'run',"
        " 'creationTimestamp': '2025-01-01T00:00:00Z'}, 'spec': {%s 'steps': [{'name': 'a',"
        " 'image': 'i', 'script': 's', 'queue': 'q'}, {'name': 'ask', 'gate': {'message': "
        "'Go?'}}]},"
        " 'status': {%s}}",
        controls, status);
    return run_view(arena, run_tree_new(arena, json_literal(arena, text)),
                    &(Finder){find_pod, arena}, NOW);
}

static void advice_says_why_and_suggests_what_will_work(void **state) {
    static const struct {
        const char *controls, *status, *why, *commands;
    } CASES[] = {
        {"", "", "No operator has seen this run", ""},
        {"", STORED "'phase': 'Failed', 'reason': 'InvalidSpec', 'message': 'spec.x'",
         "InvalidSpec: spec.x", ""},
        {"",
         STORED "'phase': 'Failed', 'steps': {'a': {'phase': 'Failed', 'reason': 'OOMKilled',"
                " 'pod': 'started'}}",
         "a: OOMKilled", "pawl logs run a;pawl retry run;"},
        {"",
         STORED "'phase': 'Failed', 'steps': {'a': {'phase': 'Failed', 'reason': 'Error',"
                " 'exitCode': 1, 'pod': 'gone'}}",
         "a: Error", "pawl retry run;"},
        {"'store': 'keeping', 'keepPods': 'None',",
         STORED "'phase': 'Failed', 'steps': {'a': {'phase': 'Failed', 'reason': 'Error',"
                " 'exitCode': 1, 'pod': 'gone'}}",
         "a: Error", "pawl logs run a;pawl retry run;"},
        {"'store': 'keeping',",
         STORED "'phase': 'Failed', 'steps': {'a': {'phase': 'Failed', 'reason': 'StoreDenied',"
                " 'pod': 'gone'}}",
         "a: StoreDenied", "get stores.pawl.dev;pawl retry run;"},
        {"",
         STORED "'phase': 'Failed', 'workspace': {'claimName': 'gone'}, 'steps': {'ask':"
                " {'phase': 'Failed', 'reason': 'Rejected'}}",
         "ask: Rejected", ""},
        {"",
         STORED "'phase': 'Running', 'steps': {'a': {'phase': 'Pending', 'state': 'v1;p',"
                " 'reason': 'Unschedulable', 'pod': 'pending'}}",
         "a: Unschedulable", "describe pod pending;"},
        {"",
         STORED "'phase': 'Running', 'steps': {'a': {'phase': 'Pending', 'state': 'v1;p',"
                " 'reason': 'QuotaExceeded', 'pod': 'unmade'}}",
         "a: QuotaExceeded", "describe resourcequota;"},
        {"",
         STORED "'phase': 'Running', 'steps': {'a': {'phase': 'Waiting', 'state': 'v1;p',"
                " 'reason': 'Queued'}}",
         "a: Queued", "pawl get queue/q;"},
        {"", STORED "'phase': 'Running', 'steps': {'ask': {'phase': 'Waiting', 'state': 'v1;'}}",
         "ask waits for approval: Go?", "pawl approve run ask;"},
        {"'suspend': true, 'timeout': '1h',", STORED "'phase': 'Running'", "The run is suspended",
         "pawl resume run;"},
        {"'suspend': true, 'timeout': '6s',",
         STORED "'phase': 'HandlingFailure', 'reason': 'Timeout', 'conditions': [{'type':"
                " 'Succeeded', 'status': 'False', 'reason': 'Timeout'}]",
         "Timeout", ""},
        {"", STORED "'phase': 'Running', 'steps': {'ask': {'phase': 'Waiting', 'state': 'v2;'}}",
         "status.steps.ask.state was stored by a newer Pawl", ""},
        {"",
         STORED "'phase': 'Running', 'reason': 'StateUnreadable', 'message': 'so it says',"
                " 'steps': {'ask': {'phase': 'Waiting', 'state': 'v1;'}}",
         "StateUnreadable: so it says", ""},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Advice advice = view_of(*state, CASES[i].controls, CASES[i].status)->advice;
        assert_true(advice.count > 0);
        assert_contains(advice.items[0].why, CASES[i].why);
        Builder commands = {.arena = *state};
        for (size_t j = 0; j < advice.count; j++) {
            for (size_t k = 0; k < advice.items[j].commands.count; k++)
                builder_format(&commands, "%s;", advice.items[j].commands.items[k]);
        }
        assert_string_equal(builder_text(&commands), CASES[i].commands);
    }
}

static void a_remedy_fits_the_message(void **state) {
    static const struct {
        Cause cause;
        const char *remedy;
    } CASES[] = {
        {{"OutputMissing", "output a was not written to $PAWL_OUTPUT"}, "name=value"},
        {{"OutputMissing", "output a was not written to /pawl/outputs/a"}, "its path"},
        {{"OutputTooLarge", "output a (stdout) takes the outputs past 256 KiB"}, "Use an output"},
        {{"InputInvalid", "outputs.a.to: must give a key"}, "the field"},
        {{"ErrImagePull", "container pawl-helper: not found"}, "--helper-image"},
        {{"ErrImagePull", "not found"}, "name and tag"},
        {{"CreateContainerConfigError", "container pawl-helper: container has runAsNonRoot and"},
         "--helper-image"},
        {{"FileMissing"}, "--from"},
        {{"FileMissing"}, "upstream Pipeline"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(remedy_for(CASES[i].cause), CASES[i].remedy);
    assert_true(reason_recurs("InputInvalid"));
}

static void a_fan_out_has_its_rate_and_its_errors(void **state) {
    const RunView *run =
        view_of(*state, "",
                STORED "'phase': 'Running', 'progress': '0/2', 'steps': {'a': {'phase': 'Running',"
                       " 'startedAt': '2025-01-01T00:00:04Z', 'state': 'v1;p;40;;;r0-4',"
                       " 'items': {'total': 100, 'succeeded': 35, 'failed': 5},"
                       " 'errors': [{'indexes': '0-4', 'message': 'exit 3', 'pod': 'started'}]}}");
    const StepView *step = &run->graph.steps[0];
    assert_int_equal(run->summary.total_steps, 2);
    assert_int_equal(step->activity.phase.health, HEALTH_ACTIVE);
    assert_true(step->is_critical);
    assert_true(step->items->per_second == 4);
    assert_int_equal(step->items->left_ms, 16 * SECOND_MS);
    assert_string_equal(step->items->errors.items[0].indexes, "0-4");
    assert_string_equal(run->advice.items[0].commands.items[0], "pawl logs run a --failed");
    assert_string_equal(run->graph.steps[1].kind, "gate");
    assert_int_equal(run->graph.steps[1].phase, STEP_UNREACHED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(advice_says_why_and_suggests_what_will_work),
        ARENA_TEST(a_remedy_fits_the_message),
        ARENA_TEST(a_fan_out_has_its_rate_and_its_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
