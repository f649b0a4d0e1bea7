// Queues events, and posts them to the sink in batches, in order, until it accepts them.
#pragma once

#include "report/report.h"

typedef struct Sink Sink;

// on_progress runs each time events leave the queue.
Sink *sink_new(const ReportOptions *options, void (*on_progress)(void *context), void *context);
void sink_free(Sink *sink);

// The caller stops adding once there is none, so the queue passes its limit by one object at most.
bool sink_has_room(const Sink *sink);

// Events are numbered from 1.
uint64_t sink_add(Sink *sink, const char *event);
uint64_t sink_done_number(const Sink *sink); // the newest that has left the queue
