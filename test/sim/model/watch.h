// The server's end of a watch.
#pragma once

#include "model/selector.h"

typedef struct {
    Kind kind;
    Selector selector;
    bool is_metadata_only;
} View;

typedef struct Watch {
    Sim *sim;
    Arena *arena;
    View view;
    bool wants_bookmarks;
    int64_t version; // the newest that the client has been told of
    int64_t ends_at_ms;

    Builder pending; // events that are not yet delivered
    bool has_ended;
    void (*on_pending)(void *context); // there are new events, or it has ended
    void *context;

    Alarm tick;
    struct Watch *prev, *next;
} Watch;

void watches_start(Sim *sim);

// Takes `arena`, which holds the view. The events since `version` are pending at once.
Watch *watch_open(Sim *sim, Arena *arena, View view, int64_t version, int64_t timeout_ms,
                  bool wants_bookmarks);
void watch_expire(Watch *watch); // ends it with a 410
void watch_free(Watch *watch);

// An object as the view shows it.
void view_add_object(const View *view, Builder *out, const Stored *stored);
