#include "kube/watch.h"

#include "base/json_slice.h"
#include "kube/backoff.h"
#include "kube/frames.h"
#include "kube/wire.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// The server is asked to end each watch soon. One that outlives that has a dead connection, which
// TCP cannot tell through a proxy. Together these keep the time to notice it under a minute.
enum { SHORTEST_WATCH_S = 35, WATCH_SPREAD_S = 10, WATCH_GRACE_S = 8 };

enum {
    PAGE_OBJECTS = 500,
    PAGE_BYTES = 8 << 20, // aimed at; the client cuts off a reply of twice as much
    PAGE_CHANGE = 4,      // the most that a page grows by, and the least that it shrinks by if cut
    // The server reads a whole page before it sends any, so one that is cut off is dear.
    FIRST_PAGE_OBJECTS = PAGE_BYTES / KUBE_LARGEST_OBJECT_BYTES,
    FIRST_BACKOFF_MS = 200,
    LONGEST_BACKOFF_MS = 5000,
    LONGEST_RETRY_AFTER_MS = 32000,
    HEALTHY_AFTER_MS = 900, // a quiet watch that ends sooner has failed
    LONGEST_VERSION_BYTES = 128,
};

// What the timer starts, or what is under way.
typedef enum {
    STATE_LISTING,
    STATE_CHECKING, // whether the server is there, and has not gone back in time
    STATE_WATCHING,
} WatchState;

struct KubeWatch {
    KubeClient *client;
    Io *io;
    Arena *arena;
    WatchOptions options;

    WatchState state;
    IoTimer *timer;
    KubeCall *call;
    char version[LONGEST_VERSION_BYTES];
    int page_objects;
    Buffer continuation; // of the page that was asked for, as JSON
    Frames frames;
    MonotonicTime started_at;
    int64_t deadline_ms;
    bool has_delivered;
    int failures;
    bool has_told_error;

    // A callback may free the watch. Its memory stays until the handler returns.
    bool is_handling, is_freed;
};

// Orders two resourceVersions of one kind, as strcmp would.
static int compare_versions(const char *a, const char *b) {
    size_t a_length = strlen(a), b_length = strlen(b);
    return a_length == b_length ? strcmp(a, b) : a_length < b_length ? -1 : 1;
}

static void release(KubeWatch *watch) {
    frames_reset(&watch->frames);
    buffer_clear(&watch->continuation);
    arena_free(watch->arena);
}

static KubeWatch *begin_handling(void *context) {
    KubeWatch *watch = context;
    watch->is_handling = true;
    return watch;
}

static void end_handling(KubeWatch *watch) {
    watch->is_handling = false;
    if (watch->is_freed)
        release(watch);
}

// False if the callback freed the watch.
static bool tell(KubeWatch *watch, void (*callback)(void *context)) {
    if (callback)
        callback(watch->options.context);
    return !watch->is_freed;
}

static bool tell_recovered(KubeWatch *watch) {
    if (!watch->has_told_error)
        return true;
    watch->has_told_error = false;
    return tell(watch, watch->options.on_recovered);
}

static void enter(KubeWatch *watch, WatchState state, int64_t delay_ms) {
    kube_cancel(watch->call);
    watch->call = NULL;
    watch->state = state;
    if (state == STATE_LISTING)
        *watch->version = '\0';
    watch->io->timer_start(watch->io, watch->timer, delay_ms);
}

static int64_t count_failure(KubeWatch *watch) {
    watch->failures = MIN(watch->failures + 1, 100);
    return backoff_ms(watch->io, watch->failures, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
}

static void fail(KubeWatch *watch, const KubeResponse *response) {
    bool is_first = !watch->failures;
    int64_t wait_ms = count_failure(watch);
    wait_ms = MAX(wait_ms, MIN(response->retry_after_ms, LONGEST_RETRY_AFTER_MS));
    if (response->error.kind == ERROR_GONE ||
        text_equal(response->cause, "ResourceVersionTooLarge")) {
        enter(watch, STATE_LISTING, is_first ? 0 : wait_ms);
        return;
    }
    // If the kind is gone, so are its objects, with no event.
    bool must_list = watch->state == STATE_LISTING || response->error.kind == ERROR_NOT_FOUND;
    enter(watch, must_list ? STATE_LISTING : STATE_CHECKING, wait_ms);
    watch->has_told_error = true;
    if (watch->options.on_error)
        watch->options.on_error(watch->options.context, response);
}

static void fail_as(KubeWatch *watch, HttpResponse reply) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    KubeResponse response = wire_read(scratch, &reply, false);
    fail(watch, &response);
    arena_free(scratch);
}

// Leaves `version` alone unless the object or list has one.
static bool read_version(Span object, char version[LONGEST_VERSION_BYTES]) {
    Span quoted = json_slice_get(json_slice_get(object, "metadata"), "resourceVersion");
    if (quoted.length <= 2 || quoted.length > LONGEST_VERSION_BYTES || *quoted.data != '"')
        return false;
    (void)snprintf(version, LONGEST_VERSION_BYTES, "%.*s", (int)quoted.length - 2, quoted.data + 1);
    return true;
}

