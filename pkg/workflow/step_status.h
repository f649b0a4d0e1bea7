// A step's entry in status.steps. What only Pawl reads is packed into its `state`:
//
//   v1;KIND;CURSOR;RESUMED;CACHED;UNSUCCESSFUL;TASK TASK ...
//   TASK = INDEX,STAGE,ATTEMPTS,DISRUPTIONS,MEMORY_GROWTHS,AT,AVOID_NODE
//
// KIND is p (pods), w (child runs) or empty. STAGE is empty (ready), q (queued), l (launched), or
// once the attempt's object has been seen the decimal mark of its UID. Zeros are left out.
#pragma once

#include "workflow/run.h"

// Of a step that has ended, only what others read of it is decoded, unless `is_whole`.
void step_status_decode(Arena *arena, const Json *entry, bool is_whole, StepRun *step);
const Json *step_status_encode(Arena *arena, StepRun *step);
