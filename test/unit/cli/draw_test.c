#include "cli/draw.h"

#include "cli/diagram.h"
#include "support/unit.h"

static const char DIAMOND[] =
    "{'name': 'split'}, {'name': 'left', 'after': ['split']}, {'name': 'more', 'after': ['left']},"
    "{'name': 'right', 'after': ['split'], 'forEach': {'count': 100}},"
    "{'name': 'join', 'after': ['more', 'right']}";

static const char DIAMOND_STATUS[] =
    "'phase': 'Running', 'progress': '3/5', 'startedAt': '2025-01-01T00:00:00Z', 'steps': {"
    "'split': {'phase': 'Succeeded', 'outputs': {'n': 1}, 'startedAt': '2025-01-01T00:00:00Z',"
    " 'finishedAt': '2025-01-01T00:00:04Z'},"
    "'left': {'phase': 'Succeeded', 'attempts': 2, 'startedAt': '2025-01-01T00:00:04Z',"
    " 'finishedAt': '2025-01-01T00:00:08Z'},"
    "'more': {'phase': 'Succeeded', 'startedAt': '2025-01-01T00:00:08Z',"
    " 'finishedAt': '2025-01-01T00:00:10Z'},"
    "'right': {'phase': 'Running', 'startedAt': '2025-01-01T00:00:04Z',"
    "  'state': 'v1;p;40;;;r0-4', 'items': {'total': 100, 'succeeded': 35, 'failed': 5}}}";

static RunTree *run_of(Arena *arena, const char *steps, const char *status) {
    return run_tree_new(
        arena,
        json_literal(arena,
                     text_format(arena,
                                 "{'apiVersion': 'pawl.dev/v1', 'kind': 'Workflow',"
                                 " 'metadata': {'name': 'run', 'creationTimestamp':"
                                 " '2025-01-01T00:00:00Z', 'labels': {'pawl.dev/step': 'sub'}},"
                                 " 'spec': {'defaults': {'image': 'i', 'script': 's'},"
                                 " 'steps': [%s]}, 'status': {%s%s}}",
                                 steps, *status ? "'state': 'v1;;1735689600000;;;;;;', " : "",
                                 status)));
}

static Presence find_nothing(void *context, Kind kind, const char *name, const Json **object) {
    (void)context, (void)kind, (void)name, (void)object;
    return PRESENCE_UNKNOWN;
}

static const char *draw(Arena *arena, const RunTree *run, Terminal terminal, size_t max_lines) {
    Canvas canvas = {.arena = arena, .terminal = terminal};
    WallTime now = time_parse("2025-01-01T00:00:14Z");
    draw_run(&(Drawing){&canvas, now, " -n team", max_lines},
             run_view(arena, run, &(Finder){find_nothing}, now));
    if (max_lines)
        assert_in_range(canvas.lines, 1, max_lines);
    return builder_text(&canvas.text);
}

static void a_run_is_drawn_as_a_tree_with_a_timeline(void **state) {
    assert_string_equal(
        draw(*state, run_of(*state, DIAMOND, DIAMOND_STATUS), (Terminal){.columns = 80}, 0),
        "workflow/run  Running  3/5 steps  14s\n"
        "\n"
        "STEP        PHASE      TIME    TIMELINE\n"
        "+ split     Succeeded  4s      ====            n=1\n"
        "|- + left   Succeeded  4s          ----        attempt 2\n"
        "|  + more   Succeeded  2s              --\n"
        "`- * right  Running    10s         ==========\n"
        "     #######x............ 40/100, 5 failed, 16s left, 4.0/s\n"
        ". join                                         after more, right\n"
        "\n"
        "Critical  split > right\n");
}

