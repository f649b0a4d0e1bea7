#include "model/roles.h"

#include "api/names.h"
#include "model/kubelet.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *pod;
    int64_t id, run_number;
    Transition transition;
    const char *params;
} Command;

const Process *roles_process(const Roles *roles, const char *pod) {
    return map_get(&roles->processes, pod);
}

static Command command_of(Arena *arena, const char *pod, const Call *call) {
    const Json *body = json_parse_or_null(arena, call->body);
    return (Command){pod, json_get_int(body, "id", 0), json_get_int(body, "runNumber", 0),
                     transition_named(json_get_string(body, "transition")),
                     json_encode_sorted(arena, json_get(body, "params"))};
}

// What a pod of that name has done at some time: configure with those params, or start that run.
static const char *deed(Arena *arena, const char *pod, Transition transition, Command command) {
    if (transition == TRANSITION_START)
        return text_format(arena, "%s start %" PRId64, pod, command.run_number);
    return text_format(arena, "%s configure %s", pod, command.params);
}

static bool has_done(const Roles *roles, const char *pod, Transition transition, Command command) {
    Arena *arena = roles->sim->arena;
    const int64_t *done_at_ms = map_get(&roles->deeds, deed(arena, pod, transition, command));
    // One that has exited 0 owes no answer.
    return (done_at_ms && *done_at_ms <= roles->sim->now_ms) ||
           map_get(&roles->deeds, text_format(arena, "%s exit", pod));
}

static void note_deed(Roles *roles, const char *key, int64_t done_at_ms) {
    if (!map_get(&roles->deeds, key))
        map_put(&roles->deeds, key, arena_copy(roles->sim->arena, &done_at_ms, sizeof done_at_ms));
}

static bool is_critical(const Json *role) {
    return json_bool(json_get(role, "critical"), true);
}

static bool follows(const Json *later, const Json *earlier) {
    const Json *after = json_get(later, "after");
    for (size_t i = 0; i < json_count(after); i++)
        if (json_equal(json_at(after, i), json_get(earlier, "name")))
            return true;
    return false;
}

static bool is_sound(const Roles *roles, const char *name) {
    const Stored *stored = etcd_get(roles->sim, KIND_POD, SIM_NAMESPACE, name);
    const ModelPod *pod = stored ? kubelet_pod(roles->sim, stored) : NULL;
    return pod && !pod->is_disturbed && !pod->is_cut_off && !roles_process(roles, name)->is_unsound;
}

// Why the command may not go to a replica of `role` yet, as far as `pod` of `other` is concerned.
static const char *objection(const Roles *roles, Command command, const Json *role,
                             const Json *other, const char *pod) {
    const Process *process = roles_process(roles, pod);
    if (transition_goes_down(command.transition)) {
        const TransitionInfo *info = transition_info(command.transition);
        bool is_down = !process || process->state < info->to ||
                       (process->state == info->to && process->busy_until_ms <= roles->sim->now_ms);
        // One that is on its way up to there was never above it.
        bool is_rising = process && process->state == STATE_CONFIGURED && !process->run_number &&
                         info->to == STATE_CONFIGURED;
        bool must_be = follows(other, role) && is_critical(role) && is_sound(roles, pod);
        return must_be && !is_down && !is_rising ? "order down" : NULL;
    }
    if (!is_critical(other))
        return NULL;
    if (!process || (command.transition == TRANSITION_START && is_critical(role) &&
                     !has_done(roles, pod, TRANSITION_CONFIGURE, command)))
        return "barrier";
    return follows(role, other) && !has_done(roles, pod, command.transition, command) ? "order up"
                                                                                      : NULL;
}

static const Stored *environment_of(const Sim *sim, const Stored *pod) {
    return pod && stored_label(pod, LABEL_ROLE) ? etcd_owner(sim, pod, stored_controller(pod))
                                                : NULL;
}

static void check_turn(const Roles *roles, Command command) {
    Sim *sim = roles->sim;
    const Stored *pod = etcd_get(sim, KIND_POD, SIM_NAMESPACE, command.pod);
    const Stored *environment = environment_of(sim, pod);
    if (!environment)
        return;
    const Json *all = json_get(environment->spec, "roles");
    const Json *role = json_find(all, "name", stored_label(pod, LABEL_ROLE));
    for (size_t i = 0; i < json_count(all); i++) {
        const Json *other = json_at(all, i);
        if (other == role || !json_has(other, "control"))
            continue;
        for (int64_t index = 0; index < json_get_int(other, "replicas", 1); index++) {
            const char *name = text_format(sim->arena, "%s-%s-%" PRId64, environment->name,
                                           json_get_string(other, "name"), index);
            const char *rule = objection(roles, command, role, other, name);
            if (rule)
                sim_fail(sim, "%s: %s was told to %s, ahead of %s", rule, command.pod,
                         transition_info(command.transition)->name, name);
        }
    }
}

static int64_t *sent_id(Roles *roles, const char *pod) {
    if (!map_get(&roles->sent_ids, pod))
        map_put(&roles->sent_ids, text_copy(roles->sim->arena, pod),
                ARENA_NEW(roles->sim->arena, int64_t));
    return map_get(&roles->sent_ids, pod);
}

static void on_send(void *context, const Call *call) {
    Roles *roles = context;
    Sim *sim = roles->sim;
    const char *name = strstr(call->target, "/pods/");
    if (!name || !text_contains(name, "/proxy/"))
        return;
    name += strlen("/pods/");
    name = text_from_span(sim->arena, (Span){name, strcspn(name, ":%")});
    Command command = command_of(sim->arena, name, call);
    int64_t *id = sent_id(roles, name);
    if (command.id < *id)
        sim_fail(sim, "ids: %s was sent %" PRId64 " after %" PRId64, name, command.id, *id);
    if (command.id > *id)
        check_turn(roles, command);
    *id = command.id;
}

