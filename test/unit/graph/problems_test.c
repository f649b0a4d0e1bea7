#include "fixture.h"

// The fields of a step "a", beside a pod, a gate and a child that it may refer to.
static const char *const STEP_CASES[][2] = {
    {"'after': ['pod', 'pdo']",
     "steps[0].after[1]: no step is named \"pdo\"; did you mean \"pod\""},
    {"'after': ['a']", "steps[0].after[0]: step \"a\" cannot depend on itself"},
    {"'after': ['last']", "after[0]: \"last\" is in finally"},
    {"'when': ''", "steps[0].when: "},
    {"'when': '1 +'", "steps[0].when: "},
    {"'when': 1", "when: must give true or false, not a number"},
    {"'when': 'params.sise'", "when: no param is named \"sise\"; did you mean \"size\"?"},
    {"'when': 'params.size-1'", "no param is named \"size-1\"; names may hold hyphens"},
    {"'when': 'size > 1'", "unknown name \"size\"; did you mean params.size?"},
    {"'when': 'step.pod.phase'", "unknown name \"step\"; did you mean \"steps\"?"},
    {"'inputs': {'A': 'hello'}", "inputs.A: unknown name \"hello\"; text needs inner quotes"},
    {"'when': 'steps[params.size].phase'", "name the step outright"},
    {"'when': 'steps.pod.output.rows'", "a step has no \"output\"; did you mean \"outputs\"?"},
    {"'when': 'steps.pod.outputs.row'", "step \"pod\" has no output \"row\"; did you mean"},
    {"'when': 'steps.gate.outputs.ok'", "the only output of gate \"gate\" is \"value\""},
    {"'when': 'steps.child.outputs.x'", "step \"child\" has no output \"x\"; declare it"},
    {"'when': 'steps.pod.address'", "give it service: true"},
    {"'when': 'steps.gate.exitCode'", "has no pod, and so no exitCode"},
    {"'when': 'run.outcome'", "run.outcome is only known in finally"},
    {"'when': 'attempt > 1'", "when: attempt is only known in the inputs"},
    {"'queue': 'q', 'queueKey': 'attempt'", "queueKey: attempt is only known in"},
    {"'when': 'steps.gate.pod == null'", "step \"gate\" has no pod"},
    {"'when': 'run.id'", "run has no \"id\""},
    {"'when': 'workers.address'", "only known in the steps of a Pipeline with workers"},
    {"'inputs': {'A': 'item'}", "inputs.A: item is only known in"},
    {"'forEach': {'count': 1}, 'when': 'index > 1'", "when: index is only known in"},
    {"'computed': {'nodeSelector': {'a/b': 'x'}}", "computed.nodeSelector.a/b: unknown name"},
    {"'inputs': {'false': 1}", "inputs.false: YAML reads the keys"},
    {"'outputs': {'true': 'int'}", "outputs.true: YAML reads the keys"},
    {"'inputs': {'A=B': 1}", "inputs.A=B: the name must be"},
    {"'inputs': {'1A': 1}", "must not start with a digit"},
    {"'inputs': {'PAWL_OUTPUT': 1}", "Pawl sets this variable itself"},
    {"'inputFiles': {'x': {'path': '/x'}}", "inputFiles.x.value: is required"},
    {"'inputFiles': {'x': {'value': 1, 'path': 'in/x'}}", "x.path: must be an absolute path"},
    {"'inputFiles': {'x': {'value': 1, 'path': '/in/../x'}}", "x.path: must lead below /"},
    {"'inputFiles': {'x': {'value': 1, 'path': '/pawl/helper'}}", "x.path: /pawl is Pawl's own"},
    {"'inputFiles': {'x': {'value': 1, 'path': '/x'}, 'z': {'value': 1, 'path': '/x/'}}",
     "z.path: is also the path of \"x\""},
    {"'inputFiles': {'x': {'value': 1, 'mode': 755}}", "x.mode: must be at most 511"},
    {"'outputs': {'x': {'type': 'int', 'default': '0'}}", "x.default: must be an int"},
    {"'outputs': {'x': {'type': 'file', 'default': 'a'}}", "x.default: a file has none"},
    {"'outputs': {'x': {'type': 'int', 'to': 1}}", "x.to: is for an output of the type file"},
    {"'outputs': {'x': {'type': 'file', 'to': 'a'}}", "x.to: unknown name \"a\""},
    {"'outputs': {'x': {'type': 'int', 'from': 'stdout', 'path': '/x'}}",
     "x.path: cannot stand beside from"},
    {"'inherit': false, 'image': 'i', 'outputs': {'x': {'type': 'int', 'from': 'stdout'}}",
     "x.from: needs script or command"},
    {"'inherit': false, 'image': 'i', 'outputs': {'x': {'type': 'file', 'path': '/tmpx'}}",
     "x.path: without script or command it must be under"},
    {"'inputs': {'SEED': 1}, 'cache': {'ignore': ['index', 'SEDE']}",
     "cache.ignore[1]: the step has no input \"SEDE\"; did you mean \"SEED\""},
    {"'when': 'steps.gate.succeededOutputs'", "has no items, and so no succeededOutputs"},
    {"'when': 'steps.gate.partialOutputs'", "has no pod and no items, and so no partialOutputs"},
    {"'inputFiles': {'../x': 1}", "inputFiles.../x: the name must be"},
    {"'inputs': {'A': 1}, 'env': [{'name': 'A'}]", "env[0]: would hide the input \"A\""},
    {"'gate': {}, 'sleep': '1s'", "sleep: cannot stand beside gate"},
    {"'service': true, 'gate': {}", "gate: cannot stand beside service"},
    {"'sleep': '1s', 'retry': {}", "retry: is for a step with a pod, not one with sleep"},
    {"'inherit': false", "steps[0]: needs one of script, command, gate, sleep and workflow"},
    {"'inherit': false, 'script': 's'", "steps[0].image: is required"},
    {"'image': ''", "steps[0].image: must not be empty"},
    {"'script': 's', 'args': []", "script: cannot stand beside command or args"},
    {"'script': 'a\\u0000b'", "script: holds a NUL"},
    {"'command': ['c'], 'interpreter': ['sh']", "interpreter: needs script"},
    {"'service': true, 'cache': {}", "cache: a service runs until it is stopped"},
    {"'service': true, 'forEach': {'count': 1}", "forEach: is for a pod or workflow step"},
    {"'forEach': {}", "forEach: needs exactly one of"},
    {"'forEach': {'count': 1, 'items': []}", "forEach: needs exactly one of"},
    {"'forEach': {'matrix': {}}", "forEach.matrix: must not be empty"},
    {"'forEach': {'matrix': {'a': 1}}", "matrix.a: must be a list, or an expression for one"},
    {"'forEach': {'matrix': {'a': 'params.size'}}", "matrix.a: must give a list, not a number"},
    {"'forEach': {'matrix': {'true': [1]}}", "matrix.true: YAML reads the keys"},
    {"'forEach': {'matrix': {'a': 'range(1001)', 'b': 'range(1000)'}, 'where': false}",
     "forEach.matrix: 1001000 items pass the limit"},
    {"'forEach': {'matrix': {'rate': [1]}, 'where': 'item.rat > 1'}",
     "where: the matrix has no \"rat\"; did you mean \"rate\"?"},
    {"'forEach': {'count': 1, 'where': 'index > 1'}", "where: index is not known yet"},
    {"'forEach': {'count': 1, 'where': 1}", "where: must give true or false, not a number"},
    {"'forEach': {'count': -1}", "count: must be a whole number from 0 to 1000000, not -1"},
    {"'forEach': {'count': 'params.size / 2'}", "count: must be a whole number"},
    {"'forEach': {'count': 1000001}", "count: 1000001 items pass the limit of 1000000"},
    {"'forEach': {'itemsFrom': 'params.size'}", "itemsFrom: must give a list, not a number"},
    {"'forEach': {'count': 2, 'minSuccesses': 3}", "minSuccesses: cannot be reached with 2"},
    {"'forEach': {'count': 200000}, 'outputs': {'a': 'int'}", "outputs: those of 200000 items"},
    {"'timeout': '0s'", "timeout: must be longer than 0s"},
    {"'repeat': {}", "repeat.until: is required"},
    {"'repeat': {'until': 1}", "repeat.until: must give true or false, not a number"},
    {"'repeat': {'until': 'outputs.x'}", "until: step \"a\" has no output \"x\"; declare it"},
    {"'sleep': '1s', 'repeat': {'until': true}", "repeat: is for a pod or workflow step"},
    {"'inputs': {'A': 'previous'}", "inputs.A: previous is only known in"},
    {"'repeat': {'until': true}, 'when': 'iteration > 0'", "when: iteration is only known in"},
    {"'repeat': {'until': true}, 'inputs': {'A': 'outputs'}",
     "outputs is only known in repeat.until"},
    {"'script': 's', 'inputs': {'SEED': 1}, 'paste': ['SEDE']",
     "paste[0]: the step has no input \"SEDE\"; did you mean"},
    {"'command': ['c'], 'inputs': {'A': 1}, 'paste': ['A']", "paste: needs script"},
    {"'computed': {'timeout': 0}", "computed.timeout: \"0\" is 0, but must be a time"},
    {"'computed': {'retryLimit': 'params.size / 2'}", "must be a whole number from 0 to 1000000"},
    {"'computed': {'parallelism': 1}", "computed.parallelism: is for a step with forEach"},
    {"'forEach': {'count': 1}, 'computed': {'parallelism': 'item'}",
     "parallelism: item is only known"},
    {"'computed': {'gateMessage': 1}", "computed.gateMessage: is for a step with gate"},
    {"'computed': {'sleep': 1, 'pod': {}}", "computed.pod: is for a step with a pod"},
    {"'gate': {}, 'computed': {'retryLimit': 1}",
     "computed.retryLimit: is for a step with a pod or"},
    {"'computed': {'pod': {'spec': {'containers': [{'name': 'main'}]}}}",
     "computed.pod.spec.containers[0].name: unknown name \"main\"; text needs inner quotes"},
    {"'workflow': {'from': 'params.size', 'pipeline': 'p'}", "pipeline: cannot stand beside from"},
    {"'workflow': {'from': 'steps.pod.outputs.graph'}",
     "workflow.from: step \"pod\" has no output"},
    {"'workflow': {'pipeline': 'p'}, 'retry': {'growMemory': {}}",
     "retry.growMemory: is for a pod"},
    {"'workflow': {'pipeline': 'p'}, 'retry': {'rules': [{'exitCodes': [1], 'action': 'Fail'}]}",
     "retry.rules[0].exitCodes: a child run has no exit code"},
    {"'forEach': {'matrix': {'rate': [1]}, 'where': 'rate > 1'}", "did you mean item.rate?"},
    {"'forEach': {'matrix': {'a': [1]}}, 'inputs': {'A': 'matrix.a'}", "values are item.NAME"},
    {"'forEach': {'count': 1}, 'where': true",
     "where: unknown field; did you mean \"forEach.where"},
    {"'uses': 'elsewhere', 'params': {}", "params: unknown field; did you mean \"with\"?"},
    {"'timeout': 'params.size'", "for an expression, use computed.timeout"},
    {"'retry': {'limit': 'params.size'}", "for an expression, use computed.retryLimit"},
    {"'repeat': {'until': 'steps.a.outputs.x'}", "a turn's results are outputs.NAME in until"},
    {"'repeat': {'until': 'previous.outputs.x'}", "write previous.NAME"},
    {"'object': {'computed': {'apiVersion': 1, 'kind': 1, 'metadata': {'name': 1}},"
     " 'succeeded': 'status.ready'}",
     "did you mean object.status?"},
    {"'queueKey': 1", "queueKey: needs queue"},
    {"'workspace': true", "workspace: the run has none"},
    {"'expose': [{'port': 1}, {'name': 'b', 'port': 2}]", "expose[0].name: is required"},
    {"'expose': [{'name': 'b', 'port': 1}, {'name': 'b', 'port': 2}]", "expose[1].name: \"b\" is"},
    {"'workflow': {}", "steps[0].workflow.steps: needs at least one step"},
    {"'workflow': {'pipeline': 'p', 'steps': []}", "workflow.steps: cannot stand beside pipeline"},
    {"'workflow': {'steps': [{'name': 'b', 'when': 'params.size > 1'}]}",
     "workflow.steps[0].when: no param is named \"size\"; a child run gets its params from"},
    {"'workflow': {'requiredParams': ['p'], 'steps': [{'name': 'b'}]}", "workflow.params.p: is in"},
    {"'queue': 'q', 'workflow': {'steps': [{'name': 'b', 'queue': 'q'}]}",
     "workflow.steps[0].queue: a parent run holds Queue \"q\""},
};

