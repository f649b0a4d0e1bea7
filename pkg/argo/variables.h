// What Argo's variables are in Pawl.
#pragma once

#include "argo/site.h"

// Whether the text starts with the name of one, right or wrong.
bool variable_is_argos(const char *text);

Term variable_term(const Site *site, const char *variable);

// These two give no term for one that they do not know.
Term variable_of_run(const Site *at, const Site *run, const char *variable); // "workflow.name"
Term variable_of_task(const Site *at, const Task *task, const char *fact);   // "outputs.result"

// The output with this `globalName` among the tasks of a graph, or no term.
Term variable_of_global_name(const Site *at, const Graph *graph, const char *variable);

// A short name for a param or an input that holds it.
const char *variable_short_name(Arena *arena, const char *variable);

// As term_binary, for an operator of Argo's.
Term variable_compared(Arena *arena, Term left, const char *sign, Term right);

// Gives a run a param that Argo's file does not declare. It is required if `fallback` is NULL.
Term run_param_added(const Site *run, const char *name, const char *fallback);

// Passes a value to the child run of a site with REACH_CHILD, and gives the param that holds it.
Term variable_passed(const Site *child, const char *name, Term term);

Term param_term(Arena *arena, const char *name, Sort sort);
Term config_map_term(const Site *site, const Json *value_from);

#define SCHEDULED_TIME_PARAM "scheduledTime"
#define STATUS_CODE "replace(run.outcome, 'Aborted', 'Failed')"
