// The views that the page can ask for.
#pragma once

#include "ui/reading.h"

// The view that the query names. NULL with a problem, and while what it needs has not come.
const Json *views_answer(Reading *reading);

const Json *read_namespaces(Reading *reading);
const Json *read_runs(Reading *reading);
const Json *read_run(Reading *reading);
const Json *read_step(Reading *reading);
const Json *read_item_map(Reading *reading);
const Json *read_item_table(Reading *reading);
const Json *read_pipelines(Reading *reading);
const Json *read_pipeline(Reading *reading);
const Json *read_environments(Reading *reading);
const Json *read_environment(Reading *reading);
const Json *read_queues(Reading *reading);
const Json *read_queue(Reading *reading);
