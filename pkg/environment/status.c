// An Environment's status. What only Pawl reads is packed into `state`, its own and each role's:
//
//   v1;STATE;LAST_ID;CONFIGURATION;MUST_REDEPLOY;RUN_RESTART;RUN_STARTED_MS;HAS_FINISHED;REACHED
//   v1;REPLICA;REPLICA...
//   REPLICA = UID_MARK,STATE,COMMAND,COMMAND_ID,SINCE_MS,CONFIGURATION,RUN_NUMBER,HEALTH,FAILURES
#include "base/packed.h"
#include "environment/manifests.h"
#include "environment/round.h"
#include "pod/digest.h"

#define VERSION_MARK "v1"

static const char *const STAGES[] = {"Before", "Roles", "After"};

const char *frozen_text(Arena *arena, const Json *value) {
    return text_format(arena, VERSION_MARK " %s", json_encode_sorted(arena, value));
}

const Json *frozen_value(Arena *arena, const char *text) {
    Span rest = span_of(text);
    return span_is(packed_take(&rest, ' '), VERSION_MARK) ? json_parse_or_null(arena, rest) : NULL;
}

static Span unpack(const Json *holder) {
    Span state = json_span(json_get(holder, "state"));
    return span_is(packed_take(&state, ';'), VERSION_MARK) ? state : span_of("");
}

static int take_enum(Span *rest, char separator, int last) {
    int64_t value = packed_take_int(rest, separator);
    return (int)MIN(value, last);
}

static int64_t get_count(const Json *object, const char *key) {
    return MAX(0, MIN(json_get_int(object, key, 0), PACKED_MAX));
}

static void decode_replica(Span text, Replica *replica) {
    replica->uid_mark = (uint32_t)packed_take_int(&text, ',');
    replica->state = (State)take_enum(&text, ',', STATE_RUNNING);
    replica->command = (Transition)take_enum(&text, ',', TRANSITION_DESTROY);
    replica->command_id = packed_take_int(&text, ',');
    replica->since.unix_ms = packed_take_int(&text, ',');
    replica->configuration = packed_take_int(&text, ',');
    replica->run_number = packed_take_int(&text, ',');
    replica->health = (Health)take_enum(&text, ',', REPLICA_BROKEN);
    replica->failures = packed_take_int(&text, ',');
}

static void encode_replica(Builder *out, const Replica *replica) {
    packed_add_int(out, ';', replica->uid_mark);
    packed_add_int(out, ',', replica->state);
    packed_add_int(out, ',', replica->command);
    packed_add_int(out, ',', replica->command_id);
    packed_add_int(out, ',', replica->since.unix_ms);
    packed_add_int(out, ',', replica->configuration);
    packed_add_int(out, ',', replica->run_number);
    packed_add_int(out, ',', replica->health);
    packed_add_int(out, ',', replica->failures);
}

void round_set_roles(Round *round, const char *frozen_roles) {
    Arena *arena = round->arena;
    const Json *roles = frozen_value(arena, frozen_roles);
    round->frozen_roles = frozen_roles;
    round->order = role_order(arena, roles);
    round->role_count = MIN(json_count(roles), ENVIRONMENT_MAX_ROLES);
    round->roles = ARENA_ARRAY(arena, Role, round->role_count);
    round->peers = NULL;
    round->revision = NULL;
    for (size_t i = 0; i < round->role_count; i++) {
        const Json *fields = json_at(roles, i);
        Role *role = &round->roles[i];
        *role = (Role){fields, text_or(json_get_string(fields, "name"), ""),
                       json_bool(json_get(fields, "critical"), true), json_get(fields, "control"),
                       .replica_count = (size_t)role_replicas(fields)};
        role->replicas = ARENA_ARRAY(arena, Replica, role->replica_count);
        for (size_t index = 0; index < role->replica_count; index++) {
            const char *host = replica_host(arena, role->name, (int64_t)index);
            role->replicas[index] =
                (Replica){role, (int64_t)index, .host = host,
                          .pod_name = text_format(arena, "%s-%s", round->self->name, host)};
        }
    }
}

static void decode_roles(Round *round) {
    round_set_roles(round, json_get_string(round->stored, "frozenRoles"));
    for (size_t i = 0; i < round->role_count; i++) {
        Role *role = &round->roles[i];
        const Json *entry = json_at(json_get(round->stored, "roles"), i);
        role->failure_count = get_count(entry, "failures");
        role->last_failure = json_get_string(entry, "lastFailure");
        Span state = unpack(entry);
        for (size_t index = 0; index < role->replica_count; index++)
            decode_replica(packed_take(&state, ';'), &role->replicas[index]);
    }
}

