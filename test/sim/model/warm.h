// The helper and the wrapper in a warm pod. It takes real calls into the real queue.
//
// Each attempt that it runs is a ModelPod of its own, whose `host` is the warm pod, so the checks
// see it as they see any attempt. The warm pod's own script, for `stall` and `unschedulable`, is
// its annotation `script`.
#pragma once

#include "model/operator.h"
#include "warm/queue.h"

typedef struct {
    int64_t number;
    struct Work *work;
} WarmStart;

typedef struct ModelWarmPod {
    WarmQueue *queue;
    const char *token_hash; // as its file has it, a moment after the annotation
    HeldCall held;
    VECTOR(WarmStart) unrecorded; // the attempts that it has started, as far as it knows
    int64_t calls;

    ModelPod *process; // that runs now
    int64_t number;
    WarmOutcome cut_short; // WARM_EXITED unless that process has been told to stop
    bool is_storing;

    WallTime helper_ended_at;
    int helper_exit_code;
    Alarm work, timeout, reply, signals;
} ModelWarmPod;

void warm_pods_start(Sim *sim);

ModelWarmPod *warm_admit(ModelPod *pod, const Stored *stored); // NULL unless the pod is warm

// What the kubelet does to the pod, or finds.
void warm_see_change(ModelPod *pod);
void warm_see_sigterm(ModelPod *pod);
void warm_see_main_end(ModelPod *pod);
void warm_see_disturbance(ModelPod *pod);
void warm_stop(ModelPod *pod);
