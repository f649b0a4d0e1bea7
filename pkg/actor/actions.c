// The actions. A create is repeated only after a look has shown that its object is not there.
#include "actor/state.h"
#include "base/http_status.h"

#define WRITE_QUERY "fieldManager=pawl&fieldValidation=Strict"
#define REMOVAL_PATIENCE_MS MINUTE_MS

static void look(Actor *actor);

static const char *mark_of(const Json *object) {
    return json_get_string(json_path(object, "metadata.annotations"), ANNOTATION_CREATED_BY);
}

static void note_uid(Actor *actor, const Json *object) {
    actor->uid = text_copy(actor->arena, json_string(json_path(object, "metadata.uid")));
}

static void follow(Actor *actor, Arena *scratch, const Json *object) {
    note_uid(actor, object);
    if (!actor_judge(actor, scratch, object))
        await_verdict(actor);
}

static void on_written(Actor *actor, Arena *scratch, const KubeResponse *response) {
    static const char *const DEEDS[] = {
        [ACTION_CREATE] = "created", [ACTION_APPLY] = "applied", [ACTION_PATCH] = "patched"};
    ObjectAction action = actor->job->action;
    if (response->error.kind == ERROR_EXISTS && action == ACTION_CREATE) {
        actor_say(actor, "%s", response->error.message);
        look(actor);
    } else if (response->error.kind == ERROR_NOT_FOUND && action == ACTION_PATCH) {
        actor_end(actor, REASON_OBJECT_MISSING, "%s", response->error.message);
    } else if (response->error.kind) {
        actor_refused(actor, response);
    } else {
        actor_say(actor, "%s %s", DEEDS[action], actor->title);
        follow(actor, scratch, json_parse_or_null(scratch, response->body));
    }
}

static void send_manifest(Actor *actor, KubeRequest request, bool has_mark, ReplyHandler *on_reply,
                          Stage *again) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Json *manifest = json_shallow_copy(scratch, actor->job->manifest);
    if (has_mark)
        json_put_string(json_edit_object(json_edit_object(manifest, "metadata"), "annotations"),
                        ANNOTATION_CREATED_BY, actor->job->mark);
    request.query = text_or(request.query, WRITE_QUERY);
    request.body = span_of(json_encode(scratch, manifest));
    actor_send(actor, request, on_reply, again);
    actor->is_creating = has_mark;
    arena_free(scratch);
}

static void create(Actor *actor) {
    send_manifest(actor, (KubeRequest){KUBE_POST}, true, on_written, look);
}

// Only an object that the step brings into being gets its mark.
static void apply(Actor *actor, bool is_new) {
    KubeRequest request = {KUBE_PATCH, .name = actor->name, .query = WRITE_QUERY "&force=true",
                           .body_type = KUBE_APPLY_PATCH};
    send_manifest(actor, request, is_new, on_written, look);
}

static void merge(Actor *actor) {
    KubeRequest request = {KUBE_PATCH, .name = actor->name, .body_type = KUBE_MERGE_PATCH};
    send_manifest(actor, request, false, on_written, merge);
}

// Only the kinds that are built into Kubernetes know by which keys their lists merge.
static void on_patched(Actor *actor, Arena *scratch, const KubeResponse *response) {
    if (response->status == HTTP_WRONG_TYPE)
        merge(actor);
    else
        on_written(actor, scratch, response);
}

static void patch(Actor *actor) {
    KubeRequest request = {KUBE_PATCH, .name = actor->name, .body_type = KUBE_STRATEGIC_PATCH};
    send_manifest(actor, request, false, on_patched, patch);
}

static void send_delete(Actor *actor, const char *propagation, ReplyHandler *on_reply,
                        Stage *again) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Json *options = json_new_object(scratch);
    json_put_string(options, "propagationPolicy", propagation);
    if (actor->uid)
        json_put_string(json_edit_object(options, "preconditions"), "uid", actor->uid);
    KubeRequest request = {KUBE_DELETE, .name = actor->name, .label_selector = actor->job->selector,
                           .body = span_of(json_encode(scratch, options))};
    actor_send(actor, request, on_reply, again);
    arena_free(scratch);
}

static void on_deleted(Actor *actor, Arena *scratch, const KubeResponse *response) {
    const Json *object = json_parse_or_null(scratch, response->body);
    if (response->error.kind == ERROR_NOT_FOUND) {
        actor_end(actor, NULL, "%s was not there", actor->title);
        return;
    }
    if (response->error.kind) {
        actor_refused(actor, response);
        return;
    }
    actor_say(actor, "deleted %s", actor->title);
    if (json_path(object, "metadata.uid"))
        follow(actor, scratch, object);
    else // a Status, as it went at once
        actor_end(actor, NULL, "%s", actor->title);
}

