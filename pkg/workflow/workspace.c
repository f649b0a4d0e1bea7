#include "workflow/workspace.h"

#include "api/names.h"
#include "pod/verdict.h"
#include "workflow/resume.h"

#define DEFAULT_ACCESS_MODE "ReadWriteOnce"
#define DEFAULT_SIZE "1Gi"

static Preparation accept(Run *run, const Object *claim, bool is_owned) {
    const Json *modes = json_get(json_parse_or_null(run->arena, claim->spec), "accessModes");
    bool spans_nodes = false;
    for (size_t i = 0; i < json_count(modes); i++)
        spans_nodes |= text_contains(json_string(json_at(modes, i)), "Many");
    run->workspace = (Workspace){claim->name, is_owned, !spans_nodes};
    run->is_urgent = true;
    return PREPARED;
}

static Preparation refuse(Cause *why, const char *reason, const char *message) {
    *why = (Cause){reason, message};
    return UNPREPARABLE;
}

static Preparation take_refusal(Run *run, const Reply *reply, Cause *why) {
    if (reply->state != REPLY_REFUSED)
        return PREPARING;
    Verdict verdict = pod_refusal(run->arena, reply->error, reply->message);
    *why = (Cause){verdict.reason, text_format(run->arena, "spec.workspace: %s", verdict.message)};
    return verdict.kind == VERDICT_PENDING ? PREPARING : UNPREPARABLE;
}

static Preparation create(Run *run, const Json *wanted, Cause *why) {
    Arena *arena = run->arena;
    const char *name = object_name_for(arena, text_format(arena, "%s-workspace", run->self->name),
                                       text_format(arena, "%s/workspace", run->self->uid));
    Json *claim = object_new_owned(arena, KIND_CLAIM, name, run->self);
    object_set_label(claim, LABEL_WORKFLOW, run->self->name);
    Json *spec = json_edit_object(claim, "spec");
    json_put(spec, "storageClassName", json_get(wanted, "storageClassName"));
    json_put(spec, "accessModes", json_get(wanted, "accessModes"));
    if (!json_count(json_get(wanted, "accessModes")))
        json_append(json_edit_list(spec, "accessModes"),
                    json_new_string(arena, DEFAULT_ACCESS_MODE));
    const Json *size = json_get(wanted, "size");
    json_set(json_edit_object(json_edit_object(spec, "resources"), "requests"), "storage",
             size ? size : json_new_string(arena, DEFAULT_SIZE));
    Reply reply = plan_create(run->plan, KIND_CLAIM, claim);
    return reply.object ? accept(run, reply.object, true) : take_refusal(run, &reply, why);
}

// Reads a claim that must exist. Sets `claim` only if it does.
static Preparation find(Run *run, const char *name, const char *tag, const Object **claim,
                        Cause *why) {
    Reply reply = plan_get(run->plan, KIND_CLAIM, name, tag);
    if (reply.state == REPLY_ABSENT || (reply.object && object_is_deleting(reply.object)))
        return refuse(why, "WorkspaceMissing",
                      text_format(run->arena,
                                  "spec.workspace: no PersistentVolumeClaim is named %s in this "
                                  "namespace; create it, then this run again",
                                  problem_quote(run->arena, name)));
    *claim = reply.object;
    return reply.object ? PREPARED : take_refusal(run, &reply, why);
}

// The patch tests the old owner, so of two runs that try at once only one gets the claim.
static Reply ask_for_ownership(Run *run, const Object *claim) {
    Json *owned = object_new_owned(run->arena, KIND_CLAIM, claim->name, run->self);
    Json *patch = json_new_list(run->arena);
    patch_add_operation(patch, "test", "/metadata/ownerReferences/0/uid",
                        json_new_string(run->arena, claim->owner.uid));
    patch_add_operation(patch, "add", "/metadata/ownerReferences",
                        json_path(owned, "metadata.ownerReferences"));
    patch_add_operation(patch, "add", "/metadata/labels/pawl.dev~1workflow",
                        json_new_string(run->arena, run->self->name));
    return plan_ask(run->plan, (Request){VERB_JSON_PATCH, KIND_CLAIM, claim->name, "own", patch});
}

static Preparation take_over(Run *run, const Run *source, Cause *why) {
    const char *name = source->workspace.claim;
    const Object *claim = NULL;
    Preparation found = find(run, name, "before", &claim, why);
    if (claim && object_is_owned_by(claim, source->self)) {
        Reply reply = ask_for_ownership(run, claim);
        if (reply.state == REPLY_NONE || reply.state == REPLY_UNKNOWN)
            return PREPARING;
        if (reply.state == REPLY_REFUSED && reply.error != ERROR_INVALID)
            return take_refusal(run, &reply, why);
        claim = NULL;
        found = find(run, name, "after", &claim, why);
    }
    if (!claim)
        return found;
    if (object_is_owned_by(claim, run->self))
        return accept(run, claim, true);
    return refuse(why, "WorkspaceTaken",
                  text_format(run->arena,
                              "spec.resumeFrom: the workspace of %s now belongs to %s; resume from "
                              "that run instead",
                              source->self->name, text_or(claim->owner.name, "no run")));
}

Preparation workspace_prepare(Run *run, bool may_create, Cause *why) {
    const Json *wanted = run->definition->workspace;
    if (!wanted || run->workspace.claim)
        return PREPARED;
    const char *name = json_get_string(wanted, "claimName");
    if (name) {
        const Object *claim = NULL;
        Preparation found = find(run, name, "before", &claim, why);
        return claim ? accept(run, claim, false) : found;
    }
    if (run->source && run->source->run.workspace.is_owned)
        return take_over(run, &run->source->run, why);
    return may_create ? create(run, wanted, why) : PREPARED;
}
