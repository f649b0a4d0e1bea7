// Why a run has failed or is not moving, and what to try.
#include "api/cause.h"
#include "api/names.h"
#include "api/phase.h"
#include "cli/objects.h"
#include "cli/view.h"

enum { UNSEEN_MS = 5 * SECOND_MS, MAX_STEPS_EXPLAINED = 3, CAUSE_BYTES = 1000 };

// Their namespace depends on the install, and a user may not be allowed to search them all.
#define OPERATOR_PODS "-n NAMESPACE -l app.kubernetes.io/name=pawl-operator"

// Each names the reasons that it serves, with a space around each.
static const char *const REMEDIES[][2] = {
    {" OOMKilled ", "Raise resources.limits.memory, or set retry.growMemory."},
    {" Evicted ", "Raise the pod's memory or ephemeral-storage request and limit."},
    {" StartError ", "Check that the image has the command, or the script's interpreter."},
    {" Timeout ", "Raise timeout, or find what took so long."},
    {" ErrImagePull ImagePullBackOff ErrImageNeverPull InvalidImageName ",
     "Check the image's name and tag, and pod.spec.imagePullSecrets."},
    {" CreateContainerConfigError ", "Create the Secret or ConfigMap, or mend its name or key."},
    {" CreateContainerError ", "Check command, workingDir and the volume mounts."},
    {" Unschedulable ", "Lower the requests, loosen the node selector, or add a node."},
    {" SchedulingGated ", "Ask whatever owns the scheduling gate, such as Kueue, why it waits."},
    {" StuckStarting StuckTerminating ", "Look at the pod's node and its volumes."},
    {" OutputMissing OutputInvalid ",
     "Write each declared output to $PAWL_OUTPUT as name=value, in its type."},
    {" OutputTooLarge ", "Set largeOutputs: true, or write files to the workspace."},
    {" InputInvalid ", "Give the input a fallback with ??, or pass it in inputFiles."},
    {" InvalidSpec ", "Mend the field, check the file with kubectl pawl lint, and run it again."},
    {" ExpressionError ", "Mend the expression; ?? gives a fallback for a value that is null."},
    {" TooManyItems ", "Give each item a batch, or spread the items over child runs."},
    {" QuotaExceeded ", "Wait for other pods to end, or see kubectl describe resourcequota."},
    {" ServiceAccountMissing ", "Create the ServiceAccount, or mend pod.spec.serviceAccountName."},
    {" Queued ", "See who holds the slots: kubectl pawl get queue/NAME"},
    {" QueueMissing PipelineMissing WorkspaceMissing ", "Create it, or mend its name."},
    {" WaitingForPipeline ", "See what it waits for: kubectl pawl get pipeline/NAME"},
    {" ServiceEnded ", "Keep the service's program in the foreground until it is stopped."},
    {" TooLarge ", "Use forEach or child runs, and pass large values as files."},
    {" SystemError ",
     "Read the operator's log, where Pawl is installed: kubectl logs --tail=100 " OPERATOR_PODS},
};

typedef struct {
    const View *view;
    size_t steps_explained;
} Adviser;

static void suggest_remedy(const View *view, const Json *status) {
    const char *reason = json_get_string(status, "reason");
    const char *word = text_format(view->page->arena, " %s ", text_or(reason, ""));
    for (size_t i = 0; i < COUNT_OF(REMEDIES); i++) {
        if (text_contains(REMEDIES[i][0], word))
            view_fact(view, "Try", STYLE_PLAIN, REMEDIES[i][1]);
    }
}

static void give_cause(const View *view, const char *subject, const Json *status) {
    Arena *arena = view->page->arena;
    const char *cause = text_head(arena, view_cause(view, status), CAUSE_BYTES);
    view_fact(view, "Why", phase_style(json_get_string(status, "phase")),
              subject ? text_format(arena, "%s: %s", subject, cause) : cause);
}

static bool needs_explaining(const RunTree *run, const Step *step) {
    const Json *status = run_step_status(run, step->name);
    StepPhase phase = step_phase_named(json_get_string(status, "phase"));
    if (phase == STEP_FAILED)
        return !step->allows_failure;
    if (run_waits_at_gate(run, step))
        return true;
    if (step->kind == STEP_WORKFLOW && phase == STEP_RUNNING)
        return true;
    return !step_phase_is_terminal(phase) && step->kind != STEP_SLEEP &&
           (json_get(status, "reason") || json_get(status, "errors"));
}

