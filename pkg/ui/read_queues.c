// Queues, with the runs that hold their slots and wait for them.
#include "api/names.h"
#include "ui/encode.h"
#include "ui/run_rows.h"
#include "ui/views.h"
#include "view/object_views.h"
#include "view/objects.h"

#include <stdlib.h>

enum { MOST_WAITERS = 1000 };

typedef struct {
    const RunRow *run;
    const char *key;
    int64_t slots;
} Waiter;

typedef VECTOR(Waiter) Waiters;

static Json *encode_queue(Arena *arena, const Json *object, const QueueView *view) {
    Json *json = encode_object(arena, object, view->heading, &view->advice);
    json_set_int(json, "slots", view->slots);
    json_set_int(json, "used", view->used);
    json_set_int(json, "waiting", view->waiting);
    json_set_bool(json, "suspended", view->is_suspended);
    return json;
}

const Json *read_queues(Reading *reading) {
    Arena *arena = reading->arena;
    const Json *objects = reading_list(reading, KIND_QUEUE);
    if (!objects)
        return NULL;
    Json *json = json_new_object(arena), *items = json_edit_list(json, "items");
    for (size_t i = 0; i < json_count(objects); i++) {
        QueueView view = queue_view(arena, json_at(objects, i));
        json_append(items, encode_queue(arena, json_at(objects, i), &view));
    }
    return json;
}

static int compare_waiters(const void *left, const void *right) {
    const Waiter *a = left, *b = right;
    if (a->run->priority != b->run->priority)
        return a->run->priority > b->run->priority ? -1 : 1;
    int order = run_summaries_compare(&b->run->summary, &a->run->summary);
    return order ? order : strcmp(a->key, b->key);
}

static Waiters waiters_of(Reading *reading, const char *queue) {
    FeedKey key = {KIND_WORKFLOW, reading->namespace, LABEL_COMPLETED "!=true"};
    const RunRows *runs = run_rows(reading_use(reading, key));
    Waiters waiters = {0};
    for (size_t i = 0; i < runs->count; i++) {
        const RunRow *run = runs->items[i];
        for (size_t j = 0; j < run->tickets.count; j++) {
            const Ticket *ticket = &run->tickets.items[j];
            if (ticket->is_held || !text_equal(ticket->queue, queue))
                continue;
            // The tickets of one key stand together.
            Waiter *last = waiters.count ? &waiters.items[waiters.count - 1] : NULL;
            if (last && last->run == run && text_equal(last->key, ticket->key))
                last->slots++;
            else
                VECTOR_PUSH(reading->arena, &waiters, (Waiter){run, ticket->key, 1});
        }
    }
    if (waiters.count > 1)
        qsort(waiters.items, waiters.count, sizeof *waiters.items, compare_waiters);
    return waiters;
}

static Json *add_claim(Arena *arena, Json *list, const char *run, const char *key, int64_t slots) {
    Json *json = json_append_object(list);
    set_text(arena, json, "run", text_or(run, ""));
    set_text(arena, json, "key", text_is_empty(key) ? NULL : key);
    json_set_int(json, "slots", slots);
    return json;
}

const Json *read_queue(Reading *reading) {
    Arena *arena = reading->arena;
    const Json *object = reading_object(reading, KIND_QUEUE, "name");
    if (!object)
        return NULL;
    QueueView view = queue_view(arena, object);
    Json *json = encode_queue(arena, object, &view);
    json_set(json, "advice", encode_advice(reading, &view.advice));
    Json *holders = json_edit_list(json, "holders");
    for (size_t i = 0; i < view.holders.count; i++) {
        const HolderView *holder = &view.holders.items[i];
        add_claim(arena, holders, holder->workflow, holder->key, holder->slots);
    }
    Json *list = json_edit_list(json, "waiters");
    Waiters waiters = waiters_of(reading, name_of(object));
    for (size_t i = 0; i < MIN(waiters.count, (size_t)MOST_WAITERS); i++) {
        const Waiter *waiter = &waiters.items[i];
        Json *claim = add_claim(arena, list, waiter->run->entry->name, waiter->key, waiter->slots);
        json_set_int(claim, "priority", waiter->run->priority);
        set_time(claim, "createdAt", waiter->run->summary.created_at);
    }
    return json;
}
