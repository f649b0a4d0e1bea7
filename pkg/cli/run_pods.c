#include "cli/run_pods.h"

#include "api/names.h"
#include "pod/digest.h"
#include "pod/warm.h"
#include "view/step_path.h"

#include <inttypes.h>
#include <stdlib.h>

RunPods run_pods_of(Cli *cli, const char *root_uid, LogFilter filter, const char *container) {
    Map empty = {.arena = cli->arena};
    return (RunPods){cli,
                     root_uid,
                     filter,
                     container,
                     .runs_by_uid = empty,
                     .pods_by_uid = empty,
                     .by_attempt = empty,
                     .failures = {empty, empty}};
}

static AttemptId attempt_of(const RunMember *pod) {
    return (AttemptId){pod->parent_uid, pod->step, pod->index, pod->attempt, pod->turn};
}

static const char *key_of(Arena *arena, AttemptId id) {
    return text_format(arena, "%s/%s/%" PRId64 "/%" PRId64, id.run_uid, id.step, id.index,
                       id.number);
}

static RunMember *enrol(RunPods *pods, Map *members, RunMember member) {
    Arena *arena = pods->cli->arena;
    RunMember *kept = arena_copy(arena, &member, sizeof member);
    map_put(members, kept->uid, kept);
    map_put(&pods->by_attempt, key_of(arena, attempt_of(kept)), kept);
    if (members == &pods->pods_by_uid) {
        failures_note_attempt(&pods->failures, attempt_of(kept));
        VECTOR_PUSH(arena, &pods->all, kept);
    }
    return kept;
}

// So that logs come in the same order once their pods have gone.
static void read_log_key(Arena *arena, const Json *object, RunMember *member) {
    const char *key = annotation_of(object, ANNOTATION_LOG_KEY);
    LogKey log;
    member->will_store_log =
        key && layout_log_key_read(arena, layout_root_of(arena, key), key, &log);
    if (member->will_store_log)
        member->created_at = log.launched_at;
}

static RunMember *remember(RunPods *pods, Map *members, const Json *object) {
    Arena *arena = pods->cli->arena;
    const char *uid = text_or(string_at(object, "metadata.uid"), "");
    RunMember *member = map_get(members, uid);
    if (member)
        return member;
    const char *step = text_or(label_of(object, LABEL_STEP), label_of(object, LABEL_REMOVAL));
    RunMember found = {.name = text_copy(arena, name_of(object)),
                       .uid = text_copy(arena, uid),
                       .parent_uid =
                           text_copy(arena, text_or(label_of(object, LABEL_WORKFLOW_UID), "")),
                       .step = text_copy(arena, text_or(step, "")),
                       .index = label_number(object, LABEL_INDEX),
                       .attempt = label_number(object, LABEL_ATTEMPT),
                       .turn = label_number(object, LABEL_TURN),
                       .turn_attempt = label_number(object, LABEL_TURN_ATTEMPT),
                       .item = text_copy(arena, item_name_of(object)),
                       .created_at = created_at_of(object),
                       .is_warm_pod = label_of(object, LABEL_WARM) != NULL};
    read_log_key(arena, object, &found);
    member = map_get(&pods->by_attempt, key_of(arena, attempt_of(&found)));
    return member && member->stored ? member : enrol(pods, members, found);
}

void run_pods_enqueue(RunPods *pods, RunMember *pod) {
    if (!pod->is_queued)
        VECTOR_PUSH(pods->cli->arena, &pods->unread, pod);
    pod->is_queued = true;
}

