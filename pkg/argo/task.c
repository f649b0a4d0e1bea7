// What the tasks of a graph look up and note of each other.
#include "argo/graph.h"

Task *graph_task(const Graph *graph, const char *argo_name) {
    for (size_t i = 0; i < graph->count; i++)
        if (text_equal(graph->tasks[i].call->name, argo_name))
            return &graph->tasks[i];
    return NULL;
}

Term task_fact(Arena *arena, const Task *task, const char *fact) {
    Term step = term_member(arena, term_code("steps", SORT_OBJECT), task->name, SORT_OBJECT);
    return term_member(arena, step, fact, SORT_TEXT);
}

void task_note_read(Arena *arena, Task *reader, const Task *task) {
    VECTOR_PUSH(arena, &reader->reads, (Task *)task);
}