static KubeRequest request_for(KubeWatch *watch, const char *query) {
    const WatchOptions *options = &watch->options;
    return (KubeRequest){
        .kind = options->kind,
        .other_kind = options->other_kind,
        .namespace = options->namespace,
        .label_selector = options->label_selector,
        .field_selector = options->field_selector,
        .query = query,
        .accept = options->is_metadata_only ? KUBE_ACCEPT_METADATA : KUBE_ACCEPT_JSON,
        .context = watch,
    };
}

static void on_page(void *context, const KubeResponse *response);

// With no resourceVersion, which could give a list older than what was already seen.
static void ask_for_page(KubeWatch *watch) {
    Span continuation = buffer_span(&watch->continuation);
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const char *token = text_url_escape(scratch, json_parse_string(scratch, continuation));
    KubeRequest request =
        request_for(watch, text_format(scratch, "limit=%d%s%s", watch->page_objects,
                                       *token ? "&continue=" : "", token));
    request.on_done = on_page;
    watch->call = kube_send(watch->client, &request);
    arena_free(scratch);
}

// How many objects of the size that this reply shows would make a page of PAGE_BYTES.
static int fitting_objects(size_t objects, Span reply) {
    return (int)MAX(MIN(objects * PAGE_BYTES / MAX(reply.length, 1), PAGE_OBJECTS), 1);
}

// The reply was cut off among its items, so only a search finds where they begin.
static size_t count_whole_items(Span cut) {
    static const char KEY[] = "\"items\":";
    const char *key = memmem(cut.data, cut.length, KEY, strlen(KEY));
    size_t start = key ? (size_t)(key - cut.data) + strlen(KEY) : cut.length, count = 0;
    for (JsonSlice item = json_slice_open((Span){cut.data + start, cut.length - start});
         json_slice_next(&item);)
        count++;
    return count;
}

static void read_page(KubeWatch *watch, Span page) {
    char version[LONGEST_VERSION_BYTES];
    if (!read_version(page, version)) {
        fail_as(watch, (HttpResponse){.failure = "the reply to a list has no resourceVersion"});
        return;
    }
    size_t count = 0;
    for (JsonSlice item = json_slice_open(json_slice_get(page, "items")); json_slice_next(&item);
         count++) {
        watch->options.on_object(watch->options.context, WATCH_LISTED, item.value);
        if (watch->is_freed)
            return;
    }
    Span continuation = json_slice_get(json_slice_get(page, "metadata"), "continue");
    if (continuation.length > 2 && *continuation.data == '"') {
        watch->page_objects =
            MIN(fitting_objects(MAX(count, 1), page), watch->page_objects * PAGE_CHANGE);
        buffer_clear(&watch->continuation);
        buffer_add(&watch->continuation, continuation);
        ask_for_page(watch);
        return;
    }
    memcpy(watch->version, version, sizeof version);
    enter(watch, STATE_WATCHING, 0);
    if (tell_recovered(watch))
        tell(watch, watch->options.on_list_done);
}

static void on_page(void *context, const KubeResponse *response) {
    KubeWatch *watch = begin_handling(context);
    watch->call = NULL;
    if (response->is_cut && watch->page_objects > 1) {
        int fitting = fitting_objects(count_whole_items(response->body), response->body);
        watch->page_objects = MAX(MIN(fitting, watch->page_objects / PAGE_CHANGE), 1);
        ask_for_page(watch);
    } else if (response->error.kind) {
        fail(watch, response);
    } else {
        read_page(watch, response->body);
    }
    end_handling(watch);
}

// After etcd is restored from a backup, a watch from a version that it has not reached stays
// silent.
static void on_checked(void *context, const KubeResponse *response) {
    KubeWatch *watch = begin_handling(context);
    watch->call = NULL;
    char current[LONGEST_VERSION_BYTES];
    if (response->error.kind)
        fail(watch, response);
    else if (read_version(response->body, current) &&
             compare_versions(current, watch->version) >= 0)
        enter(watch, STATE_WATCHING, 0);
    else
        enter(watch, STATE_LISTING, 0);
    end_handling(watch);
}

static void start_checking(KubeWatch *watch) {
    KubeRequest request = request_for(watch, "limit=1");
    request.label_selector = NULL; // the first object will do, and costs the server no search
    request.accept = KUBE_ACCEPT_METADATA;
    request.on_done = on_checked;
    watch->call = kube_send(watch->client, &request);
}

