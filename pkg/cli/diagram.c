// Nodes are named by number, and labelled with nothing but DNS labels and Pawl's own words, so no
// text needs escaping and no step's name can be taken for a keyword.
#include "cli/diagram.h"

#include "api/phase.h"

static const char *const FILLS[] = {
    [STEP_WAITING] = "#fff3bf",   [STEP_PENDING] = "#fff3bf", [STEP_RUNNING] = "#a5d8ff",
    [STEP_SUCCEEDED] = "#b2f2bb", [STEP_FAILED] = "#ffc9c9",  [STEP_SKIPPED] = "#e9ecef",
    [STEP_ABORTED] = "#ffd8a8",
};

static const struct {
    const char *note, *open, *close, *shape;
} LOOKS[] = {
    [STEP_POD] = {NULL, "[", "]", "box"},
    [STEP_SERVICE] = {"service", "[(", ")]", "cylinder"},
    [STEP_GATE] = {"gate", "{{", "}}", "hexagon"},
    [STEP_SLEEP] = {"sleep", "([", "])", "ellipse"},
    [STEP_WORKFLOW] = {"workflow", "[[", "]]", "box3d"},
};

typedef struct {
    Builder out;
    bool is_dot;
    const Definition *definition;
    const Json *steps; // their status
} Diagram;

static void draw_node(Diagram *diagram, size_t index, const char *indent) {
    const Step *step = &diagram->definition->steps[index];
    StepPhase phase =
        step_phase_named(json_get_string(json_get(diagram->steps, step->name), "phase"));
    const char *notes[] = {LOOKS[step->kind].note, step->for_each ? "forEach" : NULL,
                           step->when ? "when" : NULL, step_phase_name(phase)};
    Builder label = {.arena = diagram->out.arena};
    builder_add(&label, step->name);
    const char *separator = diagram->is_dot ? "\\n" : "<br>";
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        if (notes[i]) {
            builder_format(&label, "%s%s", separator, notes[i]);
            separator = ", ";
        }
    }
    if (diagram->is_dot) {
        builder_format(&diagram->out, "%ss%zu [label=\"%s\", shape=%s", indent, index,
                       builder_text(&label), LOOKS[step->kind].shape);
        if (FILLS[phase])
            builder_format(&diagram->out, ", style=filled, fillcolor=\"%s\"", FILLS[phase]);
        builder_add(&diagram->out, "];\n");
        return;
    }
    builder_format(&diagram->out, "%ss%zu%s\"%s\"%s\n", indent, index, LOOKS[step->kind].open,
                   builder_text(&label), LOOKS[step->kind].close);
    if (FILLS[phase])
        builder_format(&diagram->out, "%sstyle s%zu fill:%s,color:#000\n", indent, index,
                       FILLS[phase]);
}

const char *diagram_draw(Arena *arena, DiagramLanguage language, const Definition *definition,
                         const Json *status) {
    bool is_dot = language == DIAGRAM_DOT;
    Diagram diagram = {{.arena = arena}, is_dot, definition, json_get(status, "steps")};
    Builder *out = &diagram.out;
    builder_add(out, is_dot ? "digraph {\n" : "flowchart TD\n");
    for (size_t i = 0; i < definition->main_count; i++)
        draw_node(&diagram, i, "  ");
    if (definition->step_count > definition->main_count) {
        builder_add(out, is_dot ? "  subgraph cluster_finally {\n    label=\"finally\";\n"
                                : "  subgraph finally\n");
        for (size_t i = definition->main_count; i < definition->step_count; i++)
            draw_node(&diagram, i, "    ");
        builder_add(out, is_dot ? "  }\n" : "  end\n");
    }
    for (size_t i = 0; i < definition->step_count; i++) {
        const StepIndexes *dependencies = &definition->steps[i].dependencies;
        for (size_t j = 0; j < dependencies->count; j++)
            builder_format(out, "  s%zu %s s%zu%s\n", dependencies->items[j], is_dot ? "->" : "-->",
                           i, is_dot ? ";" : "");
    }
    builder_add(out, is_dot ? "}\n" : "");
    return builder_text(out);
}
