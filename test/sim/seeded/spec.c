// Writes a Graph as a Workflow's spec. What cannot change the result is chosen here.
#include "seeded/graph.h"

#include "seeded/files.h"
#include "seeded/object_step.h"
#include "support/unit.h"

#include <inttypes.h>

typedef struct {
    Sim *sim;
    const Features *features;
    const Graph *graph;
    bool is_top;
    bool holds_step_slot; // through an ancestor, so it may not ask for another
    const char *run_slot; // an expression for what the run itself holds, or NULL
    Json *graphs;         // of its generated child runs, which it has as a param
} Writer;

static Json *write_graph(Writer writer);

static bool picks(const Writer *writer, Feature feature, int in_thousand) {
    return writer->features->has[feature] && sim_chance(writer->sim, in_thousand);
}

static void set_literal(const Writer *writer, Json *object, const char *key, const char *literal) {
    json_set(object, key, json_literal(writer->sim->arena, literal));
}

static void add_value(Builder *sum, const Node *node) {
    if (node->items > 0)
        builder_format(sum, " + ((steps.%s.outputs.v ?? [0])[0] ?? 0)", node->name);
    else if (node->items == 0)
        builder_format(sum, " + size(steps.%s.outputs.v ?? [])", node->name);
    else
        builder_format(sum, " + (steps.%s.outputs.%s ?? 0)", node->name,
                       node->kind == NODE_GATE ? "value" : "v");
}

static const char *sum_of(const Writer *writer, const Node *node) {
    Builder sum = {.arena = writer->sim->arena};
    builder_format(&sum, "params.p + %" PRId64, node->weight);
    if (writer->features->has[USE_METADATA])
        builder_add(&sum, " * int(run.labels.one)");
    // A resume compares all that a loop reads, so one that reads a time may run again.
    if (writer->features->has[USE_METADATA] && !node->turns)
        builder_add(&sum, " + min(run.duration, 0)");
    for (int i = 0; i < writer->graph->count; i++)
        if ((node->reads >> i) & 1)
            add_value(&sum, &writer->graph->nodes[i]);
    return sum.data;
}

static const char *script_of(const Writer *writer, const Node *node) {
    Sim *sim = writer->sim;
    Builder script = {.arena = sim->arena};
    const char *even = node->items < 0 ? "" : "if $PAWL_INDEX % 2 ";
    if (node->turns) // it fails in its last, so that a resume has turns to take over
        even = text_format(sim->arena, "if $TURN = %d %s", node->turns - 1, even);
    if (picks(writer, USE_TRAPS, 700))
        builder_format(&script, "trap %" PRId64 "ms 0; ", sim_between(sim, 1, 8000));
    if (node->kind == NODE_SERVICE) {
        builder_format(&script, "ready %" PRId64 "ms; serve", sim_between(sim, 0, 2000));
        return script.data;
    }
    builder_format(
        &script, "sleep %" PRId64 "ms; ",
        sim_between(sim, 0, sim_chance(sim, 300) || picks(writer, USE_WARM, 400) ? 50 : 4000));
    switch (node->fate) {
    case FATE_SUCCEEDS:
        break;
    case FATE_FLAKY:
        builder_format(&script, "flaky %" PRId64 "; ", node->retry_limit);
        break;
    case FATE_EXITS:
        builder_format(&script, "%sexit 3; ", even);
        break;
    case FATE_EXITS_FIRST:
        builder_format(&script, "if $PAWL_WORKFLOW = " FIRST_RUN " %sexit 3; ", even);
        break;
    case FATE_OOM:
        builder_add(&script, "oom; ");
        break;
    case FATE_NEVER_STARTS:
        builder_add(&script, "stall ErrImagePull; ");
        break;
    case FATE_TIMES_OUT:
    case FATE_HANGS:
        builder_add(&script, "serve; ");
        break;
    }
    builder_add(&script, writer->features->has[USE_COMPUTED] ? "output v={{p}}" : "output v=$p");
    return script.data;
}