static void delete_named(Actor *actor) {
    send_delete(actor, "Background", on_deleted, delete_named);
}

static void end_removal(Actor *actor) {
    actor_end(actor, NULL, "%s is deleted", actor->title);
}

static void on_own_deleted(Actor *actor, Arena *scratch, const KubeResponse *response) {
    (void)scratch;
    ErrorKind error = response->error.kind;
    if (error && error != ERROR_NOT_FOUND && error != ERROR_CONFLICT) {
        actor_refused(actor, response);
        return;
    }
    actor_say(actor, "deleting %s", actor->title);
    bool is_removal = actor->job->action == ACTION_REMOVE;
    await_absence(actor, is_removal ? end_removal : look);
    // Another controller's finalizer must not hold up the run for long.
    if (is_removal)
        actor_enter(actor, end_removal, REMOVAL_PATIENCE_MS);
}

// In the foreground, so that it is gone only once the pods that it has made are.
static void delete_own(Actor *actor, const Json *object) {
    note_uid(actor, object);
    send_delete(actor, "Foreground", on_own_deleted, look);
}

static void end_as_vanished(Actor *actor) {
    actor_end(actor, REASON_OBJECT_MISSING,
              "%s went while the step's pod was being replaced, and is not created twice",
              actor->title);
}

static void see_absent(Actor *actor, const KubeResponse *response) {
    const ObjectJob *job = actor->job;
    if (job->action == ACTION_GET)
        actor_end(actor, REASON_OBJECT_MISSING, "%s", response->error.message);
    else if (job->action == ACTION_REMOVE)
        actor_end(actor, NULL, "%s is not there", actor->title);
    else if (job->is_made)
        end_as_vanished(actor);
    else if (job->action == ACTION_CREATE)
        create(actor);
    else
        apply(actor, true);
}

// A retry, or a resumed run, replaces the object on which the step has failed.
static bool is_own_failure(const Actor *actor, Arena *scratch, const Json *object) {
    const ObjectJob *job = actor->job;
    return (mark_is_of_series(mark_of(object), job->mark) ||
            mark_is_of_series(mark_of(object), job->resumed_series)) &&
           judge_finds_failed(scratch, &actor->judge, object);
}

static void see_other(Actor *actor, Arena *scratch, const Json *object) {
    const ObjectJob *job = actor->job;
    if (job->action == ACTION_REMOVE) {
        actor_end(actor, NULL, "%s is left, as the step did not create it", actor->title);
    } else if (job->is_made && job->action == ACTION_CREATE) {
        end_as_vanished(actor);
    } else if (json_path(object, "metadata.deletionTimestamp")) {
        actor_say(actor, "waiting until an earlier %s has gone", actor->title);
        note_uid(actor, object);
        await_absence(actor, look);
    } else if (is_own_failure(actor, scratch, object)) {
        delete_own(actor, object);
    } else if (job->action == ACTION_APPLY) {
        apply(actor, false);
    } else {
        actor_end(actor, REASON_OBJECT_REFUSED,
                  "%s already exists; use generateName, or the action Apply", actor->title);
    }
}

static void on_seen(Actor *actor, Arena *scratch, const KubeResponse *response) {
    const ObjectJob *job = actor->job;
    const Json *object = json_parse_or_null(scratch, response->body);
    if (response->error.kind == ERROR_NOT_FOUND) {
        see_absent(actor, response);
    } else if (response->error.kind) {
        actor_refused(actor, response);
    } else if (job->action == ACTION_GET) {
        follow(actor, scratch, object);
    } else if (!text_equal(mark_of(object), job->mark)) {
        see_other(actor, scratch, object);
    } else if (job->action == ACTION_REMOVE) {
        delete_own(actor, object);
    } else {
        actor_say(actor, "found %s, which this step has created", actor->title);
        actor->may_have_made = true;
        follow(actor, scratch, object);
    }
}

static void look(Actor *actor) {
    actor_send(actor, (KubeRequest){KUBE_GET, .name = actor->name}, on_seen, look);
}

void begin_action(Actor *actor) {
    const ObjectJob *job = actor->job;
    if (job->action == ACTION_CREATE && !job->may_be_made)
        create(actor);
    else if (job->action == ACTION_PATCH)
        patch(actor);
    else if (job->action == ACTION_DELETE)
        delete_named(actor);
    else if (job->action == ACTION_GET && job->succeeded)
        await_verdict(actor);
    else
        look(actor);
}
