// The replicas together: the order of their commands, and the barrier.
#include "api/names.h"
#include "environment/manifests.h"
#include "environment/round.h"
#include "pod/digest.h"
#include "pod/verdict.h"

// The lowest and highest states of the replicas that others must wait for.
typedef struct {
    State lowest, highest;
} Spread;

void roles_observe(Round *round) {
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
static State highest_state(const Replica *replica) {
    return MAX(replica->state, replica_told(replica));
}

static Spread spread_of(const Round *round, const Role *role) {
    Spread spread = {STATE_RUNNING, STATE_STANDBY};
    for (const Replica *replica = role->replicas; replica < role->replicas + role->replica_count;
         replica++) {
        // One that is left from an earlier run, and must first go down, has not come up.
        Transition next = replica_next(round, replica, STATE_RUNNING);
        State reached = transition_goes_down(next) ? transition_info(next)->to : replica->state;
        if (!is_excused(replica))
            spread.lowest = MIN(spread.lowest, reached);
        if (replica->health != REPLICA_BROKEN)
            spread.highest = MAX(spread.highest, highest_state(replica));
    }
    return spread;
}

// How far up and down a role may go for now.
static Spread leeway_of(const Round *round, const Spread *spreads, size_t role) {
    Spread leeway = {STATE_STANDBY, STATE_RUNNING};
    for (size_t other = 0; other < round->role_count; other++) {
        if (role_comes_after(round->order, role, other))
            leeway.highest = MIN(leeway.highest, spreads[other].lowest);
        if (role_comes_after(round->order, other, role))
            leeway.lowest = MAX(leeway.lowest, spreads[other].highest);
        // A critical replica that is being replaced holds the barrier again.
        if (round->roles[other].is_critical && spreads[other].lowest < STATE_RUNNING)
            leeway.highest = MIN(leeway.highest, spreads[other].lowest + 1);
    }
    return leeway;
}

static const Object *own_service(const Round *round) {
    return plan_peek_own(round->plan, KIND_SERVICE, round->self->name);
}

static bool is_allowed(const Round *round, const Replica *replica, Transition next, Spread leeway) {
    State to = transition_info(next)->to;
    if (transition_goes_down(next))
        return to >= leeway.lowest || to < round_goal(round) || replica->health == REPLICA_BROKEN;
    // A name that is looked up before the Service exists would be remembered as unknown.
    return to <= leeway.highest && !round->error.reason &&
           !transition_goes_down(round->transition) &&
           (next != TRANSITION_DEPLOY || own_service(round));
}

void roles_command(Round *round) {
    if (round->fault.reason)
        return;
    Spread *spreads = ARENA_ARRAY(round->arena, Spread, round->role_count);
    for (size_t i = 0; i < round->role_count; i++)
        spreads[i] = spread_of(round, &round->roles[i]);
    for (size_t i = 0; i < round->role_count; i++) {
        Role *role = &round->roles[i];
        Spread leeway = leeway_of(round, spreads, i);
        for (Replica *replica = role->replicas; replica < role->replicas + role->replica_count;
             replica++) {
            Transition next = replica_next(round, replica, round_goal(round));
            if (next != TRANSITION_NONE && next != replica->command &&
                is_allowed(round, replica, next, leeway))
                replica_command(round, replica, next);
        }
    }
}

bool roles_have_arrived(const Round *round) {
    State goal = round_goal(round);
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

bool roles_have_finished(const Round *round) {
    for (const Role *role = round->roles; role < round->roles + round->role_count; role++) {
        size_t exited = 0;
        for (size_t i = 0; i < role->replica_count; i++)
            exited += role->replicas[i].health == REPLICA_EXITED;
        if (role->is_critical && exited && exited == role->replica_count)
            return true;
    }
    return false;
}

void roles_keep_service(Round *round) {
    const Object *service = own_service(round);
    if (round_goal(round) == STATE_STANDBY) {
        if (service && !round->pods.count)
            plan_delete(round->plan, service);
        return;
    }
    if (service || round->error.reason || object_is_deleting(round->self))
        return;
    Reply reply =
        plan_restore(round->plan, KIND_SERVICE, environment_service(round->arena, round->self));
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

void roles_act(Round *round) {
    FOR_EACH_REPLICA (round, replica) {
        round->are_peers_settling |=
            (replica->command == TRANSITION_DEPLOY || replica->command == TRANSITION_DESTROY) &&
            !is_excused(replica);
    }
    Map kept = {.arena = round->arena};
    FOR_EACH_REPLICA (round, replica) {
        replica_act(round, replica);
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
