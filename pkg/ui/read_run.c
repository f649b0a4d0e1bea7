// One run, with as much of its descendants as the terminal would read for its advice.
#include "api/names.h"
#include "ui/encode.h"
#include "ui/run_rows.h"
#include "ui/views.h"
#include "view/objects.h"

#include <stdlib.h>

enum { MOST_CHILDREN_READ = 200, MOST_ITEMS_SEARCHED = 500 };

typedef struct {
    Arena *arena;
    Map by_parent_step; // of RunRows
    size_t room;
} Descendants;

static Descendants descendants_in(Arena *arena, Feed *feed) {
    Descendants descendants = {arena, {.arena = arena}, MOST_CHILDREN_READ};
    const RunRows *all = run_rows(feed);
    for (size_t i = 0; i < all->count; i++) {
        const char *key = text_or(all->items[i]->parent_step, "");
        RunRows *rows = map_get(&descendants.by_parent_step, key);
        if (!rows) {
            rows = ARENA_NEW(arena, RunRows);
            map_put(&descendants.by_parent_step, key, rows);
        }
        VECTOR_PUSH(arena, rows, all->items[i]);
    }
    return descendants;
}

static void adopt(Descendants *descendants, RunTree *parent, const Json *child) {
    descendants->room--;
    VECTOR_PUSH(descendants->arena, &parent->children, run_tree_new(descendants->arena, child));
}

static int compare_indexes(const void *left, const void *right) {
    const RunRow *a = *(const RunRow *const *)left, *b = *(const RunRow *const *)right;
    return a->index == b->index ? strcmp(a->entry->name, b->entry->name)
                                : (a->index > b->index) - (a->index < b->index);
}

static void adopt_items(Descendants *descendants, RunTree *parent, const StepState *step,
                        RunRows *rows) {
    Arena *arena = descendants->arena;
    qsort(rows->items, rows->count, sizeof *rows->items, compare_indexes);
    Provenance provenance = provenance_copy(arena, &step->provenance);
    size_t shown = 0, searched = 0;
    for (size_t i = 0; i < rows->count && descendants->room; i++) {
        if (rows->items[i]->summary.activity.phase.health == HEALTH_GOOD)
            continue;
        RunTree child =
            run_tree_decode(arena, json_parse_or_null(arena, rows->items[i]->entry->text));
        if (item_child_stands_out(arena, step, &provenance, &child)) {
            adopt(descendants, parent, child.object);
            shown++;
        }
        if (shown == ITEM_CHILDREN_SHOWN || ++searched == MOST_ITEMS_SEARCHED)
            return;
    }
}

static void adopt_children(Descendants *descendants, RunTree *parent, const Step *step) {
    Arena *arena = descendants->arena;
    const StepState *state = run_tree_step(parent, step->name);
    RunRows *rows =
        map_get(&descendants->by_parent_step,
                text_format(arena, "%s/%s", text_or(string_at(parent->object, "metadata.uid"), ""),
                            step->name));
    if (rows && step->for_each)
        adopt_items(descendants, parent, state, rows);
    for (size_t i = 0; rows && !step->for_each && i < rows->count && descendants->room; i++)
        if (text_equal(rows->items[i]->entry->name, state->attempt_name))
            adopt(descendants, parent, json_parse_or_null(arena, rows->items[i]->entry->text));
}

// False while they are still on their way.
static bool add_descendants(Reading *reading, RunTree *root) {
    Arena *arena = reading->arena;
    const char *uid =
        text_or(label_of(root->object, LABEL_ROOT_UID), string_at(root->object, "metadata.uid"));
    FeedKey key = {KIND_WORKFLOW, reading->namespace,
                   text_format(arena, LABEL_ROOT_UID "=%s", text_or(uid, ""))};
    Feed *feed = reading_use(reading, key);
    Descendants descendants = descendants_in(arena, feed);
    VECTOR(RunTree *) queue = {0};
    VECTOR_PUSH(arena, &queue, root);
    for (size_t next = 0; next < queue.count; next++) {
        RunTree *parent = queue.items[next];
        for (size_t i = 0; parent->definition && i < parent->definition->step_count; i++)
            if (run_tree_shows_children_of(parent, &parent->definition->steps[i]))
                adopt_children(&descendants, parent, &parent->definition->steps[i]);
        for (size_t i = 0; i < parent->children.count; i++)
            VECTOR_PUSH(arena, &queue, parent->children.items[i]);
    }
    return feed->is_listed || feed->error.kind;
}

static const Json *parent_of(Arena *arena, const Json *run) {
    if (!label_of(run, LABEL_WORKFLOW) || !label_of(run, LABEL_STEP))
        return NULL;
    Json *parent = json_new_object(arena);
    set_text(arena, parent, "run", label_of(run, LABEL_WORKFLOW));
    set_text(arena, parent, "step", label_of(run, LABEL_STEP));
    set_text(arena, parent, "item", item_name_of(run));
    return parent;
}

static const Json *retry_of(Arena *arena, const RunTree *run, const Finder *finder) {
    if (!run_tree_has_ended(run))
        return NULL;
    Json *retry = json_new_object(arena);
    set_text(arena, retry, "obstacle", retry_obstacle(arena, run, finder));
    json_set_bool(retry, "templateHasChanged", template_has_changed(arena, run, finder));
    return retry;
}

const Json *read_run(Reading *reading) {
    Arena *arena = reading->arena;
    const Json *object = reading_object(reading, KIND_WORKFLOW, "name");
    if (!object)
        return NULL;
    RunTree *run = run_tree_new(arena, object);
    // Advice that lacks the child runs would give way to another a moment later.
    bool can_advise = !run_tree_has_children(run) || add_descendants(reading, run);
    reading->depends_on_time = !run_tree_has_ended(run);
    const Finder *finder = reading_finder(reading);
    const RunView *view = run_view(arena, run, finder, reading->now);

    Json *json = encode_summary(arena, &view->summary);
    json_set(json, "uid", json_path(object, "metadata.uid"));
    json_set_bool(json, "hasEnded", run_tree_has_ended(run));
    json_set_bool(json, "suspended", is_suspended(object));
    json_set_bool(json, "cancelled", json_bool(json_path(object, "spec.cancel"), false));
    set_text(arena, json, "resumes", view->resumes);
    json_set(json, "parent", parent_of(arena, object));
    json_set(json, "labels", json_shallow_copy(arena, json_path(object, "metadata.labels")));
    json_set(json, "params", encode_values(arena, json_get(run->spec, "params")));
    json_set(json, "outputs", encode_values(arena, view->summary.activity.outputs));
    json_set(json, "advice", encode_advice(reading, can_advise ? &view->advice : &(Advice){0}));
    Json *steps = json_edit_list(json, "steps");
    for (size_t i = 0; i < view->graph.count; i++)
        json_append(steps, encode_step(arena, run, &view->graph, i));
    json_set_bool(json, "hasEdges", view->graph.has_edges);
    json_add_texts(arena, json, "criticalPath", &view->critical_path);
    json_set(json, "retry", retry_of(arena, run, finder));
    return json;
}
