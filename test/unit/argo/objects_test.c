#include "converted.h"

static Converted with_main(Arena *arena, const char *fields) {
    return convert_spec(arena, text_format(arena,
                                           "arguments: {parameters: [{name: p, value: '3'}]}\n"
                                           "templates: [{name: main, %s}]",
                                           fields));
}

static void a_library_stays_shared_and_gets_what_it_reads_of_its_caller(void **state) {
    Converted converted = convert_text(
        *state,
        HEAD("ClusterWorkflowTemplate",
             "lib") " templates:\n"
                    " - name: say\n"
                    "   inputs: {parameters: [{name: text}, {name: mark, default: '!'}]}\n"
                    "   container:\n"
                    "     image: i\n"
                    "     command: [echo, '{{workflow.parameters.day}} "
                    "{{inputs.parameters.text}}']\n"
                    "     volumeMounts: [{name: data, mountPath: /data}, {name: keys, mountPath: "
                    "/keys}]\n" HEAD(
                        "Workflow",
                        "w") " entrypoint: main\n"
                             " arguments: {parameters: [{name: day, value: 1}]}\n"
                             " volumes: [{name: keys, secret: {secretName: k}}, {name: unused, "
                             "emptyDir: {}}]\n"
                             " volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: "
                             "{requests: {storage: 1Gi}}}}]\n"
                             " templates:\n"
                             " - name: main\n"
                             "   steps: [[{name: a, templateRef: {name: lib, template: say, "
                             "clusterScope: true},\n"
                             "             arguments: {parameters: [{name: text, value: hi}]}}]]\n"
                             "   outputs: {parameters: [{name: said, valueFrom: {parameter: "
                             "'{{steps.a.outputs.result}}'}}]}\n");
    assert_string_equal(converted.findings,
                        "warning: spec.volumeClaimTemplates: Argo deletes the claim when a run "
                        "succeeds, and Pawl when the run is deleted; set ttl\n");
    assert_field(
        &converted, "",
        "{params: {day: '1'}, workspace: {size: 1Gi},"
        " defaults: {pod: {spec: {volumes: [{name: keys, secret: {secretName: k}}]}}},"
        " steps: [{name: a, uses: cluster/lib-say, with: {text: \"'hi'\", day: params.day}}],"
        " outputs: {said: steps.a.outputs.result}}");
    assert_yaml(
        *state, field_of(&converted, "ClusterStepTemplate lib-say", ""),
        "{params: {mark: '!'}, requiredParams: [text, day], step: {image: i, workspace: true,"
        " inputs: {ARG_DAY: params.day, ARG_TEXT: params.text}, command: [echo, $(ARG_DAY) "
        "$(ARG_TEXT)],"
        " outputs: {result: {type: string, from: stdout}}, pod: {spec: {containers: [{name: main, "
        "volumeMounts:"
        " [{name: pawl-workspace, mountPath: /data}, {name: keys, mountPath: /keys}]}]}}}}");
}

static void an_error_in_a_library_holds_back_only_its_callers(void **state) {
    Converted converted = convert_text(
        *state,
        HEAD("WorkflowTemplate",
             "lib") " templates: [{name: bad, plugin: {x: 1}}, {name: good, suspend: "
                    "{}}]\n" HEAD("Workflow",
                                  "w") " entrypoint: m\n templates: [{name: m, steps: [[{name: "
                                       "a, templateRef: {name: lib, template: "
                                       "good}}]]}]\n" HEAD("Workflow",
                                                           "x") " entrypoint: m\n templates: "
                                                                "[{name: m, steps: [[{name: a, "
                                                                "templateRef: {name: lib, "
                                                                "template: bad}}]]}]\n");
    assert_field(&converted, "steps", "[{name: a, uses: lib-good}]");
    assert_contains(converted.findings, "error: spec.templates[0]: Pawl has no plugin templates");
    assert_contains(converted.findings, "Workflow x needs StepTemplate lib-bad");
}