static void write_pod(const Writer *writer, const Node *node, Json *step) {
    json_put_string(step, "script", script_of(writer, node));
    json_put_string(json_edit_object(step, "inputs"), "RUN_SLOT", writer->run_slot);
    if (picks(writer, USE_EXPOSE, 400) && node->items < 0)
        set_literal(writer, step, "expose", "[{'port': 80}]");
    if (node->kind == NODE_SERVICE) {
        json_set_bool(step, "service", true);
        return;
    }
    set_literal(writer, step, "outputs", "{'v': 'int'}");
    if (writer->features->has[USE_COMPUTED])
        set_literal(writer, step, "paste", "['p']");
    if (node->retry_limit)
        json_set_int(json_edit_object(step, "retry"), "limit", node->retry_limit);
    if (node->fate == FATE_NEVER_STARTS)
        json_put_string(step, "startTimeout", "5s");
    if (node->fate < FATE_TIMES_OUT && picks(writer, USE_SPARE_TIMEOUTS, 800))
        json_put_string(step, "timeout", "10s");
    if (node->fate != FATE_EXITS_FIRST && !writer->features->has[USE_WORKSPACE] &&
        !json_has(step, "expose") && picks(writer, USE_CACHE, 700))
        set_literal(writer, step, "cache", "{'version': 1}");
    if (picks(writer, USE_SIDECARS, 300))
        set_literal(writer, step, "pod",
                    "{'spec': {'containers': [{'name': 'proxy', 'image': 'i'}]}}");
    if (picks(writer, USE_SIDECARS, 300))
        json_set_bool(step, "largeOutputs", true);
    if (picks(writer, USE_WARM, 150))
        json_set_bool(step, "warm", false);
    else if (writer->features->has[USE_WARM] && node->fate == FATE_NEVER_STARTS)
        set_literal(writer, step, "pod",
                    "{'metadata': {'annotations': {'script': 'stall ErrImagePull'}}}");
}

// Returns an expression for the slot that the step takes, or NULL.
static const char *write_queue(const Writer *writer, const Node *node, Json *step) {
    if (writer->holds_step_slot || node->fate == FATE_HANGS || !picks(writer, USE_STEP_QUEUE, 700))
        return NULL;
    json_put_string(step, "queue", STEP_QUEUE);
    if (node->kind != NODE_POD || node->items < 0 || sim_chance(writer->sim, 500))
        return "'" STEP_QUEUE "'";
    json_put_string(step, "queueKey", "string(index % 2)");
    return "'" STEP_QUEUE "/' + string(index % 2)";
}

// Each way gives the items 0, 1 and so on. Returns an expression for that number.
static const char *write_items(const Writer *writer, const Node *node, Json *step) {
    Sim *sim = writer->sim;
    Json *each = json_edit_object(step, "forEach");
    // Enough work for each item that choosing them takes several rounds.
    const char *cost = picks(writer, USE_MATRIX, 200) ? "size(range(9000)) > 0 and " : "";
    if (picks(writer, USE_MATRIX, 500)) {
        set_literal(writer, each, "matrix", "{'low': [0, 7, 1], 'high': 'range(0, 4, 2)'}");
        json_put_string(each, "where",
                        text_format(sim->arena, "%ssum([item[k] for k in keys(item)]) < %d", cost,
                                    node->items));
        // The script reads its index, which the cache leaves out for a matrix.
        json_put_string(json_edit_object(step, "inputs"), "INDEX", "index");
        return "item.high + item.low";
    }
    if (picks(writer, USE_MATRIX, 600)) {
        json_set_int(each, "count", 2 * (int64_t)node->items);
        json_put_string(each, "where", text_format(sim->arena, "%sitem %% 2 == 1", cost));
        return "(item - 1) / 2";
    }
    Json *items = json_new_list(sim->arena);
    for (int i = 0; i < node->items; i++)
        json_append(items, json_new_int(sim->arena, i));
    if (sim_chance(sim, 500))
        json_set(each, "items", items);
    else
        json_set_int(each, "count", node->items);
    return "item";
}

static void write_for_each(const Writer *writer, const Node *node, Json *step) {
    Sim *sim = writer->sim;
    Json *each = json_edit_object(step, "forEach");
    json_set_int(each, "parallelism", sim_between(sim, 1, GRAPH_MAX_ITEMS));
    if (node->min_successes < node->items)
        json_set_int(each, "minSuccesses", node->min_successes);
    json_put_string(each, "failurePolicy", sim_chance(sim, 500) ? "FailFast" : "Finish");
    if (picks(writer, USE_DRAIN, 600))
        json_put_string(each, "failurePolicy", "Drain");
}

