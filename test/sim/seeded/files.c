#include "seeded/files.h"

#include "base/hash.h"
#include "model/helper.h"
#include "sim.h"

#include <inttypes.h>

// It writes the file first, so that a failed attempt leaves one too.
static void add_output(Arena *arena, Json *step) {
    // A command that makes the step succeed gives no file.
    json_set(json_edit_object(step, "outputs"), "f",
             json_literal(arena, "{'type': 'file', 'optional': true}"));
    json_put_string(step, "script",
                    text_format(arena, "output f=%s; %s", json_has(step, "paste") ? "{{p}}" : "$p",
                                json_get_string(step, "script")));
}

// The input has the name of the step that it comes from.
static void add_input(Sim *sim, Json *step, const Node *source) {
    const char *value = text_format(sim->arena, "steps.%s.outputs.f", source->name);
    if (sim_chance(sim, 500))
        value = text_format(sim->arena, "%s ?? steps.%s.%s.f", value, source->name,
                            source->items >= 0 && sim_chance(sim, 300) ? "succeededOutputs"
                                                                       : "partialOutputs");
    json_put_string(json_edit_object(step, "inputFiles"), source->name, value);
}

void files_add_to_steps(Sim *sim, const Graph *graph, Json *const *steps) {
    for (int at = 0; at < graph->count; at++) {
        const Node *node = &graph->nodes[at];
        if (!json_has(steps[at], "script"))
            continue;
        if (node->kind == NODE_POD && sim_chance(sim, 800))
            add_output(sim->arena, steps[at]);
        for (int earlier = 0; earlier < at; earlier++)
            if (node_is_after(node, earlier) && json_path(steps[earlier], "outputs.f"))
                add_input(sim, steps[at], &graph->nodes[earlier]);
    }
}

static void check_file(const ModelPod *pod, const Node *source, const Json *file, int64_t value) {
    Sim *sim = pod->sim;
    const char *found = json_get_string(file, "sha256");
    if (value == NO_VALUE) {
        sim_reach_if(sim, found, PATH_PARTIAL_FILE_READ);
        return;
    }
    Span content = span_of(text_format(pod->arena, "%" PRId64, value));
    if (sim_reach_if(sim, found, PATH_FILE_READ)
            ? !text_equal(found, hash_hex(pod->arena, content, 64))
            : !sim->has_reached[FAULT_COMMAND])
        sim_fail(sim, "files: %s should get %" PRId64 " from %s, but gets %s", pod->name, value,
                 source->name, json_encode(pod->arena, file));
}

static void check_input(const ModelPod *pod, const Node *source, const Expected *expected,
                        const Json *given) {
    if (source->items < 0)
        check_file(pod, source, given, expected->value);
    for (int i = 0; i < source->items; i++) {
        const Json *file = json_at(given, (size_t)i);
        bool may_have_run = expected->phase == STEP_SUCCEEDED ||
                            (expected->phase == STEP_FAILED && json_has(file, "sha256"));
        check_file(pod, source, file, may_have_run ? expected->items[i] : NO_VALUE);
    }
}

void files_check_inputs(const ModelPod *pod, const Graph *graph, const Outcome *outcome) {
    const Job *job = &pod->helper->job;
    for (size_t i = 0; i < job->inputs.count; i++)
        for (int at = 0; at < graph->count; at++)
            if (text_equal(job->inputs.items[i].name, graph->nodes[at].name))
                check_input(pod, &graph->nodes[at], &outcome->steps[at],
                            job->inputs.items[i].value);
}