static void a_cached_step_shows_its_outputs(void **state) {
    const RunTree *run =
        run_of(*state, "{'name': 'fit'}",
               "'phase': 'Succeeded', 'steps': {'fit': {'phase': 'Succeeded', 'reason': 'Cached',"
               " 'message': 'from CachedResult v1-0123', 'outputs': {'score': 0.5}}}");
    assert_contains(draw(*state, run, (Terminal){.columns = 80}, 0), " cached, score=0.5\n");
}

// Pod 1 holds item 3, and pod 2 the items 2 and then 1. Each got them at that second of the run.
static const char *draw_warm_items(Arena *arena, const char *for_each, int first, int second) {
    const char *status =
        text_format(arena,
                    "'phase': 'Running', 'warmPods': 'v1;2;1,k,1,7,2,17356896%02d000,0 "
                    "2,k,1,8,3,17356896%02d000,0',"
                    " 'steps': {'a': {'phase': 'Running', 'startedAt': '2025-01-01T00:00:00Z',"
                    " 'state': 'v1;p;16;;;;1,w2.3,1 2,w2.2,1 3,w1.2,1', 'items': {'total': 16, "
                    "'succeeded': 13, 'failed': 0}}}",
                    first, second);
    const char *step = text_format(arena, "{'name': 'a', 'warm': true, 'forEach': %s}", for_each);
    return draw(arena, run_of(arena, step, status), (Terminal){.columns = 80}, 0);
}

static void the_warm_item_that_has_run_longest_is_named(void **state) {
    const char *count = "{'count': 16}";
    const char *names = "{'itemsFrom': '[string(i * 10) for i in range(16)]'}";
    const char *matrix = "{'matrix': {'a': 'range(4)', 'b': 'range(4)'}}";
    assert_contains(draw_warm_items(*state, count, 2, 4),
                    "13/16, 0.9/s\n  item 3 has run for 12s\n");
    assert_contains(draw_warm_items(*state, names, 4, 2), "\n  item 2 has run for 12s: \"20\"\n");
    assert_contains(draw_warm_items(*state, matrix, 9, 13), "\n  item 3 has run for 5s: a=0,b=3\n");
    const char *quick = draw_warm_items(*state, count, 10, 13);
    assert_contains(quick, "13/16, 4s left, 0.9/s\n");
    assert_false(text_contains(quick, "has run for"));
}

static const char HOSTILE[] =
    "\\u001b]0;title\\u0007 \\u009b2J \\r\\n \\u202e \\u007f"
    " \\u6f22\\u5b57\\u6f22\\u5b57\\u6f22\\u5b57 and a long tail of words";

static void no_text_acts_on_the_terminal_or_passes_its_edge(void **state) {
    const RunTree *run = run_of(
        *state, DIAMOND,
        text_format(*state,
                    "'phase': 'Failed', 'outputs': {'%s': 1}, 'steps': {'more': {'phase': 'Failed',"
                    " 'reason': '%s', 'message': '%s', 'exitCode': 1, 'items': {'total': 1e18}},"
                    " 'left': {'phase': '%s'}}",
                    HOSTILE, HOSTILE, HOSTILE, HOSTILE));
    for (size_t columns = 1; columns <= 120; columns++) {
        const char *text =
            draw(*state, run, (Terminal){.has_unicode = true, .columns = columns}, 0);
        Span line;
        for (Span rest = span_of(text); span_split(&rest, '\n', &line);)
            assert_in_range(display_width(text_from_span(*state, line)), 0, columns);
        static const char *const CONTROLS[] = {"\x1b", "\a",       "\r",
                                               "\x7f", "\xc2\x9b", "\xe2\x80\xae"};
        for (size_t i = 0; i < COUNT_OF(CONTROLS); i++)
            assert_false(text_contains(text, CONTROLS[i]));
    }
    assert_int_equal(display_width("\xe6\xbc\xa2\xe5\xad\x97"), 4);
    Span log = terminal_defuse(*state, span_of("\x1b[1;31mred\x1b[0m\t\x1b[2J\xff"));
    assert_true(span_is(log, "red\t?[2J?"));
}

