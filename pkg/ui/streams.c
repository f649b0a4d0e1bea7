#include "ui/streams.h"

#include "base/hash.h"
#include "base/memory.h"
#include "ui/replies.h"
#include "ui/views.h"

#include <stdlib.h>
#include <utlist.h>

#define TICK_MS (5 * SECOND_MS)

enum {
    MOST_QUERIES = 64,
    // After a reading, a query rests this long, and as long again as the reading took. So changes
    // gather, and a dear view leaves time for the others.
    LEAST_REST_MS = 40,
};

typedef struct {
    Feed *feed;
    uint64_t version;
} Source;

typedef struct {
    const char *key;
    const Json *query;
    Arena *arena; // of `sources`
    VECTOR(Source) sources;
    bool is_stale, depends_on_time;
    MonotonicTime rests_until;
    uint64_t sent_hash;
} Subscription;

typedef struct Stream {
    Streams *streams;
    Exchange *exchange;
    VECTOR(Subscription) subscriptions;
    bool owes_state, was_connected;
    struct Stream *prev, *next;
} Stream;

struct Streams {
    const UiOptions *options;
    Io *io;
    Feeds feeds;
    Stream *open;
    IoTimer *sender, *ticker;
    bool is_sender_due;
};

static void wake(void *context) {
    Streams *streams = context;
    if (!streams->is_sender_due)
        streams->io->timer_start(streams->io, streams->sender, 0);
    streams->is_sender_due = true;
}

typedef struct {
    Reading reading;
    const Json *view;
} Answer;

static void answer(void *context) {
    Answer *result = context;
    result->view = views_answer(&result->reading);
}

static const char *frame_of(const Answer *result, const char *key) {
    const Reading *reading = &result->reading;
    if (!result->view && !reading->problem)
        return NULL;
    Json *frame = json_new_object(reading->arena);
    json_put_string(frame, "type", result->view ? "view" : "problem");
    json_set(frame, "key", json_new_string(reading->arena, key));
    json_put(frame, "view", result->view);
    if (!result->view) {
        Json *problem = json_edit_object(frame, "problem");
        json_put_string(problem, "kind", reading->problem);
        json_put_string(problem, "message", reading->message);
    }
    return json_encode(reading->arena, frame);
}

static void note_sources(Subscription *subscription, const Reading *reading) {
    arena_free(subscription->arena);
    subscription->arena = arena_new(ARENA_UNLIMITED);
    memset(&subscription->sources, 0, sizeof subscription->sources);
    for (size_t i = 0; i < reading->used.count; i++)
        VECTOR_PUSH(subscription->arena, &subscription->sources,
                    (Source){reading->used.items[i], reading->used.items[i]->version});
    subscription->depends_on_time = reading->depends_on_time;
    subscription->is_stale = false;
}

static void refresh(Stream *stream, Subscription *subscription) {
    Streams *streams = stream->streams;
    Io *io = streams->io;
    int64_t began_ms = io->monotonic_time(io).ms;
    Answer result = {{arena_new(ARENA_UNLIMITED),
                      streams->options,
                      &streams->feeds,
                      io->wall_time(io),
                      {subscription->query}}};
    Panic caught; // one object that cannot be shown must not end the server
    if (!guard_run(answer, &result, &caught))
        reading_fail(&result.reading, "invalid",
                     text_format(result.reading.arena, "this cannot be shown: %s", caught.message));
    note_sources(subscription, &result.reading);
    const char *frame = frame_of(&result, subscription->key);
    uint64_t hash = hash_quick(span_of(frame));
    if (frame && hash != subscription->sent_hash) {
        reply_line(stream->exchange, frame);
        subscription->sent_hash = hash;
    }
    arena_free(result.reading.arena);
    int64_t ended_ms = io->monotonic_time(io).ms;
    subscription->rests_until.ms = frame ? ended_ms + LEAST_REST_MS + (ended_ms - began_ms) : 0;
}

static bool is_outdated(const Subscription *subscription) {
    for (size_t i = 0; i < subscription->sources.count; i++)
        if (subscription->sources.items[i].version != subscription->sources.items[i].feed->version)
            return true;
    return subscription->is_stale;
}

// Why the cluster does not answer, or NULL.
static const char *outage_of(const Stream *stream) {
    for (size_t i = 0; i < stream->subscriptions.count; i++) {
        const Subscription *subscription = &stream->subscriptions.items[i];
        for (size_t j = 0; j < subscription->sources.count; j++) {
            const Feed *feed = subscription->sources.items[j].feed;
            if (feed->error.kind && !feed->is_refused)
                return feed->error.message;
        }
    }
    return NULL;
}