static void schedules_and_references_become_pipelines(void **state) {
    Converted converted = convert_text(
        *state, HEAD("WorkflowTemplate",
                     "job") " entrypoint: m\n arguments: {parameters: [{name: p, value: a}]}\n"
                            " templates: [{name: m, container: {image: i, args: "
                            "['{{workflow.scheduledTime}}']}}]\n" HEAD(
                                "CronWorkflow",
                                "job") " schedules: ['0 2 * * ?']\n timezone: Asia/Tokyo\n "
                                       "concurrencyPolicy: Forbid\n"
                                       " workflowSpec: {workflowTemplateRef: {name: job}}\n" HEAD(
                                           "Workflow",
                                           "w") " workflowTemplateRef: {name: job}\n arguments: "
                                                "{parameters: [{name: p, value: b}]}\n");
    assert_field(&converted, "", "{pipeline: job, params: {p: b}}");
    assert_yaml(*state, field_of(&converted, "Pipeline job", "concurrency"), "{limit: 1000}");
    assert_yaml(*state, field_of(&converted, "Pipeline job-cron", ""),
                "{triggers: [{cron: {schedule: '0 2 * * *', timeZone: Asia/Tokyo, catchUp: 0},"
                " params: {scheduledTime: trigger.time}}], concurrency: {policy: Skip}, template: "
                "{params: {scheduledTime: ''},"
                " steps: [{name: job, inputs: {scheduledTime: params.scheduledTime}, workflow: "
                "{pipeline: job}}]}}");
}

static void a_schedule_passes_the_time_to_a_template_that_stays_whole(void **state) {
    static const char *const CASES[][3] = {
        {"{{workflow.creationTimestamp.Y}}", "template.steps.0.inputs.p",
         "\"formatTime(run.startedAt, '%Y')\""},
        {"{{workflow.scheduledTime}}", "triggers.0.params", "{scheduledTime: trigger.time}"},
        {"{{workflow.scheduledTime}}", "template",
         "{params: {scheduledTime: ''}, steps: [{name: job, inputs: {p: params.scheduledTime},"
         " workflow: {pipeline: job}}]}"},
        {"{{workflow.name}}", "template.steps.0.uses", "job-m"}, // a child run has another name
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *base =
            HEAD("WorkflowTemplate",
                 "job") " entrypoint: m\n arguments: {parameters: [{name: p, value: a}]}\n"
                        " templates: [{name: m, container: {image: i, args: "
                        "['{{workflow.parameters.p}}']}}]\n";
        const char *cron = HEAD(
            "CronWorkflow",
            "c") " schedule: '@daily'\n workflowSpec:\n"
                 "  workflowTemplateRef: {name: job}\n  arguments: {parameters: [{name: p, value: ";
        Converted converted =
            convert_text(*state, text_format(*state, "%s%s'%s'}]}\n", base, cron, CASES[i][0]));
        assert_string_equal(converted.findings, "");
        assert_yaml(*state, field_of(&converted, "Pipeline c", CASES[i][1]), CASES[i][2]);
    }
}

