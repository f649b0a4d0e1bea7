// Where a run's definition comes from: its own spec, or one that was frozen in its status from a
// Pipeline's template or from the run that it resumes.
#pragma once

#include "workflow/run.h"

// What a run keeps between rounds.
typedef struct {
    const Json *frozen; // what `definition` was compiled from, unless that was the spec
    const Definition *definition;
    Source *source;
} RunMemo;

RunMemo *origin_memo(const Run *run);

// The value for status.definition: "v1 " and the spec as JSON, without its control fields.
const Json *origin_freeze(Arena *arena, const Json *spec);

// The spec that holds the run's definition.
const Json *origin_spec(Arena *arena, const Json *spec, const Json *frozen);

const Definition *origin_compile(Arena *arena, const Run *run, const Json *spec,
                                 Problems *problems);

// The API server compares only the keys that two free-form objects share, so it lets a renamed one
// through. The first round notes a hash of the definition, and each later edit is held against it.
MUST_USE bool origin_check_seal(Run *run, Cause *failure);

// Sets run->definition, from the memo if it can.
MUST_USE bool origin_load(Run *run, Cause *failure);

int origin_depth(const Object *run);