static void write_repeat(const Writer *writer, const Node *node, Json *step) {
    Sim *sim = writer->sim;
    Json *inputs = json_edit_object(step, "inputs");
    json_put_string(
        inputs, "p",
        text_format(sim->arena, "(previous.v ?? (%s)) + iteration", json_get_string(inputs, "p")));
    json_put_string(inputs, "TURN", "iteration");
    Json *repeat = json_edit_object(step, "repeat");
    json_put_string(repeat, "until",
                    text_format(sim->arena,
                                "outputs.v >= (previous.v ?? 0) * 0 and iteration == %d",
                                node->turns - !node->is_endless));
    json_set_int(repeat, "limit", node->turns);
    json_put_string(repeat, "delay", sim_chance(sim, 400) ? "1500ms" : NULL);
}

static void write_child(const Writer *writer, const Node *node, const char *slot, Json *step) {
    Writer child = {
        writer->sim, writer->features, node->child, false, writer->holds_step_slot || slot, slot};
    const Json *graph = write_graph(child);
    if (picks(writer, USE_GENERATED, 800)) {
        json_set(writer->graphs, node->name, graph);
        Json *workflow = json_edit_object(step, "workflow");
        json_put_string(workflow, "from",
                        text_format(writer->sim->arena, "params.graphs.%s", node->name));
        bool may_name_no_output = !node->items || (node->items > 0 && !node->min_successes);
        json_put(workflow, "outputs", may_name_no_output ? json_get(graph, "outputs") : NULL);
    } else {
        json_set(step, "workflow", graph);
    }
    if (picks(writer, USE_RETRY, 600))
        set_literal(writer, step, "retry", "{'limit': 1, 'delay': '1s'}");
    if (!writer->features->has[USE_WORKSPACE] && picks(writer, USE_CACHE, 500))
        set_literal(writer, step, "cache", "{'version': 1}");
}

// Gives a field's value to `computed` instead. `holder` is the object that has the field, if any.
static void compute(const Writer *writer, Json *owner, const char *holder, const char *field,
                    const char *name) {
    const Json *value = json_get(holder ? json_get(owner, holder) : owner, field);
    if (!value || !picks(writer, USE_COMPUTED, 800))
        return;
    Arena *arena = writer->sim->arena;
    json_set(json_edit_object(owner, "computed"), name,
             json_string(value)
                 ? json_new_string(arena, text_format(arena, "'%s'", json_string(value)))
                 : value);
    json_remove(holder ? json_edit_object(owner, holder) : owner, field);
}

static void write_computed(const Writer *writer, const Node *node, Json *step) {
    compute(writer, step, NULL, "timeout", "timeout");
    compute(writer, step, NULL, "sleep", "sleep");
    compute(writer, step, "retry", "limit", "retryLimit");
    compute(writer, step, "forEach", "parallelism", "parallelism");
    compute(writer, step, "gate", "message", "gateMessage");
    if (node->kind == NODE_POD && picks(writer, USE_COMPUTED, 500))
        set_literal(writer, json_edit_object(step, "computed"), "pod",
                    "{'metadata': {'labels': {'p': 'params.p'}}}");
}

static void write_action(const Writer *writer, const Node *node, Json *step) {
    Sim *sim = writer->sim;
    if (node->kind == NODE_GATE) {
        set_literal(writer, step, "gate", "{'message': 'Go on?'}");
        return;
    }
    if (node->kind == NODE_SLEEP) {
        json_put_string(step, "sleep",
                        text_format(sim->arena, "%" PRId64 "ms", sim_between(sim, 1, 5000)));
        return;
    }
    const char *slot = node->kind == NODE_SERVICE ? NULL : write_queue(writer, node, step);
    const char *item = node->items < 0 ? "0" : write_items(writer, node, step);
    json_put_string(json_edit_object(step, "inputs"), "p",
                    text_format(sim->arena, "%s + %s", sum_of(writer, node), item));
    if (node->items >= 0)
        write_for_each(writer, node, step);
    if (node->turns)
        write_repeat(writer, node, step);
    if (node->kind == NODE_CHILD) {
        write_child(writer, node, slot, step);
        return;
    }
    json_put_string(json_edit_object(step, "inputs"), "SLOT", slot);
    write_pod(writer, node, step);
}