// The member for an attempt of the run `parent_uid`, made up if the cluster has none.
static RunMember *member_for(RunPods *pods, Map *members, const char *parent_uid, LogStep step) {
    Arena *arena = pods->cli->arena;
    const char *key = key_of(arena, (AttemptId){parent_uid, step.step, step.index, step.attempt});
    RunMember *member = map_get(&pods->by_attempt, key);
    if (member)
        return member;
    const char *index = step.index < 0 ? NULL : text_format(arena, "%" PRId64, step.index);
    return enrol(pods, members,
                 (RunMember){.uid = key,
                             .parent_uid = parent_uid,
                             .step = step.step,
                             .index = step.index,
                             .attempt = step.attempt,
                             .turn = step.turn_attempt ? step.turn : -1,
                             .turn_attempt = step.turn_attempt ? step.turn_attempt : -1,
                             .item = text_or(step.cell, index),
                             .is_gone = true});
}

RunMember *run_pods_attempt(RunPods *pods, const char *parent_uid, LogStep step) {
    return member_for(pods, &pods->pods_by_uid, parent_uid, step);
}

static bool lacks_log(const RunMember *pod) {
    return pod->miss || (pod->is_gone && !pod->logs_opened);
}

void run_pods_add_stored(RunPods *pods, const StoredLog *log) {
    const LogKey *facts = &log->facts;
    const char *parent_uid = pods->root_uid;
    size_t last = facts->steps.count - 1;
    for (size_t i = 0; i < last; i++)
        parent_uid = member_for(pods, &pods->runs_by_uid, parent_uid, facts->steps.items[i])->uid;
    RunMember *pod = run_pods_attempt(pods, parent_uid, facts->steps.items[last]);
    bool is_later_word = pod->stored && !pod->logs_opened && facts->has_failed;
    if (!lacks_log(pod) && !is_later_word)
        return;
    pod->stored = log;
    pod->created_at = facts->launched_at;
    pod->has_failed = facts->has_failed;
    pod->is_gone = false;
    pod->miss = NULL;
    pod->logs = (ContainerLogs){0};
    pod->logs_opened = 0;
    VECTOR_PUSH(pods->cli->arena, &pod->logs, (ContainerLog){MAIN_CONTAINER});
    run_pods_enqueue(pods, pod);
}

int64_t run_pods_count(const RunPods *pods, const char *step) {
    int64_t count = 0;
    for (size_t i = 0; i < pods->all.count; i++) {
        const RunMember *pod = pods->all.items[i];
        count += !lacks_log(pod) && text_equal(pod->step, step) &&
                 text_equal(pod->parent_uid, pods->root_uid);
    }
    return count;
}

static bool knows_log(const RunMember *pod, const char *container) {
    for (size_t i = 0; i < pod->logs.count; i++) {
        if (text_equal(pod->logs.items[i].container, container))
            return true;
    }
    return false;
}

static void read_pod(RunPods *pods, RunMember *member, Arena *scratch, const Json *pod) {
    Arena *arena = pods->cli->arena;
    ContainerLogs found = container_logs(scratch, pod, pods->container);
    for (size_t i = 0; i < found.count; i++) {
        ContainerLog log = found.items[i];
        if (!knows_log(member, log.container))
            VECTOR_PUSH(arena, &member->logs,
                        (ContainerLog){text_copy(arena, log.container), log.is_previous});
    }
    member->has_failed = pod_shows_failure(pod);
    const char *obstacle = container_obstacle(pod, text_or(pods->container, MAIN_CONTAINER));
    if (!text_equal(obstacle, member->obstacle))
        member->obstacle = text_copy(arena, obstacle);
    // A sidecar can fail after the log of `main` has been opened.
    if (!member->logs.count || member->logs_opened < member->logs.count)
        run_pods_enqueue(pods, member);
}

static void on_pod(void *context, WatchEvent event, Span text) {
    RunPods *pods = context;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const Json *pod = json_parse_or_null(scratch, text);
    RunMember *member = remember(pods, &pods->pods_by_uid, pod);
    if (!member->stored) {
        read_pod(pods, member, scratch, pod);
        member->is_gone = event == WATCH_DELETED;
    }
    arena_free(scratch);
    session_wake(pods->cli);
}

