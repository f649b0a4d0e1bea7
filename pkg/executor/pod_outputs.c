#include "executor/pod_outputs.h"

#include "pod/outputs.h"

#define OUTPUT_LOG_PATIENCE_MS (5 * MINUTE_MS)
#define DELETED_LOG_PATIENCE_MS (30 * SECOND_MS)

// The node answers 200 also for a log that is still being written, that it stopped sending, or that
// it cannot get at. So an incomplete one is read again after each of these pauses.
static const int64_t REREAD_PAUSES_MS[] = {SECOND_MS, 4 * SECOND_MS, 15 * SECOND_MS};

static const Verdict AWAITING_OUTPUTS = {
    VERDICT_PENDING, "AwaitingOutputs",
    "trying again to read the pod's log, which carries its large outputs"};

static bool is_lost(const OutputsResult *outputs) {
    return text_equal(outputs->reason, "OutputLost");
}

static void take_outputs(Observation *seen, OutputsResult outputs) {
    seen->outputs = outputs.values;
    seen->outputs_warning = outputs.warning;
    if (!outputs.reason) {
        seen->verdict.has_exit_code = true;
        return;
    }
    seen->verdict.kind = is_lost(&outputs) ? VERDICT_DISRUPTED : VERDICT_FAILED;
    seen->verdict.reason = outputs.reason;
    seen->verdict.message = outputs.message;
}

// A deleted pod's log stays until the kubelet gets round to it, so a read that merely failed is
// still worth a few more tries.
static bool log_may_come(const Attempt *attempt, WallTime finished_at, const Reply *log) {
    bool is_deleting = object_is_deleting(attempt->object);
    if (log->state == REPLY_ABSENT || (is_deleting && log->state != REPLY_UNKNOWN))
        return false;
    WallTime since =
        plan_wait_start(attempt->plan, is_deleting ? attempt->object->deletion_at : finished_at);
    int64_t patience_ms = is_deleting ? DELETED_LOG_PATIENCE_MS : OUTPUT_LOG_PATIENCE_MS;
    return !plan_deadline(attempt->plan, time_add(since, patience_ms));
}

void pod_outputs_read_log(const Attempt *attempt, Observation *seen) {
    Request request = {VERB_LOG, KIND_POD, attempt->name, .container = OUTPUTS_CONTAINER};
    for (size_t rereads = 0;; rereads++) {
        request.tag = text_format(attempt->arena, "outputs-%zu", rereads);
        Reply log = plan_ask(attempt->plan, request);
        if (log.state == REPLY_NONE) {
            // A node that does not answer must not hold up a run that is being stopped.
            seen->is_concluding = !attempt->is_cancelled;
            seen->verdict = rereads ? AWAITING_OUTPUTS : (Verdict){VERDICT_PENDING};
            return;
        }
        if (log.state != REPLY_PRESENT) {
            if (log_may_come(attempt, seen->verdict.finished_at, &log))
                break;
            take_outputs(seen, (OutputsResult){NULL, "OutputLost",
                                               "the pod's log, which carries its large outputs, "
                                               "cannot be read"});
            return;
        }
        OutputsResult outputs = outputs_from_log(attempt->arena, &attempt->step->outputs, log.body);
        if (!is_lost(&outputs) || rereads == COUNT_OF(REREAD_PAUSES_MS)) {
            take_outputs(seen, outputs);
            return;
        }
        if (!plan_deadline(attempt->plan, time_add(log.sent_at, REREAD_PAUSES_MS[rereads])))
            break;
    }
    seen->verdict = AWAITING_OUTPUTS;
}

// From all places but the log of the sidecar that stands in for the helper.
static OutputsResult read_outputs(const Attempt *attempt, const OutputList *declared,
                                  const HelperReport *report, const Verdict *verdict) {
    Arena *arena = attempt->arena;
    OutputsResult reported = outputs_from_report(arena, declared, report->outputs);
    if (reported.reason || !outputs_use_output_file(declared))
        return reported;
    OutputsResult written =
        attempt->step->has_large_outputs
            ? outputs_from_text(arena, declared, json_span(report->output_file))
            : outputs_from_message(arena, declared, verdict->termination_message,
                                   verdict->termination_limit_bytes);
    if (written.values && json_count(reported.values)) {
        Json *all = json_new_object(arena);
        for (const Output *output = declared->items; output < declared->items + declared->count;
             output++)
            json_set(all, output->name,
                     json_get(output_needs_helper(output) ? reported.values : written.values,
                              output->name));
        written.values = all;
    }
    return written;
}

// Each on its own, so that one that is missing or wrong does not hide the rest.
static const Json *read_partial_outputs(const Attempt *attempt, const HelperReport *report,
                                        Verdict verdict) {
    // Unless expressions read the partial outputs, the message may be the end of the log.
    if (attempt->step->are_partial_outputs_read && !attempt->step->is_warm &&
        text_equal(verdict.reason, "Timeout"))
        verdict.termination_message = pod_message_of_main(attempt->object);
    Json *values = json_new_object(attempt->arena);
    for (size_t i = 0; i < attempt->step->outputs.count; i++) {
        Output output = attempt->step->outputs.items[i];
        output.is_optional = false;
        OutputsResult read = read_outputs(attempt, &(OutputList){&output, 1}, report, &verdict);
        json_put(values, output.name, json_get(read.values, output.name));
    }
    return json_count(values) ? values : NULL;
}

void pod_outputs_read(const Attempt *attempt, const HelperReport *report, Observation *seen) {
    const Step *step = attempt->step;
    if (seen->verdict.kind == VERDICT_SUCCEEDED && !step->outputs.count)
        take_outputs(seen, (OutputsResult){0});
    else if (seen->verdict.kind == VERDICT_SUCCEEDED)
        take_outputs(seen, read_outputs(attempt, &step->outputs, report, &seen->verdict));
    if (seen->verdict.kind == VERDICT_FAILED && (!step->for_each || step->are_partial_outputs_read))
        seen->partial_outputs = read_partial_outputs(attempt, report, seen->verdict);
    if (seen->verdict.kind > VERDICT_RUNNING && report->warning)
        seen->outputs_warning = report->warning;
}
