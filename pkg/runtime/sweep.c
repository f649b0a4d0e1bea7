#include "runtime/sweep.h"

#include "api/names.h"
#include "api/phase.h"
#include "base/json_slice.h"
#include "kube/watch.h"
#include "runtime/call.h"
#include "runtime/expiries.h"

#include <inttypes.h>
#include <utlist.h>

#define COMPLETED_SELECTOR LABEL_COMPLETED "=true"

enum {
    PERIOD_MS = 60 * 1000,
    RETRY_MS = 5000, // also the longest sleep, so that a jump of the clock is noticed
    MAX_ACTIVE_CHORES = 8,
    RUNS_PER_PAGE = 10, // they come whole, up to 1.5 MiB each, and a reply may have 16 MiB
    RESULTS_PER_PAGE = 500,
};

typedef struct Chore Chore;

// One call, and what to do with a 2xx.
struct Chore {
    Arena *arena;
    Sweep *sweep;
    KubeRequest request;
    KubeCall *call;
    void (*on_success)(Chore *chore, Arena *scratch, Span body);
    bool is_about_copy; // else it is part of a pass over what has expired
    Chore *prev, *next;
};

struct Sweep {
    Arena *arena;
    Io *io;
    KubeClient *client;
    const Logger *logger;
    TextList namespaces; // a NULL stands for all
    VECTOR(KubeWatch *) watches;
    IoTimer *timer;
    MonotonicTime fires_at, period_ends_at;
    Expiries expiries;

    Chore *waiting, *active, *postponed;
    size_t active_count;
    size_t pass_chores[KIND_COUNT];
};

static void on_chore_done(void *context, const KubeResponse *response);

static int64_t now_s(const Sweep *sweep) {
    return sweep->io->wall_time(sweep->io).unix_ms / SECOND_MS;
}

static void start_chores(Sweep *sweep) {
    while (sweep->waiting && sweep->active_count < MAX_ACTIVE_CHORES) {
        Chore *chore = sweep->waiting;
        DL_DELETE(sweep->waiting, chore);
        DL_APPEND(sweep->active, chore);
        sweep->active_count++;
        chore->call = kube_send(sweep->client, &chore->request);
    }
}

static void add_chore(Sweep *sweep, Chore **list, Chore model) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Chore *chore = arena_copy(arena, &model, sizeof model);
    KubeRequest *request = &chore->request;
    chore->arena = arena;
    chore->sweep = sweep;
    request->namespace = text_copy(arena, request->namespace);
    request->name = text_copy(arena, request->name);
    request->label_selector = text_copy(arena, request->label_selector);
    request->query = text_copy(arena, request->query);
    if (request->body.length)
        request->body.data = text_from_span(arena, request->body);
    request->context = chore;
    request->on_done = on_chore_done;
    sweep->pass_chores[request->kind] += !chore->is_about_copy;
    DL_APPEND(*list, chore);
}

static bool has_ended(Arena *scratch, const Object *run) {
    const char *phase = json_slice_string(scratch, json_slice_get(run->status, "phase"));
    return run_phase_is_terminal(run_phase_named(phase));
}

// Someone else put the label there, on a copy or on a run that Pawl has not finished with.
static bool is_suspect(const Object *run) {
    return object_is_completed(run) &&
           (!object_is_completed_by_pawl(run) || object_has_finalizer(run, FINALIZER_CLEANUP));
}

static void strip_if_unfinished(Chore *chore, Arena *scratch, Span body) {
    const Object *run = object_decode(scratch, KIND_WORKFLOW, body, NULL);
    if (!run || !is_suspect(run) ||
        (has_ended(scratch, run) && !object_has_finalizer(run, FINALIZER_CLEANUP)))
        return;
    Json *patch = json_new_object(scratch);
    Json *metadata = json_edit_object(patch, "metadata");
    json_put_string(metadata, "resourceVersion", run->resource_version);
    json_set(json_edit_object(metadata, "annotations"), ANNOTATION_COMPLETED_UID, NULL);
    Json *labels = json_edit_object(metadata, "labels");
    json_set(labels, LABEL_COMPLETED, NULL);
    json_set(labels, LABEL_PHASE, NULL);
    json_set(labels, LABEL_EXPIRES, NULL);
    LOG(chore->sweep->logger, LOG_INFO, "removing the completed labels from an unfinished run",
        "namespace", run->namespace, "name", run->name);
    add_chore(chore->sweep, &chore->sweep->waiting,
              (Chore){.request = {KUBE_PATCH, KIND_WORKFLOW, run->namespace, run->name,
                                  .body = span_of(json_encode(scratch, patch)),
                                  .body_type = KUBE_MERGE_PATCH},
                      .is_about_copy = true});
}

