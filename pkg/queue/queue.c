#include "queue/queue.h"

#include "api/conditions.h"
#include "base/json_slice.h"
#include "plan/held.h"
#include "queue/grants.h"

enum { DEFAULT_SLOTS = 1 };

static void write_state(Plan *plan, const Condition *conditions, size_t count) {
    json_put_string(plan->status, "message", conditions[0].message);
    conditions_write(plan->status, plan->snapshot->status, plan->snapshot->now, conditions, count);
}

// A suspended Queue is as its spec asks, so GitOps tools must see it as ready.
static Condition readiness(Arena *arena, const Grants *grants, bool is_suspended) {
    if (grants->is_full)
        return (Condition){"Ready", CONDITION_FALSE, "TooManyHolders",
                           text_format(arena,
                                       "free slots wait, as the list of holders has reached %d "
                                       "KiB; spread the work over more Queues",
                                       QUEUE_MAX_HOLDER_BYTES / 1024)};
    if (is_suspended)
        return (Condition){"Ready", CONDITION_TRUE, "Suspended", "suspended: no new grants"};
    return (Condition){"Ready", CONDITION_TRUE, "Granting"};
}

static void plan_queue(Plan *plan) {
    const Snapshot *snapshot = plan->snapshot;
    Unreadable unreadable = {0};
    if (!grants_are_readable(plan->arena, snapshot->status, &unreadable)) {
        plan_hold_as_stalled(plan, &unreadable);
        json_remove(plan->status, "reason"); // a Queue has its reason in the conditions alone
        return;
    }
    bool is_suspended = json_get_bool(snapshot->spec, "suspend");
    Grants grants = grants_read(plan);
    if (!is_suspended && !object_is_deleting(snapshot->self))
        grants_distribute(&grants, json_get_int(snapshot->spec, "slots", DEFAULT_SLOTS));

    plan->status = json_new_object(plan->arena);
    json_set_int(plan->status, "used", grants.used);
    json_set_int(plan->status, "waiting", grants.waiting);
    json_put(plan->status, "holders", grants_encode(&grants));
    Condition ready = readiness(plan->arena, &grants, is_suspended);
    write_state(plan, &ready, 1);

    // Runs wait for grants, and people for the answer to an edit. Nobody waits for a count.
    plan->is_deferrable = !grants.has_new_grants && snapshot_spec_is_observed(snapshot);
}

// The stored grants stay, since their holders may be running.
static void give_up(Plan *plan, Trouble trouble, const char *detail) {
    const char *reason = trouble == TROUBLE_TOO_LARGE ? "TooLarge" : "SystemError";
    const Condition conditions[] = {
        {"Ready", CONDITION_FALSE, reason, detail},
        {"Stalled", CONDITION_TRUE, reason, detail},
    };
    plan->status = json_shallow_copy(plan->arena, plan->snapshot->status);
    write_state(plan, conditions, COUNT_OF(conditions));
}

const Controller QUEUE_CONTROLLER = {.kind = KIND_QUEUE, .plan = plan_queue, .give_up = give_up};

void queue_digest(Arena *arena, Arena *scratch, Object *object) {
    Map linked = {.arena = scratch}; // object_link would search thousands of links for each
    Span holders = json_slice_get(object->status, "holders");
    for (JsonSlice each = json_slice_open(holders); json_slice_next(&each);) {
        const char *name = json_parse_string_at(arena, each.value, "workflow");
        if (text_is_empty(name) || map_get(&linked, name))
            continue;
        map_put(&linked, name, name);
        VECTOR_PUSH(arena, &object->links, (Reference){KIND_WORKFLOW, name});
    }
}