static void on_run(void *context, WatchEvent event, Span text) {
    (void)event;
    RunPods *pods = context;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const Json *run = json_parse_or_null(scratch, text);
    remember(pods, &pods->runs_by_uid, run);
    failures_read_run(&pods->failures, run);
    arena_free(scratch);
    session_wake(pods->cli);
}

static void on_list_done(void *context) {
    RunPods *pods = context;
    pods->lists_owed -= pods->lists_owed > 0;
    session_wake(pods->cli);
}

static void on_watch_error(void *context, const KubeResponse *response) {
    RunPods *pods = context;
    if (!pods->follows)
        pods->cli->error = response->error;
    pods->has_failed |= !pods->follows || session_is_hopeless(pods->cli, response);
    session_wake(pods->cli);
}

void run_pods_stop(RunPods *pods) {
    for (size_t i = 0; i < COUNT_OF(pods->watches); i++) {
        if (pods->watches[i])
            kube_watch_free(pods->watches[i]);
        pods->watches[i] = NULL;
    }
}

// Descendants are found by their topmost run, so those of a child run come with its cousins.
void run_pods_watch(RunPods *pods, const Json *root, bool has_children) {
    Cli *cli = pods->cli;
    run_pods_stop(pods);
    const char *uid = pods->root_uid;
    WatchOptions options = {.kind = KIND_POD,
                            .namespace = cli->namespace,
                            .label_selector =
                                text_format(cli->arena, LABEL_WORKFLOW_UID "=%s", uid),
                            .context = pods,
                            .on_object = on_pod,
                            .on_list_done = on_list_done,
                            .on_error = on_watch_error};
    pods->watches[0] = kube_watch_new(cli->client, &options);
    pods->lists_owed = has_children ? COUNT_OF(pods->watches) : 1;
    if (has_children) {
        const char *top = text_or(label_of(root, LABEL_ROOT_UID), uid);
        const char *family = text_format(cli->arena, LABEL_ROOT_UID "=%s", top);
        options.label_selector =
            text_format(cli->arena, "%s," LABEL_WORKFLOW_UID "!=%s", family, uid);
        pods->watches[1] = kube_watch_new(cli->client, &options);
        options.kind = KIND_WORKFLOW;
        options.label_selector = family;
        options.is_metadata_only = !pods->filter.only_failed;
        options.on_object = on_run;
        pods->watches[2] = kube_watch_new(cli->client, &options);
    }
    while (pods->lists_owed > 0 && !pods->has_failed)
        session_sleep(cli, MINUTE_MS);
}

// Fills `chain` from the pod up to a step of the root. 0 if it is not known to be a descendant.
static size_t ancestry(const RunPods *pods, const RunMember *pod, const RunMember **chain) {
    for (size_t depth = 0; pod && depth <= DEFINITION_MAX_DEPTH; depth++) {
        chain[depth] = pod;
        if (text_equal(pod->parent_uid, pods->root_uid))
            return depth + 1;
        pod = map_get(&pods->runs_by_uid, pod->parent_uid);
    }
    return 0;
}

const char *run_pods_top_step(const RunPods *pods, const RunMember *pod) {
    const RunMember *chain[DEFINITION_MAX_DEPTH + 1];
    size_t depth = ancestry(pods, pod, chain);
    return depth ? chain[depth - 1]->step : NULL;
}

static int64_t shown_attempt(const RunMember *pod) {
    return pod->turn >= 0 ? pod->turn_attempt : pod->attempt;
}

// The outermost loop is the one that counts, as for an index.
static int64_t turn_of(const RunMember *const *chain, size_t depth) {
    for (size_t i = depth; i-- > 0;)
        if (chain[i]->turn >= 0)
            return chain[i]->turn;
    return -1;
}

