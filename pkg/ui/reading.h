// One attempt to answer a query from the feeds. It never waits: it notes the feeds that it has
// read, and is made again when one of them changes.
#pragma once

#include "ui/feeds.h"
#include "ui/fields.h"
#include "ui/server.h"
#include "view/advice.h"

typedef VECTOR(Feed *) FeedList;

typedef struct {
    Arena *arena;
    const UiOptions *options;
    Feeds *feeds;
    WallTime now;
    Fields query;

    FeedList used;
    bool depends_on_time;
    const char *problem, *message; // a Problem's kind, if there is one
    const char *namespace;         // of the object that it is about
} Reading;

Feed *reading_use(Reading *reading, FeedKey key);            // with whatever it holds so far
bool reading_is_refused(Reading *reading, const Feed *feed); // if so, that is the problem

// The object that the query names, by `namespace` and `name_key`. NULL with a problem, and until it
// has come.
const Json *reading_object(Reading *reading, Kind kind, const char *name_key);

const Finder *reading_finder(Reading *reading); // in the namespace of that object
void *reading_fail(Reading *reading, const char *problem, const char *message); // always NULL

// A JSON list of the objects of a kind in the query's namespace, or in all, in the order of their
// names. NULL with a problem, and until it has come.
const Json *reading_list(Reading *reading, Kind kind);

const Json *feed_sorted_objects(Arena *arena, const Feed *feed); // by namespace and name
