// The replicas together: the order of their commands, and the barrier.
#include "environment/manifests.h"
#include "environment/round.h"
#include "plan/restore.h"
#include "pod/digest.h"
#include "pod/verdict.h"

// The lowest and highest states of the replicas that others must wait for.
typedef struct {
    LifecycleState lowest, highest;
} StateRange;

void roles_observe(EnvironmentRound *round) {
    const Snapshot *snapshot = round->plan->snapshot;
    for (size_t i = 0; i < snapshot->related_count; i++) {
        const Object *object = snapshot->related[i];
        if (object->kind == KIND_POD && object_is_owned_by(object, round->self))
            map_put(&round->pods, object->name, object);
    }
    FOR_EACH_REPLICA (round, replica) {
        replica_observe(round, replica);
    }
}

static bool is_excused(const Replica *replica) {
    return !replica->role->is_critical && (replica->failures || replica->obstacle.reason);
}

// A command that is not yet acknowledged may have been carried out, or not.
static LifecycleState highest_state(const Replica *replica) {
    return MAX(replica->state, replica_told(replica));
}

static StateRange range_of(const EnvironmentRound *round, const DeployedRole *role) {
    StateRange range = {STATE_RUNNING, STATE_STANDBY};
    for (const Replica *replica = role->replicas; replica < role->replicas + role->replica_count;
         replica++) {
        // One that is left from an earlier run, and must first go down, has not come up.
        Transition next = replica_next(round, replica, STATE_RUNNING);
        LifecycleState reached =
            transition_goes_down(next) ? transition_info(next)->to : replica->state;
        if (!is_excused(replica))
            range.lowest = MIN(range.lowest, reached);
        if (replica->health != REPLICA_BROKEN)
            range.highest = MAX(range.highest, highest_state(replica));
    }
    return range;
}

// How far up and down a role may go for now.
static StateRange allowed_range(const EnvironmentRound *round, const StateRange *ranges,
                                size_t role) {
    StateRange allowed = {STATE_STANDBY, STATE_RUNNING};
    for (size_t other = 0; other < round->role_count; other++) {
        if (role_comes_after(round->order, role, other))
            allowed.highest = MIN(allowed.highest, ranges[other].lowest);
        if (role_comes_after(round->order, other, role))
            allowed.lowest = MAX(allowed.lowest, ranges[other].highest);
        // A critical replica that is being replaced holds the barrier again.
        if (round->roles[other].is_critical && ranges[other].lowest < STATE_RUNNING)
            allowed.highest = MIN(allowed.highest, ranges[other].lowest + 1);
    }
    return allowed;
}

static const Object *own_service(const EnvironmentRound *round) {
    return plan_peek_own(round->plan, KIND_SERVICE, round->self->name);
}

static bool is_allowed(const EnvironmentRound *round, const Replica *replica, Transition next,
                       StateRange allowed) {
    LifecycleState to = transition_info(next)->to;
    if (transition_goes_down(next))
        return to >= allowed.lowest || to < round_goal(round) || replica->health == REPLICA_BROKEN;
    // A name that is looked up before the Service exists would be remembered as unknown.
    return to <= allowed.highest && !round->error.reason &&
           !transition_goes_down(round->transition) &&
           (next != TRANSITION_DEPLOY || own_service(round));
}

void roles_command(EnvironmentRound *round) {
    if (round->fault.reason)
        return;
    StateRange *ranges = ARENA_ARRAY(round->arena, StateRange, round->role_count);
    for (size_t i = 0; i < round->role_count; i++)
        ranges[i] = range_of(round, &round->roles[i]);
    for (size_t i = 0; i < round->role_count; i++) {
        DeployedRole *role = &round->roles[i];
        StateRange allowed = allowed_range(round, ranges, i);
        for (Replica *replica = role->replicas; replica < role->replicas + role->replica_count;
             replica++) {
            Transition next = replica_next(round, replica, round_goal(round));
            if (next != TRANSITION_NONE && next != replica->command &&
                is_allowed(round, replica, next, allowed))
                replica_command(round, replica, next);
        }
    }
}

bool roles_have_arrived(const EnvironmentRound *round) {
    LifecycleState goal = round_goal(round);
    if (goal == STATE_STANDBY && round->pods.count)
        return false;
    bool goes_down = transition_goes_down(round->transition);
    FOR_EACH_REPLICA (round, replica) {
        if (!replica->role->is_critical && goal != STATE_STANDBY)
            continue;
        if (goes_down ? highest_state(replica) > goal : !replica_is_at(round, replica, goal))
            return false;
    }
    return true;
}

bool roles_have_finished(const EnvironmentRound *round) {
    for (const DeployedRole *role = round->roles; role < round->roles + round->role_count; role++) {
        size_t exited = 0;
        for (size_t i = 0; i < role->replica_count; i++)
            exited += role->replicas[i].health == REPLICA_EXITED;
        if (role->is_critical && exited && exited == role->replica_count)
            return true;
    }
    return false;
}

void roles_decide_service(EnvironmentRound *round) {
    const Object *service = own_service(round);
    if (round_goal(round) == STATE_STANDBY) {
        if (service && !round->pods.count)
            round->service_action = SERVICE_DELETE;
        return;
    }
    if (service || round->error.reason || object_is_deleting(round->self))
        return;
    round->service_action = SERVICE_CREATE;
    Reply reply = plan_restore_reply(round->plan, KIND_SERVICE, round->self->name);
    if (reply.state != REPLY_REFUSED)
        return;
    Verdict verdict = pod_refusal(round->arena, reply.error, reply.message);
    Cause cause = {verdict.reason,
                   text_format(round->arena, "the Environment's Service: %s", verdict.message)};
    if (verdict.kind != VERDICT_PENDING && round->transition == TRANSITION_DEPLOY)
        round_fault(round, cause);
    else
        round->waiting = cause;
}

static void emit_service(const EnvironmentRound *round) {
    switch (round->service_action) {
    case SERVICE_LEAVE:
        break;
    case SERVICE_CREATE:
        plan_restore(round->plan, KIND_SERVICE, environment_service(round->arena, round->self));
        break;
    case SERVICE_DELETE:
        plan_delete(round->plan, own_service(round));
        break;
    }
}

void roles_emit(EnvironmentRound *round) {
    emit_service(round);
    FOR_EACH_REPLICA (round, replica) {
        round->are_peers_settling |=
            (replica->command == TRANSITION_DEPLOY || replica->command == TRANSITION_DESTROY) &&
            !is_excused(replica);
    }
    Map kept = {.arena = round->arena};
    FOR_EACH_REPLICA (round, replica) {
        replica_emit(round, replica);
        if (replica->pod && replica->command != TRANSITION_DESTROY)
            map_put(&kept, replica->pod_name, replica);
    }
    const Snapshot *snapshot = round->plan->snapshot;
    for (size_t i = 0; i < snapshot->related_count; i++) {
        const Object *pod = snapshot->related[i];
        if (map_get(&round->pods, pod->name) != pod || map_get(&kept, pod->name))
            continue;
        if (!object_is_deleting(pod))
            plan_delete(round->plan, pod);
        else if (pod->deletion_grace_s && plan_deadline(round->plan, pod_stuck_at(pod)))
            plan_force_delete(round->plan, pod);
    }
}