static void a_tall_run_keeps_its_active_steps_in_view(void **state) {
    Builder steps = {.arena = *state};
    builder_add(&steps, "{'name': 's0'}");
    for (int i = 1; i < 2500; i++)
        builder_format(&steps, ",{'name': 's%d', 'after': ['s%d']}", i, i - 1);
    const RunTree *run =
        run_of(*state, builder_text(&steps),
               "'phase': 'Running', 'steps': {'s2000': {'phase': 'Running', 'state': 'v1;p'}}");
    const char *text = draw(*state, run, (Terminal){.columns = 80}, 10);
    assert_contains(text, "\n. s1999\n* s2000  Running\n. s2001\n");
    assert_contains(text, "and 2495 more");
}

static void a_child_run_is_drawn_inside_its_step(void **state) {
    RunTree *run =
        run_of(*state, "{'name': 'sub', 'workflow': {'pipeline': 'p'}}",
               "'phase': 'Failed', 'steps': {'sub': {'phase': 'Failed', 'reason': 'Error'}}");
    VECTOR_PUSH(
        *state, &run->children,
        run_of(*state, "{'name': 'inner'}",
               "'phase': 'Failed', 'steps': {'inner': {'phase': 'Failed', 'reason': 'Timeout'}}"));
    const char *text = draw(*state, run, (Terminal){.columns = 38}, 0);
    assert_contains(text, "\n  x inner          Timeout\n");
    assert_contains(text, "Why       sub/inner: Timeout\n");
    assert_contains(text, "Try       kubectl pawl retry run -n \\\n          team\n");
}