static const char *const SPEC_CASES[][2] = {
    {"'steps': []", "spec.steps: needs at least one step"},
    {"'steps': [{'name': 'a'}], 'queue': 'q', 'queueKey': 'run.startedAt'",
     "queueKey: is needed before the run starts"},
    {"'steps': [{'name': 'a'}], 'metadata': {'labels': {'pawl.dev/completed': 'true'}}",
     "spec.metadata.labels.pawl.dev/completed: is reserved"},
    {"'steps': [{'name': 'a'}], 'metadata': {'labels': {'a.b/c_d': 'two words', 'e': ''}}",
     "labels.a.b/c_d: a label's value is at most 63"},
    {"'steps': [{'name': 'a'}], 'metadata': {'annotations': {'a..b/c': 'two words'}}",
     "annotations.a..b/c: a key is at most 63"},
    {"'steps': [{'name': 'a'}], 'computed': {'timeout': 'run.name'}",
     "computed.timeout: is worked out from params alone"},
    {"'steps': [{'name': 'a'}], 'computed': {'parallelism': 0}",
     "computed.parallelism: \"0\" is 0, but must be"},
    {"'steps': [{'name': 'a'}], 'params': {'c': '../x'}, 'computed': {'claimName': 'params.c'}",
     "must be the name of a PersistentVolumeClaim"},
    {"'steps': [{'name': 'a', 'repeat': {'until': true, 'limit': 10001}}], 'keepPods': 'All'",
     "All keeps at most 10000 pods, and this run has 10001"},
    {"'steps': 'a'", "spec.steps: must be a list"},
    {"'steps': [null]", "spec.steps[0]: must be a map, not null"},
    {"'steps': [{'name': 'a'}], 'finally': [{'name': 'a'}]",
     "spec.finally[0].name: \"a\" is also the name of spec.steps[0]"},
    {"'steps': [{'name': 'a', 'when': 'steps.b.phase == 1'}, {'name': 'b', 'after': ['c']},"
     "          {'name': 'c', 'after': ['a']}]",
     "spec.steps[2].after[0]: a cycle, each waiting for the next: c -> a -> b -> c"},
    {"'steps': [{'name': 'a'}], 'params': {'p': ''}, 'requiredParams': ['p']",
     "spec.params.p: is in requiredParams; give it a value"},
    {"'steps': [{'name': 'a'}], 'params': {'false': 1}", "spec.params.false: YAML reads"},
    {"'steps': [{'name': 'a'}], 'outputs': {'o': 'steps.b.phase'}", "spec.outputs.o: no step is"},
    {"'steps': [{'name': 'a'}], 'queue': 'q', 'queueKey': 'steps.a.phase'",
     "spec.queueKey: is needed before any step runs"},
    {"'steps': [{'name': 'a', 'queue': 'q'}], 'queue': 'q'", "queue: the run itself holds Queue"},
    {"'steps': [{'name': 'a'}], 'workspace': {}", "spec.workspace: needs size"},
    {"'steps': [{'name': 'a'}], 'workspace': {'size': 0}", "workspace.size: must be more than 0"},
    {"'steps': [{'name': 'a'}], 'workspace': {'size': 1, 'claimName': 'c'}", "size: is for a new"},
    {"'steps': [{'name': 'a', 'workflow': {'steps': [{'name': 'b', 'cache': {}}]}}],"
     "'workspace': {'size': 1}",
     "workflow.steps[0].cache: a workspace's files are not cached"},
    {"'steps': [{'name': 'a', 'forEach': {'count': 10000}}, {'name': 'b'}], 'keepPods': 'All'",
     "spec.keepPods: All keeps at most 10000 pods, and this run has 10001"},
    {"'defaults': {'image': 'i', 'script': 's', 'inputs': {'A': 'x'}}, 'steps': [{'name': 'a'},"
     " {'name': 'b'}, {'name': 'c', 'workflow': {'steps': [{'name': 'd'}]}}]",
     "spec.defaults.inputs.A: unknown name \"x\""},
};