static void add_copy_check(Sweep *sweep, Chore **list, const char *namespace, const char *name) {
    add_chore(sweep, list,
              (Chore){.request = {KUBE_GET, KIND_WORKFLOW, namespace, name},
                      .on_success = strip_if_unfinished,
                      .is_about_copy = true});
}

static void delete_page(Chore *chore, Arena *scratch, Span body);

static void add_page(Sweep *sweep, Arena *scratch, KubeRequest list, const char *token) {
    list.query = text_format(scratch, "limit=%d%s%s",
                             list.kind == KIND_WORKFLOW ? RUNS_PER_PAGE : RESULTS_PER_PAGE,
                             token ? "&continue=" : "", text_url_escape(scratch, token));
    add_chore(sweep, &sweep->waiting, (Chore){.request = list, .on_success = delete_page});
}

static void delete_page(Chore *chore, Arena *scratch, Span body) {
    Sweep *sweep = chore->sweep;
    Kind kind = chore->request.kind;
    for (JsonSlice each = json_slice_open(json_slice_get(body, "items")); json_slice_next(&each);) {
        const Object *object = object_decode(scratch, kind, each.value, NULL);
        if (!object || object_is_deleting(object) ||
            (kind == KIND_WORKFLOW && !has_ended(scratch, object)))
            continue;
        const Json *options = call_delete_options(scratch, object->uid, object->resource_version);
        add_chore(sweep, &sweep->waiting,
                  (Chore){.request = {KUBE_DELETE, kind, object->namespace, object->name,
                                      .body = span_of(json_encode(scratch, options))}});
    }
    const char *token =
        json_slice_string(scratch, json_slice_get(json_slice_get(body, "metadata"), "continue"));
    if (!text_is_empty(token))
        add_page(sweep, scratch, chore->request, token);
}

static void begin_pass(Sweep *sweep, Kind kind) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    bool is_run = kind == KIND_WORKFLOW;
    KubeRequest list = {KUBE_GET, kind,
                        .label_selector =
                            text_format(scratch, "%s" LABEL_EXPIRES "<%" PRId64,
                                        is_run ? COMPLETED_SELECTOR "," : "", now_s(sweep)),
                        .accept = is_run ? KUBE_ACCEPT_JSON : KUBE_ACCEPT_METADATA};
    for (size_t i = 0; i < sweep->namespaces.count; i++) {
        list.namespace = sweep->namespaces.items[i];
        add_page(sweep, scratch, list, NULL);
    }
    arena_free(scratch);
}

static void set_timer(Sweep *sweep) {
    int64_t delay_ms = RETRY_MS;
    if (sweep->expiries.count) {
        int64_t due_s = MIN(sweep->expiries.seconds[0], now_s(sweep) + RETRY_MS / SECOND_MS) + 1;
        int64_t due_in_ms = due_s * SECOND_MS - sweep->io->wall_time(sweep->io).unix_ms;
        // What is overdue waits a moment, so that many share one list.
        delay_ms = MIN(delay_ms, due_in_ms > 0 ? due_in_ms : SECOND_MS);
    }
    int64_t fires_at_ms = sweep->io->monotonic_time(sweep->io).ms + delay_ms;
    if (sweep->fires_at.ms && sweep->fires_at.ms <= fires_at_ms)
        return;
    sweep->fires_at.ms = fires_at_ms;
    sweep->io->timer_start(sweep->io, sweep->timer, delay_ms);
}

