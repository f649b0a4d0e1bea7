#include "workflow/commands.h"

#include "runstate/command_status.h"
#include "workflow/given_outputs.h"

enum { MESSAGE_MAX_BYTES = 300 };

static const char *const ACTION_NAMES[] = {"Restart", "Skip", "Succeed"};

static bool is_settled(const Run *run, const char *key) {
    return command_status_is_final(json_get(run->state.commands, key));
}

static void record(Run *run, const char *key, CommandOutcome outcome, Cause cause) {
    if (!run->command_statuses)
        run->state.commands = run->command_statuses =
            json_shallow_copy(run->arena, run->state.commands);
    cause.message = text_head(run->arena, cause.message, MESSAGE_MAX_BYTES);
    json_set(run->command_statuses, key, command_status_new(run->arena, outcome, cause, run->now));
}

void command_done(Run *run, OpenCommand *command, const char *message) {
    command->is_settled = run->has_moved = true;
    record(run, command->key, COMMAND_DONE, (Cause){NULL, message});
}

void command_refuse(Run *run, OpenCommand *command, Cause cause) {
    command->is_settled = true;
    record(run, command->key, COMMAND_REFUSED, cause);
}

static Cause unknown_step(const Run *run, const char *name) {
    TextList names = {0};
    for (size_t i = 0; i < run->step_count; i++)
        VECTOR_PUSH(run->arena, &names, run->steps[i].name);
    const char *hint = problems_suggest(run->arena, &(Problems){0}, name, &names,
                                        "; a child run's step takes its commands on the child");
    return (Cause){"UnknownStep", text_format(run->arena, "no step is named %s%s",
                                              problem_quote(run->arena, name), hint)};
}

// Without its index, a command that was meant for one item would act on the whole child run.
static const char *advise_on_index(const Step *step) {
    return step->kind->runs_child ? "for an item inside its child run, give the command to that "
                                    "run, with the inner step's name and the index"
                                  : "leave out index";
}

// Why the command can never act on this step. Otherwise no reason.
static Cause check(Run *run, const StepRun *step, const Json *written, OpenCommand *command) {
    Arena *arena = run->arena;
    if (command->index != NO_INDEX && !step->definition->for_each)
        return (Cause){REASON_UNKNOWN_ITEM, text_format(arena, "%s has no forEach; %s", step->name,
                                                        advise_on_index(step->definition))};
    if (command->action != DO_SUCCEED && json_count(json_get(written, "outputs")))
        return (Cause){REASON_NOT_APPLICABLE, "only Succeed takes outputs"};
    if (command->action == DO_RESTART && step->state->phase == STEP_UNREACHED)
        return (Cause){REASON_NOT_STARTED, text_format(arena, "%s has not started", step->name)};
    if (command->action != DO_SUCCEED)
        return (Cause){0};
    if (step_stays_up(step))
        return (Cause){
            REASON_NOT_APPLICABLE,
            text_format(arena, "%s is a service, which its dependents need running", step->name)};
    const char *fault = given_outputs_read(run, step, command->index, json_get(written, "outputs"),
                                           &command->outputs);
    return (Cause){fault ? "OutputInvalid" : NULL, fault};
}

static void load(Run *run, const char *key, const Json *written) {
    const char *name = text_or(json_get_string(written, "step"), "");
    StepRun *step = map_get(&run->steps_by_name, name);
    if (step)
        step->is_commanded = true;
    if (is_settled(run, key) || (step && step_phase_is_terminal(step->state->phase)))
        return;
    int action = text_index(json_get_string(written, "do"), ACTION_NAMES, COUNT_OF(ACTION_NAMES));
    OpenCommand *command = ARENA_NEW(run->arena, OpenCommand);
    *command = (OpenCommand){key, (Action)MAX(action, 0), json_get_int(written, "index", NO_INDEX)};
    if (!step) {
        command_refuse(run, command, unknown_step(run, name));
        return;
    }
    Cause refusal = action < 0
                        ? (Cause){REASON_NOT_APPLICABLE, "do: must be Restart, Skip or Succeed"}
                        : check(run, step, written, command);
    if (refusal.reason)
        command_refuse(run, command, refusal);
    else
        VECTOR_PUSH(run->arena, &step->commands, command);
}

void commands_load(Run *run) {
    const Json *commands = json_get(run->spec, "commands");
    TextList keys = {0};
    for (JsonMember command = json_members(commands); json_next(&command);)
        VECTOR_PUSH(run->arena, &keys, command.key);
    text_list_sort(&keys);
    for (size_t i = 0; i < keys.count; i++)
        load(run, keys.items[i], json_get(commands, keys.items[i]));
}

// Why a command for the step can no longer act, or NULL. `step` may be NULL.
static const char *why_too_late(const Run *run, const StepRun *step) {
    if (step && step_phase_is_terminal(step->state->phase))
        return text_format(run->arena, "%s has ended as %s", step->name,
                           step_phase_name(step->state->phase));
    if (run_phase_is_terminal(run->state.phase))
        return "the run has ended";
    bool is_left_behind = step && step->definition && !step->definition->is_finally &&
                          run->state.phase != RUN_RUNNING;
    if (run->state.is_halted || is_left_behind)
        return "the run is ending";
    return step && step->is_blocked ? "a failure before the step keeps it from starting" : NULL;
}

void commands_sum_up(Run *run) {
    for (JsonMember command = json_members(json_get(run->spec, "commands")); json_next(&command);) {
        if (is_settled(run, command.key))
            continue;
        const StepRun *step =
            map_get(&run->steps_by_name, text_or(json_get_string(command.value, "step"), ""));
        const char *late = why_too_late(run, step);
        // One that only waits for a reply has its outcome in a moment.
        if (late)
            record(run, command.key, COMMAND_REFUSED, (Cause){REASON_TOO_LATE, late});
        else if (!step || !step->awaits_command)
            record(run, command.key, COMMAND_WAITING,
                   (Cause){NULL, step ? "it acts when the step or item has its turn"
                                      : "the run has not started"});
    }
}