static void send_state(Stream *stream) {
    const char *outage = outage_of(stream);
    if (!stream->owes_state && stream->was_connected == !outage)
        return;
    stream->owes_state = false;
    stream->was_connected = !outage;
    Io *io = stream->streams->io;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Json *frame = json_new_object(arena);
    json_put_string(frame, "type", "cluster");
    json_set_bool(frame, "connected", !outage);
    json_set(frame, "message", json_new_string(arena, outage));
    json_set_int(frame, "now", io->wall_time(io).unix_ms);
    reply_line(stream->exchange, json_encode(arena, frame));
    arena_free(arena);
}

// A client that has not taken the last frames gets none, and later only the newest.
static void send_changes(void *context) {
    Streams *streams = context;
    Io *io = streams->io;
    streams->is_sender_due = false;
    int64_t next_ms = INT64_MAX;
    for (Stream *stream = streams->open; stream; stream = stream->next) {
        if (exchange_held_bytes(stream->exchange))
            continue;
        send_state(stream);
        for (size_t i = 0; i < stream->subscriptions.count; i++) {
            Subscription *subscription = &stream->subscriptions.items[i];
            if (!is_outdated(subscription))
                continue;
            if (subscription->rests_until.ms <= io->monotonic_time(io).ms)
                refresh(stream, subscription);
            else
                next_ms = MIN(next_ms, subscription->rests_until.ms);
        }
        send_state(stream);
    }
    if (next_ms != INT64_MAX)
        io->timer_start(io, streams->sender, MAX(next_ms - io->monotonic_time(io).ms, 0));
}

static void tick(void *context) {
    Streams *streams = context;
    for (Stream *stream = streams->open; stream; stream = stream->next) {
        stream->owes_state = true;
        for (size_t i = 0; i < stream->subscriptions.count; i++) {
            Subscription *subscription = &stream->subscriptions.items[i];
            subscription->is_stale |= subscription->depends_on_time;
            for (size_t j = 0; j < subscription->sources.count; j++)
                feed_keep(subscription->sources.items[j].feed);
        }
    }
    feeds_age(&streams->feeds, TICK_MS);
    wake(streams);
    streams->io->timer_start(streams->io, streams->ticker, TICK_MS);
}

static void on_drained(void *context) {
    wake(((Stream *)context)->streams);
}

static void on_closed(void *context) {
    Stream *stream = context;
    DL_DELETE(stream->streams->open, stream);
    for (size_t i = 0; i < stream->subscriptions.count; i++)
        arena_free(stream->subscriptions.items[i].arena);
}

void streams_open(Streams *streams, Exchange *exchange, const Json *queries) {
    if (json_count(queries) > MOST_QUERIES) {
        reply_refusal(
            exchange, HTTP_BAD_REQUEST,
            text_format(exchange->arena, "a watch takes at most %d queries", MOST_QUERIES));
        return;
    }
    Stream *stream = ARENA_NEW(exchange->arena, Stream);
    *stream = (Stream){streams, exchange, .owes_state = true};
    for (JsonMember query = json_members(queries); json_next(&query);)
        VECTOR_PUSH(exchange->arena, &stream->subscriptions,
                    (Subscription){query.key, query.value, .is_stale = true});
    DL_APPEND(streams->open, stream);
    exchange->context = stream;
    exchange->on_drained = on_drained;
    exchange->on_closed = on_closed;
    exchange_begin(exchange, TYPE_LINES);
    wake(streams);
}

Streams *streams_new(const UiOptions *options) {
    Io *io = kube_client_io(options->client);
    Streams *streams = memory_alloc(sizeof *streams);
    *streams = (Streams){options,
                         io,
                         {options->client, streams, wake},
                         .sender = io->timer_new(io, send_changes, streams),
                         .ticker = io->timer_new(io, tick, streams)};
    io->timer_start(io, streams->ticker, TICK_MS);
    // The first screen's runs can come while the browser starts.
    feeds_get(&streams->feeds, (FeedKey){KIND_WORKFLOW, options->namespace});
    return streams;
}

void streams_free(Streams *streams) {
    feeds_drop_all(&streams->feeds);
    streams->io->timer_free(streams->io, streams->sender);
    streams->io->timer_free(streams->io, streams->ticker);
    free(streams);
}