static bool is_chosen(const RunPods *pods, const RunMember *const *chain, size_t depth) {
    Span rest = span_of(pods->filter.step);
    bool has_index = pods->filter.index < 0;
    for (size_t i = depth; i-- > 0;) {
        PathPart part;
        step_path_take(&rest, &part);
        if ((part.name.length && !span_is(part.name, chain[i]->step)) ||
            (part.index != NO_INDEX && part.index != chain[i]->index))
            return false;
        if (!has_index && chain[i]->index >= 0 && chain[i]->index != pods->filter.index)
            return false;
        has_index |= chain[i]->index >= 0;
    }
    return depth > 0 && rest.length == 0 && has_index &&
           (pods->filter.turn < 0 || turn_of(chain, depth) == pods->filter.turn) &&
           (pods->filter.attempt < 0 || shown_attempt(chain[0]) == pods->filter.attempt) &&
           (!pods->filter.only_failed || chain[0]->has_failed ||
            failures_include(&pods->failures, attempt_of(chain[0])));
}

static const char *path_of(Arena *arena, const RunMember *const *chain, size_t depth) {
    Builder path = {.arena = arena};
    for (size_t i = depth; i-- > 0;) {
        builder_add(&path, chain[i]->step);
        if (chain[i]->item)
            builder_format(&path, "[%s]", chain[i]->item);
        if (chain[i]->turn >= 0)
            builder_format(&path, "@%" PRId64, chain[i]->turn);
        if (shown_attempt(chain[i]) > 1)
            builder_format(&path, "#%" PRId64, shown_attempt(chain[i]));
        builder_add(&path, i ? "/" : "");
    }
    return builder_text(&path);
}

const char *run_pods_choose(const RunPods *pods, const RunMember *pod) {
    const RunMember *chain[DEFINITION_MAX_DEPTH + 1];
    size_t depth = ancestry(pods, pod, chain);
    if (!is_chosen(pods, chain, depth))
        return NULL;
    return text_printable(pods->cli->arena, span_of(path_of(pods->cli->arena, chain, depth)));
}

bool run_pods_may_choose(const RunPods *pods, const RunMember *pod) {
    RunMember failed = *pod;
    failed.has_failed = true;
    const RunMember *chain[DEFINITION_MAX_DEPTH + 1];
    size_t depth = ancestry(pods, &failed, chain);
    return pod->is_warm_pod ? depth > 0 : is_chosen(pods, chain, depth);
}

static int compare_pods(const void *left, const void *right) {
    const RunMember *a = *(const RunMember *const *)left;
    const RunMember *b = *(const RunMember *const *)right;
    const int64_t differences[] = {
        a->step_began_at.unix_ms - b->step_began_at.unix_ms,
        strcmp(a->top->step, b->top->step),
        (a->top->index > b->top->index) - (a->top->index < b->top->index),
        (a->top->attempt > b->top->attempt) - (a->top->attempt < b->top->attempt),
        a->created_at.unix_ms - b->created_at.unix_ms,
        strcmp(a->step, b->step),
        (a->index > b->index) - (a->index < b->index),
        (a->attempt > b->attempt) - (a->attempt < b->attempt),
    };
    for (size_t i = 0; i < COUNT_OF(differences); i++) {
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    }
    return 0;
}

void run_pods_sort(RunPods *pods) {
    Map first_pods = {.arena = pods->cli->arena};
    for (size_t i = 0; i < pods->unread.count; i++) {
        RunMember *pod = pods->unread.items[i];
        const RunMember *chain[DEFINITION_MAX_DEPTH + 1];
        size_t depth = ancestry(pods, pod, chain);
        pod->top = depth ? chain[depth - 1] : pod;
        const RunMember *first = map_get(&first_pods, pod->top->step);
        if (depth && (!first || pod->created_at.unix_ms < first->created_at.unix_ms))
            map_put(&first_pods, pod->top->step, pod);
    }
    for (size_t i = 0; i < pods->unread.count; i++) {
        RunMember *pod = pods->unread.items[i];
        const RunMember *first = map_get(&first_pods, pod->top->step);
        pod->step_began_at = (first ? first : pod)->created_at;
    }
    if (pods->unread.count > 1)
        qsort(pods->unread.items, pods->unread.count, sizeof(RunMember *), compare_pods);
}
