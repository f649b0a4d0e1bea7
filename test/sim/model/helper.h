// The helper beside `main`, and the store behind it. It reads its real job and gives real reports.
//
// An output that it collects is what the script's `output NAME=TEXT` gives; a file holds that text.
#pragma once

#include "file/job.h"
#include "file/report.h"
#include "model/world.h"

typedef struct ModelHelper {
    Job job;
    HelperReport report; // its latest
    WallTime ended_at;   // not set while it runs
    bool has_crashed;
    Alarm tick;
} ModelHelper;

ModelHelper *helper_admit(ModelPod *pod); // NULL unless the pod has one beside `main`

// As `main` starts. Returns how long its command waits for its inputs.
int64_t helper_start(ModelPod *pod);
void helper_see_main_end(ModelPod *pod);
void helper_stop(ModelPod *pod); // the pod is over, whatever the helper was doing

// For an attempt in a warm pod, which keeps its own time.
void helper_check_inputs(ModelPod *pod);
void helper_collect(ModelPod *pod);

const char *helper_log(Arena *arena, const ModelPod *pod);
void helper_set_exit(Arena *arena, Json *terminated, const ModelPod *pod);

bool store_has_file(const Sim *sim, const Json *value);