static void encode_role(Arena *arena, const Role *role, Json *entry) {
    Builder state = {.arena = arena};
    builder_add(&state, VERSION_MARK);
    int64_t ready = 0;
    for (size_t i = 0; i < role->replica_count; i++) {
        encode_replica(&state, &role->replicas[i]);
        ready += role->replicas[i].pod && pod_is_ready(role->replicas[i].pod);
    }
    json_put_string(entry, "name", role->name);
    json_set_int(entry, "replicas", (int64_t)role->replica_count);
    json_set_int(entry, "ready", ready);
    json_put_count(entry, "failures", role->failure_count);
    json_put_string(entry, "lastFailure", role->last_failure);
    json_put_string(entry, "state", state.data);
}

// Each entry is copied too, so that it can be changed.
static Json *copy_list(Arena *arena, const Json *list) {
    Json *copy = json_new_list(arena);
    for (size_t i = 0; i < json_count(list); i++)
        if (json_type_of(json_at(list, i)) == JSON_OBJECT)
            json_append(copy, json_shallow_copy(arena, json_at(list, i)));
    return copy;
}

Round *status_decode(Plan *plan, const Wish *wish) {
    const Snapshot *snapshot = plan->snapshot;
    const Json *stored = snapshot->status;
    const Json *transition = json_get(stored, "transition");
    int stage = text_index(json_get_string(transition, "stage"), STAGES, COUNT_OF(STAGES));
    Round *round = ARENA_NEW(plan->arena, Round);
    *round = (Round){plan,
                     plan->arena,
                     snapshot->self,
                     snapshot->now,
                     snapshot->spec,
                     stored,
                     wish,
                     .transition = transition_named(json_get_string(transition, "name")),
                     .stage = (Stage)MAX(stage, 0),
                     .transition_id = get_count(transition, "id"),
                     .frozen_params = json_get_string(stored, "frozenParams"),
                     .run_number = get_count(stored, "runNumber"),
                     .error = {json_string(json_path(stored, "error.reason")),
                               json_string(json_path(stored, "error.message"))},
                     .error_generation = get_count(json_get(stored, "error"), "generation"),
                     .runs = copy_list(plan->arena, json_get(stored, "runs")),
                     .hook_runs = copy_list(plan->arena, json_get(stored, "hookRuns")),
                     .pods = {.arena = plan->arena}};
    Span state = unpack(stored);
    round->state = (State)take_enum(&state, ';', STATE_RUNNING);
    round->last_id = packed_take_int(&state, ';');
    round->configuration = packed_take_int(&state, ';');
    round->must_redeploy = packed_take_int(&state, ';');
    round->run_restart = packed_take_int(&state, ';');
    round->run_started_at.unix_ms = packed_take_int(&state, ';');
    round->has_finished = packed_take_int(&state, ';');
    round->reached = (State)take_enum(&state, ';', STATE_RUNNING);
    decode_roles(round);
    return round;
}

static const char *encode_state(const Round *round) {
    Builder state = {.arena = round->arena};
    builder_add(&state, VERSION_MARK);
    packed_add_int(&state, ';', round->state);
    packed_add_int(&state, ';', round->last_id);
    packed_add_int(&state, ';', round->configuration);
    packed_add_int(&state, ';', round->must_redeploy);
    packed_add_int(&state, ';', round->run_restart);
    packed_add_int(&state, ';', round->run_started_at.unix_ms);
    packed_add_int(&state, ';', round->has_finished);
    packed_add_int(&state, ';', round->reached);
    return state.data;
}

void status_set_error(Json *status, Cause error, int64_t generation) {
    Json *entry = json_edit_object(status, "error");
    json_put_string(entry, "reason", error.reason);
    json_put_string(entry, "message", error.message);
    json_set_int(entry, "generation", generation);
}

Json *status_encode(const Round *round) {
    Json *status = json_new_object(round->arena);
    json_put_count(status, "runNumber", round->run_number);
    json_put(status, "runs", json_count(round->runs) ? round->runs : NULL);
    json_put(status, "hookRuns", json_count(round->hook_runs) ? round->hook_runs : NULL);
    json_put_string(status, "frozenRoles", round->frozen_roles);
    json_put_string(status, "frozenParams", round->frozen_params);
    json_put_string(status, "state", encode_state(round));
    if (round->transition != TRANSITION_NONE) {
        Json *transition = json_edit_object(status, "transition");
        json_put_string(transition, "name", transition_info(round->transition)->name);
        json_set_int(transition, "id", round->transition_id);
        json_put_string(transition, "stage", STAGES[round->stage]);
    }
    if (round->error.reason)
        status_set_error(status, round->error, round->error_generation);
    for (size_t i = 0; i < round->role_count; i++)
        encode_role(round->arena, &round->roles[i],
                    json_append_object(json_edit_list(status, "roles")));
    return status;
}