static void a_pipeline_shows_the_concurrency_that_it_sets(void **state) {
    static const char *const CASES[][2] = {
        {"", ""},
        {"'concurrency': {'limit': 3}", "Limit     3 runs at once, policy Wait\n"},
        {"'concurrency': {'key': 'params.ref', 'policy': 'Replace'}",
         "Limit     1 run at once for each params.ref, policy Replace\n"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const Json *pipeline = json_literal(
            *state, text_format(*state,
                                "{'apiVersion': 'pawl.dev/v1', 'kind': 'Pipeline',"
                                " 'metadata': {'name': 'ci'}, 'spec': {%s},"
                                " 'status': {'phase': 'Ready', 'observedGeneration': 1}}",
                                CASES[i][0]));
        Canvas canvas = {.arena = *state};
        PipelineView view = pipeline_view(*state, pipeline, NULL, (WallTime){0});
        draw_pipeline(&(Drawing){.canvas = &canvas, .flags = ""}, &view);
        assert_string_equal(builder_text(&canvas.text),
                            text_format(*state, "pipeline/ci  Ready  0 active\n%s", CASES[i][1]));
    }
}

static void an_environment_shows_roles_hooks_and_runs(void **state) {
    const Json *environment = json_literal(
        *state,
        "{'apiVersion': 'pawl.dev/v1', 'kind': 'Environment', 'metadata': {'name': 'rig'},"
        " 'spec': {'state': 'Running', 'roles': [{'name': 'sink', 'replicas': 2}]},"
        " 'status': {'phase': 'Error', 'observedGeneration': 1, 'message': 'sink-1 refused',"
        "  'roles': [{'name': 'sink', 'ready': 1, 'failures': 3, 'lastFailure': 'exit 1'}],"
        "  'hookRuns': [{'hook': 'save', 'workflow': 'rig-save'}],"
        "  'runs': [{'number': 7, 'reason': 'Stopped'}]}}");
    Canvas canvas = {.arena = *state};
    EnvironmentView view = environment_view(*state, environment, (WallTime){0});
    draw_environment(&(Drawing){.canvas = &canvas, .flags = ""}, &view);
    assert_string_equal(builder_text(&canvas.text),
                        "environment/rig  Error  desired: Running\n"
                        "Why       sink-1 refused\n"
                        "Try       Mend the cause, then change spec.restart.\n"
                        "\n"
                        "ROLE  READY  CRITICAL  FAILURES\n"
                        "sink  1/2    yes       3, last: exit 1\n"
                        "\n"
                        "HOOK  PHASE    WORKFLOW\n"
                        "save  Running  rig-save\n"
                        "\n"
                        "RUN  TIME  AGE  ENDED\n"
                        "7               Stopped\n");
}

static const char *failed_runs_of(Arena *arena, const char *const *phases, size_t count) {
    Json *runs = json_new_list(arena);
    for (size_t i = 0; i < count; i++)
        json_append(runs, json_literal(
                              arena, text_format(arena,
                                                 "{'metadata': {'name': 'day-%zu',"
                                                 " 'creationTimestamp': '2025-01-01T00:00:%02zuZ'},"
                                                 " 'status': {'phase': '%s', 'message': 'why'}}",
                                                 i, i, phases[i])));
    Canvas canvas = {.arena = arena};
    RunSummaries summaries = run_summaries(arena, runs, (WallTime){0});
    draw_failed_runs(&(Drawing){.canvas = &canvas, .flags = " -n team"}, &summaries);
    return builder_text(&canvas.text);
}

static void only_failed_runs_are_named_oldest_first(void **state) {
    const char *phases[12] = {"Succeeded", "Running", "Failed", "Aborted"};
    assert_string_equal(failed_runs_of(*state, phases, 2), "");
    assert_string_equal(failed_runs_of(*state, phases, 4),
                        "\n"
                        "Failed    day-2\n"
                        "          why\n"
                        "Aborted   day-3\n"
                        "          why\n"
                        "Try       kubectl pawl get day-2 -n team\n");
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        phases[i] = "Failed";
    assert_true(text_contains(failed_runs_of(*state, phases, COUNT_OF(phases)),
                              "day-9\n          why\n          and 2 more\n"));
}

static void diagrams_hold_every_step_and_edge(void **state) {
    const RunTree *run =
        run_of(*state, "{'name': 'end', 'gate': {}}, {'name': 'b', 'after': ['end']}",
               "'steps': {'end': {'phase': 'Failed'}}");
    GraphView live = graph_view(*state, run->definition, run, (WallTime){0});
    GraphView written = graph_view(*state, run->definition, NULL, (WallTime){0});
    assert_string_equal(diagram_draw(*state, DIAGRAM_MERMAID, &live),
                        "flowchart TD\n"
                        "  s0{{\"end<br>gate, Failed\"}}\n"
                        "  style s0 fill:#ffc9c9,color:#000\n"
                        "  s1[\"b\"]\n"
                        "  s0 --> s1\n");
    assert_string_equal(diagram_draw(*state, DIAGRAM_DOT, &written),
                        "digraph {\n"
                        "  s0 [label=\"end\\ngate\", shape=hexagon];\n"
                        "  s1 [label=\"b\", shape=box];\n"
                        "  s0 -> s1;\n"
                        "}\n");
}

int main(void) {
    terminal_probe();
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_run_is_drawn_as_a_tree_with_a_timeline),
        ARENA_TEST(a_cached_step_shows_its_outputs),
        ARENA_TEST(the_warm_item_that_has_run_longest_is_named),
        ARENA_TEST(no_text_acts_on_the_terminal_or_passes_its_edge),
        ARENA_TEST(a_tall_run_keeps_its_active_steps_in_view),
        ARENA_TEST(a_child_run_is_drawn_inside_its_step),
        ARENA_TEST(a_pipeline_shows_the_concurrency_that_it_sets),
        ARENA_TEST(an_environment_shows_roles_hooks_and_runs),
        ARENA_TEST(only_failed_runs_are_named_oldest_first),
        ARENA_TEST(diagrams_hold_every_step_and_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