static void a_key_is_read_where_it_was_written(void **state) {
    static const char *const CASES[][3] = {
        {"{key: parts}", "file('store://parts/')", NULL},
        {"{key: other/}", "file('store://other/')", NULL},
        {"{key: part}", "file('store://part')", "end the key with /"},
        {"{key: parts, bucket: b}", "file('s3://b/parts/')", "let that key read the bucket"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = convert_spec(
            *state,
            text_format(
                *state,
                "templates:\n"
                "- {name: main, steps: [[{name: a, template: a}], [{name: b, template: b}]]}\n"
                "- {name: a, container: {image: i},\n"
                "   outputs: {artifacts: [{name: f, path: /tmp/f, s3: {key: parts/1}}]}}\n"
                "- {name: b, container: {image: i},\n"
                "   inputs: {artifacts: [{name: f, path: /f, s3: %s}]}}\n",
                CASES[i][0]));
        assert_field(&converted, "steps.1.inputFiles.f.value", CASES[i][1]);
        assert_field(&converted, "requiredParams", "null");
        if (CASES[i][2])
            assert_contains(converted.findings, CASES[i][2]);
        else
            assert_false(text_contains(converted.findings, "inputs.artifacts"));
    }
}

static void retries_keep_their_pace_and_their_exceptions(void **state) {
    static const char *const CASES[][2] = {
        {"{limit: 2}", "{limit: 2, delay: 0s}"},
        {"{}", "{limit: 1000000, delay: 0s}"},
        {"{limit: 0}", "{disruptions: 0}"},
        {"{limit: 2, retryPolicy: OnError}", "{disruptions: 2, delay: 0s}"},
        {"{limit: 5, retryPolicy: Always, backoff: {duration: 60}}",
         "{limit: 5, disruptions: 5, delay: 1m, factor: 1}"},
        {"{limit: 5, backoff: {duration: 1m, factor: 2}}", "{limit: 5, delay: 1m, maxDelay: 1d}"},
        {"{limit: 1, expression: 'asInt(lastRetry.exitCode) > 2'}",
         "{limit: 1, delay: 0s, rules: [{exitCodes: [1, 2], action: Fail}]}"},
        {"{limit: 1, expression: \"lastRetry.exitCode in ['75']\"}",
         "{limit: 1, delay: 0s, rules: [{exitCodes: [75], action: Retry}, {action: Fail}]}"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = with_main(
            *state, text_format(*state, "container: {image: i}, retryStrategy: %s", CASES[i][0]));
        assert_string_equal(converted.findings, "");
        assert_field(&converted, "steps.0.retry", CASES[i][1]);
    }
}

static void each_sort_of_template_has_its_step(void **state) {
    static const char *const CASES[][3] = {
        {"suspend: {}", "gate", "{}"},
        {"suspend: {duration: '90'}", "sleep", "90s"},
        {"suspend: {duration: '{{workflow.parameters.p}}'}", "computed", "{sleep: params.p}"},
        {"container: {image: i}, timeout: 1h, activeDeadlineSeconds: 60", "timeout", "1m"},
        {"container: {image: i}, timeout: 1h", "scheduleTimeout", "1h"},
        {"container: {image: i}, synchronization: {mutexes: [{name: One}]}", "queue", "one"},
        {"container: {image: i}, synchronization: {mutex: {name: 'on-{{=1}}'}}", "queueKey",
         "\"'on-1'\""},
        {"script: {image: i, command: [bash], source: 'cd ${BASH_SOURCE%/*}'}", "args",
         "[/pawl/inputs/script]"},
        {"steps: [[{name: a, withSequence: {count: 300}, inline: {container: {image: i}}}]]",
         "forEach", "{count: 300, parallelism: 300}"},
        {"parallelism: 200, steps: [[{name: a, withParam: '{{workflow.parameters.p}}', inline: "
         "{container: {image: i}}}]]",
         "forEach.parallelism", "200"},
        {"container: {image: 'known:{{workflow.parameters.p}}'}", "command", "[/entry]"},
        {"container: {image: i, args: ['{{workflow.name}}']}, memoize: {key: "
         "'{{workflow.parameters.p}}'}",
         "cache", "{version: '1', ignore: [ARG_WORKFLOW_NAME]}"},
        {"resource: {action: get, manifest: 'kind: Job', failureCondition: 'status.a == x, "
         "status.b notin (y)'}",
         "object.failed", "string(object.status.a) == 'x' or string(object.status.b) not in ['y']"},
        {"resource: {action: apply, manifest: \"kind: Job\\nmetadata:\\n  name: "
         "a-{{workflow.parameters.p}}\"}",
         "object",
         "{action: Apply, manifest: {kind: Job}, computed: {metadata: {name: \"'a-' + "
         "params.p\"}}}"},
        {"resource: {action: delete, flags: [pvc, '{{workflow.parameters.p}}', -n, x]}", "object",
         "{action: Delete, manifest: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: "
         "{namespace: x}}, computed: {metadata: {name: params.p}}}"},
        {"resource: {action: delete, flags: [jobs, --selector=a=b]}", "object",
         "{action: Delete, selector: a=b, manifest: {apiVersion: batch/v1, kind: Job}}"},
        {"resource: {action: patch, mergeStrategy: json, flags: [pod, '{{pod.name}}']}",
         "pod.metadata", "{annotations: {kubectl.kubernetes.io/default-container: main}}"},
        {"resource: {action: delete, flags: [jobs, --all]}", "args",
         "[delete, jobs, --all, --ignore-not-found]"},
        {"containerSet: {containers: [{name: b, image: j, dependencies: [a]}, {name: a, image: "
         "i}]}",
         "pod", "{spec: {initContainers: [{name: a, image: i}]}}"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Converted converted = with_main(*state, CASES[i][0]);
        assert_field(&converted, text_format(*state, "steps.0.%s", CASES[i][1]), CASES[i][2]);
    }
}

static void a_templates_node_selector_replaces_the_workflows(void **state) {
    Converted converted = convert_spec(
        *state, "nodeSelector: {pool: spot}\ntemplates:\n"
                "- {name: main, steps: [[{name: a, template: a}, {name: b, template: b}]]}\n"
                "- {name: a, container: {image: i}}\n"
                "- {name: b, container: {image: i}, nodeSelector: {gpu: a100}}\n");
    assert_field(&converted, "defaults", "null");
    assert_field(&converted, "steps.0.pod.spec", "{nodeSelector: {pool: spot}}");
    assert_field(&converted, "steps.1.pod.spec", "{nodeSelector: {gpu: a100}}");
}

static void a_graph_schedules_its_own_pods(void **state) {
    Converted converted =
        convert_spec(*state, "templates:\n"
                             "- {name: main, nodeSelector: {pool: a}, steps: [[{name: a, template: "
                             "a}, {name: b, template: b}]]}\n"
                             "- {name: a, container: {image: i}}\n"
                             "- {name: b, container: {image: i}, nodeSelector: {gpu: a100}}\n");
    assert_field(&converted, "steps.0.pod.spec", "{nodeSelector: {pool: a}}");
    assert_field(&converted, "steps.1.pod.spec", "{nodeSelector: {gpu: a100}}");
}

static void nothing_is_lost_in_silence(void **state) {
    static const char *const CASES[][2] = {
        {"container: {image: i}, metrics: {}", "warning: spec.templates[0].metrics: is left out"},
        {"container: {image: i}, retryStrategie: {}",
         "warning: spec.templates[0].retryStrategie: "},
        {"container: {image: i}, retryStrategy: {expression: \"lastRetry.message matches 'x'\"}",
         "is left out, so more failures"},
        {"container: {image: i}, synchronization: {semaphore: {configMapKeyRef: {name: a, key: "
         "b}}}",
         "Queue a-b gets 1 slot"},
        {"container: {image: i}, synchronization: {mutexes: [{name: a}, {name: b}]}",
         "error: spec.templates[0].synchronization.mutexes: "},
        {"container: {image: 'i:1'}, outputs: {artifacts: [{name: a, path: /out}]}",
         "--command 'i:1=PROGRAM'"},
        {"container: {image: i}, inputs: {artifacts: [{name: a, path: /a, gcs: {key: k}}]}",
         "error: spec.templates[0].inputs.artifacts[0].gcs: "},
        {"container: {image: i}, sidecars: {name: a}",
         "error: spec.templates[0].sidecars: must be a list"},
        {"container: {image: i, args: [$ARGO_PROGRESS_FILE]}", "it names ARGO_PROGRESS_FILE"},
        {"container: {image: i, args: [-l, workflows.argoproj.io/workflow=a]}",
         "use the label pawl.dev/workflow"},
        {"container: {image: i}, inputs: {artifacts: [{name: a, path: /a, http: {url: "
         "'{{workflow.parameters.p}}'}}]}",
         "Argo unpacks"},
        {"container: {image: i, volumeMounts: [{name: v, mountPath: /v}]}, volumes: [{name: v, "
         "nfs: {}}], inputs: {artifacts: [{name: a, path: /v/a, raw: {data: x}}]}",
         "a is not put on the volume v"},
        {"retryStrategy: {}, steps: [[{name: a, when: '{{retries}} > 0', inline: {suspend: {}}}]]",
         "counts the retries of this step"},
        {"steps: [[{name: a, inline: {container: {image: i}, synchronization: {mutex: {name: "
         "db-1}}}}, {name: b, inline: {container: {image: i}, synchronization: {mutex: {name: "
         "'db-{{workflow.parameters.p}}'}}}}]]",
         "such as db-1"},
        {"steps: [[{name: a, template: main}]]", "becomes the Pipeline w-main"},
        {"steps: [[{name: a, templateRef: {name: lib, template: x}}]]",
         "StepTemplate lib-x may be missing"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(with_main(*state, CASES[i][0]).findings, CASES[i][1]);
}

static void what_a_workflow_gives_its_templates_is_not_lost_in_silence(void **state) {
    static const char *const CASES[][2] = {
        {"retryStrategy: {limit: 2}", "t is retried as lib says"},
        {"arguments: {parameters: [{name: p, value: a, enum: [a, b]}]}", "may give any value"},
        {"arguments: {parameters: [{name: p, value: '--key=$(KEY)'}]}",
         "no longer replaces $(KEY)"},
        {"volumeClaimTemplates: [{metadata: {name: work}}]",
         "no claim is named {{workflow.name}}-work"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *text = text_format(
            *state,
            HEAD("WorkflowTemplate", "lib") " templates: [{name: t, container: {image: i}}]\n" HEAD(
                "Workflow",
                "w") " entrypoint: m\n %s\n templates:\n"
                     " - {name: m, steps: [[{name: a, templateRef: {name: lib, template: t}}, "
                     "{name: b, template: b}]]}\n"
                     " - {name: b, container: {image: i, args: ['{{workflow.name}}-work']}}\n",
            CASES[i][0]);
        assert_contains(convert_text(*state, text).findings, CASES[i][1]);
    }
}

static void a_global_output_comes_out_of_a_child_run(void **state) {
    Converted converted =
        convert_spec(*state, "onExit: show\ntemplates:\n"
                             "- {name: main, steps: [[{name: outer, template: inner}]]}\n"
                             "- {name: inner, steps: [[{name: a, template: a}]]}\n"
                             "- {name: a, container: {image: i}, outputs: {parameters: [{name: o, "
                             "globalName: g, valueFrom: {path: /tmp/o}}]}}\n"
                             "- {name: show, container: {image: i, env: [{name: G, value: "
                             "'{{workflow.outputs.parameters.g}}'}]}}\n");
    assert_field(&converted, "steps.0.workflow.outputs", "{global-g: steps.a.outputs.o}");
    assert_field(&converted, "finally.0.inputs", "{G: steps.outer.outputs.global-g}");
    assert_contains(converted.findings, "null unless all of that succeeds");
}

static void a_file_that_may_be_missing_cannot_enter_a_child_run(void **state) {
    Converted converted = convert_spec(
        *state, "templates:\n"
                "- {name: main, steps: [[{name: a, template: a}], [{name: b, template: b, "
                "arguments: {artifacts: [{name: f, from: '{{steps.a.outputs.artifacts.f}}'}]}}]]}\n"
                "- {name: a, container: {image: i}, outputs: {artifacts: [{name: f, path: /tmp/f, "
                "optional: true}]}}\n"
                "- {name: b, inputs: {artifacts: [{name: f, optional: true}]}, steps: [[{name: a, "
                "template: a}]]}\n");
    assert_contains(converted.findings, "a child run cannot take a missing file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_library_stays_shared_and_gets_what_it_reads_of_its_caller),
        ARENA_TEST(an_error_in_a_library_holds_back_only_its_callers),
        ARENA_TEST(schedules_and_references_become_pipelines),
        ARENA_TEST(a_schedule_passes_the_time_to_a_template_that_stays_whole),
        ARENA_TEST(a_key_is_read_where_it_was_written),
        ARENA_TEST(retries_keep_their_pace_and_their_exceptions),
        ARENA_TEST(each_sort_of_template_has_its_step),
        ARENA_TEST(a_templates_node_selector_replaces_the_workflows),
        ARENA_TEST(a_graph_schedules_its_own_pods),
        ARENA_TEST(nothing_is_lost_in_silence),
        ARENA_TEST(a_global_output_comes_out_of_a_child_run),
        ARENA_TEST(a_file_that_may_be_missing_cannot_enter_a_child_run),
        ARENA_TEST(what_a_workflow_gives_its_templates_is_not_lost_in_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