static void write_step(const Writer *writer, const Node *node, Json *step) {
    Arena *arena = writer->sim->arena;
    json_put_string(step, "name", node->name);
    for (int i = 0; i < writer->graph->count; i++)
        if (node_is_after(node, i))
            json_append(json_edit_list(step, "after"),
                        json_new_string(arena, writer->graph->nodes[i].name));
    if (node->has_condition)
        json_put_string(step, "when", text_format(arena, "(%s) %% 2 == 0", sum_of(writer, node)));
    json_put_string(step, "afterSkip", node->runs_after_skip ? "Run" : NULL);
    if (node->allows_failure)
        json_set_bool(step, "allowFailure", true);
    json_put_string(step, "timeout", node->fate == FATE_TIMES_OUT ? "6s" : NULL);
    write_action(writer, node, step);
    write_computed(writer, node, step);
    if (node->kind == NODE_POD && node->fate != FATE_OOM && picks(writer, USE_OBJECTS, 700))
        rewrite_as_object_step(arena, step);
}

static Json *write_graph(Writer writer) {
    static const char *const KEEP[] = {"None", "None", "Failed", "All"};
    Sim *sim = writer.sim;
    Json *spec = json_literal(sim->arena, "{'params': {'p': 0}}");
    writer.graphs = json_new_object(sim->arena);
    Builder output = {.arena = sim->arena};
    builder_add(&output, "0");
    Json *steps[GRAPH_MAX_NODES];
    for (int i = 0; i < writer.graph->count; i++) {
        const Node *node = &writer.graph->nodes[i];
        steps[i] = json_append_object(json_edit_list(spec, node->is_finally ? "finally" : "steps"));
        write_step(&writer, node, steps[i]);
        if (node_has_value(node) && !node->is_finally)
            add_value(&output, node);
    }
    if (writer.features->has[USE_FILES])
        files_add_to_steps(sim, writer.graph, steps);
    json_put_string(json_edit_object(spec, "outputs"), "v", output.data);
    json_put(json_edit_object(spec, "params"), "graphs",
             json_count(writer.graphs) ? writer.graphs : NULL);
    if (!writer.graph->fails_fast)
        json_put_string(spec, "failurePolicy", writer.graph->drains ? "Drain" : "Finish");
    if (writer.graph->has_timeout && picks(&writer, USE_COMPUTED, 800))
        json_set_int(json_edit_object(spec, "computed"), "timeout", 15);
    else
        json_put_string(spec, "timeout", writer.graph->has_timeout ? "15s" : NULL);
    if (picks(&writer, USE_PARALLELISM, 800))
        json_set_int(spec, "parallelism", sim_between(sim, 1, 2));
    compute(&writer, spec, NULL, "parallelism", "parallelism");
    if (picks(&writer, USE_KEEP_PODS, 900))
        json_put_string(spec, "keepPods", KEEP[sim_between(sim, 0, COUNT_OF(KEEP) - 1)]);
    if (picks(&writer, USE_TTL, writer.is_top ? 800 : 500))
        json_put_string(spec, "ttl", sim_chance(sim, 500) ? "1s" : "20s");
    return spec;
}

Json *graph_spec(Sim *sim, const Features *features, const Graph *graph) {
    bool waits = features->has[USE_RUN_QUEUE];
    Writer writer = {sim, features, graph, true, false, waits ? "'" RUN_QUEUE "'" : NULL};
    Json *spec = write_graph(writer);
    json_put_string(spec, "queue", waits ? RUN_QUEUE : NULL);
    // No run of faults is long enough to use these disruptions up.
    set_literal(&writer, spec, "defaults",
                "{'image': 'i', 'retry': {'disruptions': 1000, 'delay': '1s', 'maxDelay': '2s'}}");
    if (features->has[USE_WARM])
        json_set_bool(json_edit_object(spec, "defaults"), "warm", true);
    if (features->has[USE_METADATA])
        set_literal(&writer, spec, "metadata", "{'labels': {'one': '1'}}");
    if (features->has[USE_WORKSPACE])
        set_literal(&writer, spec, "workspace", "{'size': '1Gi'}");
    return spec;
}