// A way down may come without the way up that it overrides. Nothing else may be left out.
static bool fits(const Process *process, Command command) {
    const TransitionInfo *info = transition_info(command.transition);
    if (transition_goes_down(command.transition))
        return process->state == info->from || process->state == info->to;
    return process->state == info->from &&
           (command.transition == TRANSITION_CONFIGURE || command.run_number > process->run_number);
}

static void obey(Roles *roles, Process *process, Command command) {
    Sim *sim = roles->sim;
    const TransitionInfo *info = transition_info(command.transition);
    if (!fits(process, command))
        sim_fail(sim, "turn: %s was told to %s for run %" PRId64 " after: %s", command.pod,
                 info->name, command.run_number, text_or(process->history.data, "nothing"));
    bool hangs = sim_chance(sim, roles->hangs) ||
                 (roles->hanging && text_starts_with(command.pod, roles->hanging));
    process->id = command.id;
    process->state = info->to;
    process->status = sim_chance(sim, roles->refusals) ? 500 : 200;
    process->busy_until_ms =
        sim->now_ms + (hangs ? DAY_MS : sim_between(sim, 0, roles->longest_delay_ms));
    process->is_unsound |= hangs || process->status != 200;
    builder_add(&process->history, info->name);
    if (command.transition == TRANSITION_START || command.transition == TRANSITION_STOP)
        builder_format(&process->history, ":%" PRId64, command.run_number);
    builder_add(&process->history, " ");
    if (command.transition == TRANSITION_CONFIGURE) {
        process->params = command.params;
        process->run_number = 0;
    }
    if (command.transition == TRANSITION_START)
        process->run_number = command.run_number;
    if (transition_goes_up(command.transition) && !hangs && process->status == 200)
        note_deed(roles, deed(sim->arena, command.pod, command.transition, command),
                  process->busy_until_ms);
}

static bool on_proxy(void *context, Arena *arena, const Stored *pod, const Call *call,
                     Answer *answer) {
    (void)arena;
    Roles *roles = context;
    Process *process = map_get(&roles->processes, pod->name);
    Command command = command_of(roles->sim->arena, pod->name, call);
    if (!process || command.id <= process->older_id)
        return false;
    if (command.id > process->id)
        obey(roles, process, command);
    *answer = (Answer){process->status, span_of(process->status == 200 ? "" : "no disk"),
                       MAX(process->busy_until_ms - roles->sim->now_ms, 0)};
    return true;
}

static void on_pod(void *context, const ModelPod *pod, PodEvent event) {
    Roles *roles = context;
    Process *process = map_get(&roles->processes, pod->name);
    if (event != POD_ENDED || !process || !text_equal(process->uid, pod->uid))
        return;
    process->is_unsound = true;
    if (!pod->is_stopping && !pod->exit_code)
        note_deed(roles, text_format(roles->sim->arena, "%s exit", pod->name), 0);
}

static void check_deletion(Roles *roles, const Stored *pod) {
    Sim *sim = roles->sim;
    const Stored *environment = environment_of(sim, pod);
    const Process *process = roles_process(roles, pod->name);
    roles->pods_deleted++;
    if (!environment || !process->id || !is_sound(roles, pod->name))
        return;
    if (!text_equal(json_string(json_path(environment->status, "transition.name")), "destroy"))
        sim_fail(sim, "pods survive: %s was deleted after: %s", pod->name, process->history.data);
    if (process->state != STATE_DEPLOYED)
        sim_fail(sim, "teardown: %s was deleted after: %s", pod->name, process->history.data);
}

static void check_numbers(Sim *sim, const Stored *before, const Stored *after) {
    const Json *transition = json_get(after->status, "transition");
    bool is_new_start =
        text_equal(json_get_string(transition, "name"), "start") &&
        !json_equal(json_get(transition, "id"), json_path(before->status, "transition.id"));
    if (json_get_int(after->status, "runNumber", 0) <
        json_get_int(before->status, "runNumber", 0) + is_new_start)
        sim_fail(sim, "run numbers: %s uses one again", after->name);
}

static void on_change(void *context, const Change *change) {
    Roles *roles = context;
    Arena *arena = roles->sim->arena;
    const Stored *after = change->after;
    if (after->kind == KIND_ENVIRONMENT && change->before)
        check_numbers(roles->sim, change->before, after);
    if (after->kind != KIND_POD || !stored_label(after, LABEL_ROLE))
        return;
    if (!change->before) {
        Process *process = ARENA_NEW(arena, Process);
        *process = (Process){text_copy(arena, after->uid), STATE_DEPLOYED,
                             .history = {.arena = arena}, .older_id = *sent_id(roles, after->name)};
        map_put(&roles->processes, text_copy(arena, after->name), process);
        roles->pods_created++;
    } else if (change->call && change->call->sender && !stored_is_deleting(change->before) &&
               text_equal(change->call->method, "DELETE")) {
        check_deletion(roles, after);
    }
}

Roles *roles_start(Sim *sim) {
    Roles *roles = ARENA_NEW(sim->arena, Roles);
    *roles = (Roles){sim, .longest_delay_ms = 200, .processes = {.arena = sim->arena},
                     .sent_ids = {.arena = sim->arena}, .deeds = {.arena = sim->arena}};
    sim_add_model(sim, (Model){roles, .on_change = on_change, .on_send = on_send, .on_pod = on_pod,
                               .on_proxy = on_proxy});
    return roles;
}
