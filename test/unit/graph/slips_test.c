#include "fixture.h"

#define TEMPLATES                                                                      \
    "'templates': {'say': {'params': {'loud': false}, 'step': {'script': 's'}},"       \
    " 'grid': {'params': {'own': 1}, 'step': {'forEach': {'items': ['params.own']}}}," \
    " 'many': {'params': {'size': 1}, 'step': {'workflow': {'steps': [{'name': 'b'}]}}}}"
#define OBJECT "'manifest': {'apiVersion': 'v1', 'kind': 'K', 'metadata': {'name': 'params.none'}}"
#define SOURCES                                                                            \
    "{'name': 'fit', 'outputs': {'score': 'number', 'label': 'string', 'model': 'file'}}," \
    "{'name': 'cells', 'forEach': {'count': 2}, 'outputs': {'label': 'string'}}"
#define TEXT "\\u0027text\\u0027"

// The fields of a step, and what lint says of them, if anything.
static const char *const CASES[][2] = {
    {"'forEach': {'matrix': {'a': [1, 'params.size']}}",
     "spec.steps[0].forEach.matrix.a: \"params.size\" is plain text here"},
    {"'forEach': {'matrix': {'a': 'params.list', 'b': ['params.yaml', 'steps.txt']}}", NULL},
    {"'forEach': {'items': [{'k': 'steps.x.outputs.y'}]}", "items: \"steps.x.outputs.y\" is plain"},
    {"'env': [{'name': 'A', 'value': 'params.size'}]", "use inputs"},
    {"'object': {'manifest': {'apiVersion': 'v1', 'kind': 'K', 'metadata': {'name': "
     "'params.size'}}}",
     "move it to object.computed"},
    {"'uses': 'grid'", "uses: in spec.templates.grid.step.forEach.items: \"params.own\" is plain"},
    {"'uses': 'say', 'inputs': {'loud': true}", "inputs.loud: does not set the template's param"},
    {"'uses': 'say', 'inputs': {'loud': true}, 'with': {'loud': true}", NULL},
    {"'uses': 'many'", "defaults.inputs read the template's param \"size\", not the run's"},
    {"'uses': 'many', 'with': {'size': 'params.size'}", NULL},
    {"'object': {" OBJECT ", 'failed': 'object.bad'}", "object.failed: without succeeded the step"},
    {"'object': {" OBJECT ", 'failed': 'object.bad', 'action': 'Get'}", NULL},
    {"'forEach': {'matrix': {'a': [1]}}, 'cache': {}, 'script': 'echo $PAWL_INDEX'",
     "script: cached step \"a\" reads PAWL_INDEX"},
    {"'forEach': {'count': 1}, 'cache': {}, 'script': 'echo $PAWL_INDEX'", NULL},
    {"'gate': {'message': 'Is {{steps.fit.outputs.score}} enough?'}", "use computed.gateMessage"},
    {"'gate': {'message': 'Is ${params.size} enough?'}", "gate.message: is shown as it is written"},
    {"'gate': {'message': 'Check params.yaml and the steps. Go?'}", NULL},
    {"'gate': {}, 'computed': {'gateMessage': '" TEXT " + steps.fit.outputs.score'}",
     "gateMessage: steps.fit.outputs.score is a number, which + cannot join to text"},
    {"'inputs': {'A': 'steps.cells.outputs.label + " TEXT "'}", "outputs.label is a"},
    {"'inputs': {'A': '" TEXT " + string(steps.fit.outputs.score) + steps.fit.outputs.label'}",
     NULL},
    {"'inputs': {'A': '" TEXT
     " + steps.fit.outputs.model.sha256 + steps.cells.outputs.label[index]'},"
     " 'forEach': {'count': 1}",
     NULL},
    {"'inputs': {'A': 'steps.fit.outputs.score + 1', 'B': 'steps.fit.outputs.score == " TEXT "'}",
     NULL},
    {"'inputs': {'MODEL': 'steps.fit.outputs.model'}",
     "inputs.MODEL: a variable gets only the reference"},
    {"'inputs': {'A': 'steps.fit.outputs.model.size'}, 'inputFiles': {'m': "
     "'steps.fit.outputs.model'}",
     NULL},
    {"'inputs': {'m': 'steps.fit.outputs.model'}, 'workflow': {'pipeline': 'p'}", NULL},
};

static void lint_tells_of_what_is_legal_but_hardly_meant(void **state) {
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *fields = text_format(
            *state,
            "'params': {'size': 2, 'list': []}, " TEMPLATES
            ", 'steps': [{'name': 'a', %s}, " SOURCES "],"
            "'defaults': {'image': 'i', 'script': 's', 'inputs': {'SIZE': 'params.size'}}",
            CASES[i][0]);
        const Problems *cautions =
            &compile_valid(*state, fields, &(CompileOptions){.is_thorough = true})->cautions;
        assert_int_equal(cautions->count, CASES[i][1] != NULL);
        if (CASES[i][1])
            assert_contains(problems_summary(*state, cautions), CASES[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {ARENA_TEST(lint_tells_of_what_is_legal_but_hardly_meant)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