static void explain_step(const View *view, const RunTree *run, const Step *step, const char *path) {
    const Json *status = run_step_status(run, step->name);
    const char *name = name_of(run->object);
    if (run_waits_at_gate(run, step)) {
        view_fact(view, "Why", STYLE_WARN,
                  text_format(view->page->arena, "%s waits for approval%s%s", path,
                              step->gate_message ? ": " : "", text_or(step->gate_message, "")));
        view_command(view, "pawl approve %s %s", name, step->name);
        return;
    }
    give_cause(view, path, status);
    const Json *errors = json_get(status, "errors");
    for (size_t i = 0; json_count(errors) > 1 && i < json_count(errors); i++) {
        const char *message = text_or(json_get_string(json_at(errors, i), "sample"),
                                      json_get_string(json_at(errors, i), "message"));
        view_fact(view, "", STYLE_PLAIN,
                  text_format(view->page->arena, "[%s]: %.200s",
                              text_or(json_get_string(json_at(errors, i), "indexes"), ""),
                              text_or(message, "")));
    }
    suggest_remedy(view, status);
    view_fact(view, "Log", STYLE_PLAIN, json_get_string(status, "logUrl"));
    const char *pod = json_get_string(status, "pod");
    if (text_equal(json_get_string(status, "reason"), REASON_AWAITING_SIGNAL) &&
        step->kind == STEP_WORKFLOW)
        view_command(view, "pawl approve %s", name); // the gate is in a child that was not read
    else if (json_get(status, "exitCode") || errors)
        view_command(view, "pawl logs %s %s%s", name, step->name, errors ? " --failed" : "");
    else if (pod && text_equal(json_get_string(status, "phase"), "Pending"))
        view_command(view, "describe pod %s", pod);
}

// A child's own steps say more than the step that stands for it.
static void explain_steps(Adviser *adviser, const RunTree *run, const char *prefix) {
    Arena *arena = adviser->view->page->arena;
    for (size_t i = 0; run->definition && i < run->definition->step_count; i++) {
        const Step *step = &run->definition->steps[i];
        if (adviser->steps_explained == MAX_STEPS_EXPLAINED || !needs_explaining(run, step))
            continue;
        size_t before = adviser->steps_explained;
        const char *path = text_format(arena, "%s%s", prefix, step->name);
        for (size_t j = 0; j < run->children.count; j++) {
            const RunTree *child = run->children.items[j];
            const char *index = label_of(child->object, LABEL_INDEX);
            if (text_equal(label_of(child->object, LABEL_STEP), step->name))
                explain_steps(adviser, child,
                              index ? text_format(arena, "%s[%s]/", path, index)
                                    : text_format(arena, "%s/", path));
        }
        const Json *status = run_step_status(run, step->name);
        if (adviser->steps_explained == before &&
            (json_get(status, "reason") || json_get(status, "errors") || step->kind == STEP_GATE)) {
            explain_step(adviser->view, run, step, path);
            adviser->steps_explained++;
        }
    }
}

static void explain_silence(const View *view, const RunTree *tree) {
    WallTime created = json_get_time(json_get(tree->object, "metadata"), "creationTimestamp");
    if (!time_reached(view->now, time_add(created, UNSEEN_MS)))
        return;
    view_fact(view, "Why", STYLE_WARN,
              "No operator has seen this run. It may be down, or watch other namespaces.");
    view_fact(view, "Try", STYLE_PLAIN,
              "Look for it where Pawl is installed: kubectl get pods " OPERATOR_PODS);
}

void view_advice(const View *view, const RunTree *tree) {
    const char *name = name_of(tree->object);
    const char *reason = json_get_string(tree->status, "reason");
    if (!json_get(tree->status, "phase") && !json_get(tree->status, "message")) {
        explain_silence(view, tree);
        return;
    }
    if (run_has_succeeded(tree->object))
        return;
    bool has_ended = run_has_ended(tree->object);
    if (!has_ended && json_bool(json_path(tree->object, "spec.suspend"), false)) {
        view_fact(view, "Why", STYLE_WARN, "The run is suspended, and launches nothing new.");
        view_command(view, "pawl resume %s", name);
        return;
    }
    Adviser adviser = {.view = view};
    explain_steps(&adviser, tree, "");
    if (adviser.steps_explained == 0 && (reason || json_get(tree->status, "failedAttempts"))) {
        give_cause(view, NULL, tree->status);
        suggest_remedy(view, tree->status);
    }
    if (has_ended && json_get(tree->status, "steps") && !text_equal(reason, "InvalidSpec"))
        view_command(view, "pawl retry %s", name);
}
