// A planner that kills the process would do so again after every restart. So a fatal signal leaves
// the UID of the object being planned in a file, and the next process counts a failed round for it.
#pragma once

#include "runtime/runtime.h"

// Opens the note in `directory`, and empties it. `*uid` is what it held, or NULL.
MUST_USE bool crash_note_open(Arena *arena, const char *directory, const char **uid, Error *error);

// From now on a fatal signal writes the note, if one is open. NULL ends that.
void crash_note_watch(const Runtime *runtime);