static void each_fault_of_a_step_is_named_once(void **state) {
    for (size_t i = 0; i < COUNT_OF(STEP_CASES); i++) {
        const char *fields = text_format(
            *state,
            "'params': {'size': 3}, 'finally': [{'name': 'last'}], 'steps': [{'name': 'a', %s},"
            " {'name': 'pod', 'outputs': {'rows': 'int'}}, {'name': 'gate', 'gate': {}},"
            " {'name': 'child', 'workflow': {'steps': [{'name': 'a'}]}}]",
            STEP_CASES[i][0]);
        assert_refused(*state, fields, NULL, STEP_CASES[i][1]);
    }
}

static void each_fault_of_a_spec_is_named_once(void **state) {
    for (size_t i = 0; i < COUNT_OF(SPEC_CASES); i++)
        assert_refused(*state, SPEC_CASES[i][0], NULL, SPEC_CASES[i][1]);
}

static void all_problems_are_collected(void **state) {
    Problems problems =
        compile_invalid(*state,
                        "'ttl': 1, 'steps': [{'name': 'a', 'after': ['b', 'x'], 'retyr': {}},"
                        " {'name': 'b', 'after': ['a'], 'when': '(', 'workflow': {'steps': [7]}}]",
                        NULL);
    assert_int_equal(problems.count, 6);
}

