// What the tests of the Pipeline planner share. The Pipeline under test is usually named "p".
#pragma once

#include "support/world.h"

#define TEMPLATE "'template':{'params':{'v':''},'steps':[{'name':'a','sleep':'1s'}]}"

World *pipeline_world(Arena *arena); // at 2026-01-01T00:00:30Z
void add_pipeline(World *world, const char *name, const char *spec_members);
Plan *round_of(World *world, const char *name);
void advance(World *world, int64_t duration_ms);

const Json *status_at(const World *world, const char *name, const char *path);
void assert_phase(const World *world, const char *name, const char *phase, const char *reason);
void assert_at_rest(World *world, const char *name); // a round changes nothing and asks nothing

void add_user_run(World *world, const char *pipeline, const char *name);
void add_child_run(World *world, const char *pipeline, const char *name);
const char *land_run(World *world); // creates the run that the last round asked for
void end_run(World *world, const char *name, const char *phase, const char *outputs);
bool is_admitted(const World *world, const char *pipeline, const char *run);
