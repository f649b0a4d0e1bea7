// The parts of views as JSON, in the forms that web/src/api.ts declares.
#pragma once

#include "ui/reading.h"
#include "view/run_view.h"

// Unlike their json_put namesakes, these always store the member.
void set_text(Arena *arena, Json *object, const char *key, const char *text); // NULL is null
void set_time(Json *object, const char *key, WallTime time);
void set_index(Json *object, const char *key, int64_t index); // null if it is negative
void set_link(Arena *arena, Json *object, const char *key, const char *url); // null unless http(s)

Json *encode_phase(Arena *arena, PhaseView phase);
Json *encode_interval(Arena *arena, Interval interval);
// The heading of a Pipeline, an Environment or a Queue, with its first Why as its cause.
Json *encode_object(Arena *arena, const Json *object, Heading heading, const Advice *advice);
Json *encode_summary(Arena *arena, const RunSummary *run);
Json *encode_advice(const Reading *reading, const Advice *advice);
Json *encode_value(Arena *arena, const char *name, const Json *value);
Json *encode_values(Arena *arena, const Json *members);

// `run` is the one that the graph shows.
Json *encode_step(Arena *arena, const RunTree *run, const GraphView *graph, size_t index);