static void what_cannot_be_known_yet_is_accepted(void **state) {
    static const char *const CASES[] = {
        "'params': {'p': -1}, 'steps': [{'name': 'a', 'when': 'params.p > 0'},"
        " {'name': 'b', 'after': ['a'], 'forEach': {'count': 'params.p'}}]",
        "'steps': [{'name': 'a', 'workflow': {'pipeline': 'p'}},"
        " {'name': 'b', 'when': 'steps.a.outputs.any'}]",
        "'steps': [{'name': 'a', 'inputs': {'n': 2}, 'workflow': {'params': {'n': ''},"
        " 'steps': [{'name': 'b', 'forEach': {'count': 'params.n'}}]}}]",
        "'steps': [{'name': 'a', 'when': 'params.dropped ?? true'}]",
        "'steps': [{'name': 'a', 'cache': {}}], 'workspace': {'claimName': 'shared'}",
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        compile_valid(*state, CASES[i], NULL);
}

static void options_are_honoured(void **state) {
    CompileOptions options = {.field = "spec.template",
                              .max_items = 5,
                              .forbids_ingress = true,
                              .has_workers = true,
                              .is_template = true};
    VECTOR_PUSH(*state, &options.held_queues, "q");
    compile_valid(*state,
                  "'requiredParams': ['p'], 'params': {'p': ''}, 'steps': [{'name': 'a',"
                  " 'inputs': {'W': 'workers.address'}, 'forEach': {'count': 'params.p'}}]",
                  &options);
    assert_refused(*state, "'steps': [{'name': 'a', 'forEach': {'count': 6}}]", &options,
                   "spec.template.steps[0].forEach.count: 6 items pass the limit of 5");
    assert_refused(*state, "'steps': [{'name': 'a', 'expose': [{'port': 1, 'ingress': {}}]}]",
                   &options, "expose[0].ingress: the operator runs without --allow-ingress");
    assert_refused(*state, "'queue': 'q', 'steps': [{'name': 'a'}]", &options,
                   "spec.template.queue: a parent run holds");
}

static void a_service_holds_its_queue_until_its_dependents_end(void **state) {
    static const struct {
        const char *steps;
        bool deadlocks;
    } CASES[] = {
        {"{'name': 'x', 'after': ['db'], 'queue': 'q'}", true},
        {"{'name': 'web', 'service': true, 'after': ['db']},"
         "{'name': 'x', 'after': ['web'], 'queue': 'q'}",
         true},
        {"{'name': 'a', 'after': ['db']}, {'name': 'x', 'after': ['a'], 'queue': 'q'},"
         "{'name': 'b', 'after': ['x', 'db']}",
         true},
        {"{'name': 'x', 'after': ['db'], 'workflow': {'queue': 'q', 'steps': [{'name': 'a'}]}}",
         true},
        {"{'name': 'a', 'after': ['db']}, {'name': 'x', 'after': ['a'], 'queue': 'q'}", false},
        {"{'name': 'x', 'after': ['db'], 'queue': 'other'}", false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *fields = text_format(
            *state, "'steps': [{'name': 'db', 'service': true, 'queue': 'q'}, %s]", CASES[i].steps);
        if (CASES[i].deadlocks)
            assert_refused(*state, fields, NULL, "holds Queue \"q\" until");
        else
            compile_valid(*state, fields, NULL);
    }
}

static void nesting_has_a_limit(void **state) {
    const char *fields = "'steps': [{'name': 'a'}]";
    for (int depth = 1; depth <= 100; depth++) {
        fields = text_format(*state, "'steps': [{'name': 'a', 'workflow': {%s}}]", fields);
        if (depth == DEFINITION_MAX_DEPTH)
            compile_valid(*state, fields, NULL);
        else if (depth == DEFINITION_MAX_DEPTH + 1 || depth == 100)
            assert_refused(*state, fields, NULL, "workflow: child runs nest at most 16 deep");
    }
}

static void large_defaults_cannot_multiply_without_bound(void **state) {
    Builder out = {.arena = *state};
    builder_add(&out, "'defaults': {'image': 'i', 'args': ['x'");
    for (int i = 0; i < 20000; i++)
        builder_add(&out, ",'x'");
    builder_add(&out, "]}, 'steps': [{'name': 's'}");
    for (int i = 0; i < 200; i++)
        builder_format(&out, ",{'name': 's%d'}", i);
    builder_add(&out, "]");
    assert_refused(*state, builder_text(&out), NULL, "spec.defaults: its 20004 values, once for");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_fault_of_a_step_is_named_once),
        ARENA_TEST(each_fault_of_a_spec_is_named_once),
        ARENA_TEST(all_problems_are_collected),
        ARENA_TEST(what_cannot_be_known_yet_is_accepted),
        ARENA_TEST(options_are_honoured),
        ARENA_TEST(a_service_holds_its_queue_until_its_dependents_end),
        ARENA_TEST(nesting_has_a_limit),
        ARENA_TEST(large_defaults_cannot_multiply_without_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
