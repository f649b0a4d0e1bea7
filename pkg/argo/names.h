// Argo's names, made fit for where Pawl needs them.
#pragma once

#include "base/json.h"

const char *name_as_label(Arena *arena, const char *name); // a DNS label

// The name of an input that stands for a tag. Its prefix keeps it from replacing a variable that
// the image or the program reads, as a parameter named `path` would.
const char *name_as_variable(Arena *arena, const char *name);

const char *name_unique(Arena *arena, TextList *taken, const char *name); // and takes it

// Of the StepTemplate or Pipeline that a template becomes. It follows from the two names alone, so
// files that are converted apart agree on it.
const char *name_of_shared(Arena *arena, const char *library, const char *template);

// Argo keeps parameters, artifacts and the result apart, and Pawl has one map for all.
const char *name_of_artifact(Arena *arena, const Json *parameters, const char *name);
const char *name_of_global(Arena *arena, const char *variable); // "workflow.outputs.SORT.NAME"

const char *input_variable(Arena *arena, const char *sort, const char *name);
const char *name_in(const Json *entry); // its member `name`; never NULL