// False if the stream is no longer to be read.
static bool take_frame(KubeWatch *watch, FrameType type, Span object) {
    static const WatchEvent EVENTS[] = {[FRAME_ADDED] = WATCH_ADDED,
                                        [FRAME_MODIFIED] = WATCH_MODIFIED,
                                        [FRAME_DELETED] = WATCH_DELETED};
    if (type == FRAME_MALFORMED) {
        fail_as(watch, (HttpResponse){.failure = "a watch sent something that is not an event"});
        return false;
    }
    if (type == FRAME_ERROR) {
        int64_t code = 0;
        if (!span_to_int(json_slice_get(object, "code"), &code) || code < 400 || code > 599)
            code = 500;
        fail_as(watch, (HttpResponse){.status = (int)code, .body = object});
        return false;
    }
    watch->has_delivered = true;
    watch->failures = 0;
    if (!tell_recovered(watch))
        return false;
    if (type != FRAME_BOOKMARK)
        watch->options.on_object(watch->options.context, EVENTS[type], object);
    if (watch->is_freed)
        return false;
    (void)read_version(object, watch->version);
    return true;
}

static void on_stream_data(void *context, Span data) {
    KubeWatch *watch = begin_handling(context);
    Span object;
    FrameType type;
    while ((type = frames_next(&watch->frames, &data, &object)) && take_frame(watch, type, object))
        continue;
    end_handling(watch);
}

static void on_stream_end(void *context, const KubeResponse *response) {
    KubeWatch *watch = begin_handling(context);
    watch->call = NULL;
    int64_t lasted_ms = watch->io->monotonic_time(watch->io).ms - watch->started_at.ms;
    bool was_cut = response->was_sent && !response->status;
    bool was_healthy = watch->has_delivered || lasted_ms >= HEALTHY_AFTER_MS;
    bool is_overdue = lasted_ms >= watch->deadline_ms - SECOND_MS; // Io may time it differently
    if (was_cut && is_overdue) {
        watch->io->reconnect(watch->io, HTTP_LANE_API); // its idle connections are as likely dead
        fail_as(watch, (HttpResponse){.failure = "the connection to the API server went silent"});
    } else if (was_cut && was_healthy) {
        enter(watch, watch->has_delivered ? STATE_WATCHING : STATE_CHECKING, 0);
    } else if (response->error.kind) {
        fail(watch, response);
    } else if (was_healthy) {
        watch->failures = 0;
        enter(watch, STATE_WATCHING, 0);
        tell_recovered(watch);
    } else {
        enter(watch, STATE_WATCHING, count_failure(watch));
    }
    end_handling(watch);
}

static void start_watching(KubeWatch *watch) {
    Io *io = watch->io;
    // A quiet watch shows that it works only by ending, so the first after an error is brief.
    int64_t seconds =
        watch->has_told_error ? 1 : SHORTEST_WATCH_S + (int64_t)(io->random(io) % WATCH_SPREAD_S);
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    KubeRequest request =
        request_for(watch, text_format(scratch,
                                       "watch=true&allowWatchBookmarks=true&resourceVersion=%s"
                                       "&timeoutSeconds=%" PRId64,
                                       text_url_escape(scratch, watch->version), seconds));
    request.timeout_ms = watch->deadline_ms = (seconds + WATCH_GRACE_S) * SECOND_MS;
    request.is_single_try = true;
    request.on_data = on_stream_data;
    request.on_done = on_stream_end;
    watch->started_at = io->monotonic_time(io);
    watch->has_delivered = false;
    watch->call = kube_send(watch->client, &request);
    arena_free(scratch);
}

static void on_timer(void *context) {
    KubeWatch *watch = begin_handling(context);
    frames_reset(&watch->frames);
    switch (watch->state) {
    case STATE_LISTING:
        buffer_clear(&watch->continuation);
        if (tell(watch, watch->options.on_list_begin))
            ask_for_page(watch);
        break;
    case STATE_CHECKING:
        start_checking(watch);
        break;
    case STATE_WATCHING:
        start_watching(watch);
        break;
    }
    end_handling(watch);
}

KubeWatch *kube_watch_new(KubeClient *client, const WatchOptions *options) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Io *io = kube_client_io(client);
    KubeWatch *watch = ARENA_NEW(arena, KubeWatch);
    *watch = (KubeWatch){
        .client = client,
        .io = io,
        .arena = arena,
        .options = *options,
        .timer = io->timer_new(io, on_timer, watch),
        .page_objects = FIRST_PAGE_OBJECTS,
    };
    watch->options.namespace = text_copy(arena, options->namespace);
    watch->options.label_selector = text_copy(arena, options->label_selector);
    watch->options.field_selector = text_copy(arena, options->field_selector);
    enter(watch, STATE_LISTING, 0);
    return watch;
}

void kube_watch_free(KubeWatch *watch) {
    if (!watch)
        return;
    kube_cancel(watch->call);
    watch->io->timer_free(watch->io, watch->timer);
    watch->is_freed = true;
    if (!watch->is_handling)
        release(watch);
}

const char *kube_watch_version(const KubeWatch *watch) {
    return *watch->version ? watch->version : NULL;
}