static void on_timer(void *context) {
    Sweep *sweep = context;
    int64_t now_ms = sweep->io->monotonic_time(sweep->io).ms;
    bool is_periodic = now_ms >= sweep->period_ends_at.ms;
    if (is_periodic)
        sweep->period_ends_at.ms = now_ms + PERIOD_MS;
    if (is_periodic && !sweep->pass_chores[KIND_CACHED_RESULT])
        begin_pass(sweep, KIND_CACHED_RESULT);
    if (!sweep->pass_chores[KIND_WORKFLOW] &&
        expiries_take(&sweep->expiries, now_s(sweep), is_periodic))
        begin_pass(sweep, KIND_WORKFLOW);
    DL_CONCAT(sweep->waiting, sweep->postponed);
    sweep->postponed = NULL;
    start_chores(sweep);
    sweep->fires_at.ms = 0;
    set_timer(sweep);
}

static void on_chore_failed(Chore *chore, const Error *error) {
    Sweep *sweep = chore->sweep;
    const KubeRequest *request = &chore->request;
    bool is_lasting = error->kind == ERROR_DENIED || error->kind == ERROR_INVALID;
    LOG(sweep->logger, is_lasting ? LOG_WARN : LOG_DEBUG, "a call of the sweep failed", "kind",
        kind_info(request->kind)->name, "namespace", request->namespace, "name", request->name,
        "error", error->message);
    if (chore->is_about_copy)
        add_copy_check(sweep, &sweep->postponed, request->namespace, request->name);
    else if (request->kind == KIND_WORKFLOW)
        expiries_retry(&sweep->expiries,
                       now_s(sweep) + (is_lasting ? PERIOD_MS : RETRY_MS) / SECOND_MS);
}

static void on_chore_done(void *context, const KubeResponse *response) {
    Chore *chore = context;
    Sweep *sweep = chore->sweep;
    if (response->error.kind == ERROR_NONE && chore->on_success)
        chore->on_success(chore, chore->arena, response->body);
    else if (response->error.kind != ERROR_NONE && response->error.kind != ERROR_NOT_FOUND)
        on_chore_failed(chore, &response->error);
    DL_DELETE(sweep->active, chore);
    sweep->active_count--;
    sweep->pass_chores[chore->request.kind] -= !chore->is_about_copy;
    arena_free(chore->arena);
    start_chores(sweep);
}

static void on_completed_run(void *context, WatchEvent event, Span text) {
    Sweep *sweep = context;
    if (event == WATCH_DELETED)
        return;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const Object *run = object_decode(scratch, KIND_WORKFLOW, text, NULL);
    int64_t expires = 0;
    if (run && span_to_int(span_of(object_label(run, LABEL_EXPIRES)), &expires) && expires >= 0) {
        expiries_add(&sweep->expiries, expires);
        set_timer(sweep);
    }
    if (run && is_suspect(run)) {
        add_copy_check(sweep, &sweep->waiting, run->namespace, run->name);
        start_chores(sweep);
    }
    arena_free(scratch);
}

Sweep *sweep_new(KubeClient *client, const RuntimeOptions *options) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Sweep *sweep = ARENA_NEW(arena, Sweep);
    sweep->arena = arena;
    sweep->io = options->io;
    sweep->client = client;
    sweep->logger = options->logger;
    sweep->namespaces = options->namespaces;
    if (!sweep->namespaces.count)
        sweep->namespaces = (TextList){ARENA_NEW(arena, const char *), 1};
    for (size_t i = 0; i < sweep->namespaces.count; i++) {
        WatchOptions watch = {KIND_WORKFLOW,      sweep->namespaces.items[i],
                              COMPLETED_SELECTOR, .is_metadata_only = true,
                              .context = sweep,   .on_object = on_completed_run};
        VECTOR_PUSH(arena, &sweep->watches, kube_watch_new(client, &watch));
    }
    sweep->timer = sweep->io->timer_new(sweep->io, on_timer, sweep);
    set_timer(sweep);
    return sweep;
}

static void free_chores(Chore *chore) {
    while (chore) {
        Chore *next = chore->next;
        kube_cancel(chore->call);
        arena_free(chore->arena);
        chore = next;
    }
}

void sweep_free(Sweep *sweep) {
    if (!sweep)
        return;
    for (size_t i = 0; i < sweep->watches.count; i++)
        kube_watch_free(sweep->watches.items[i]);
    free_chores(sweep->waiting);
    free_chores(sweep->active);
    free_chores(sweep->postponed);
    sweep->io->timer_free(sweep->io, sweep->timer);
    arena_free(sweep->arena);
}
