// A call of a template, as the fields of a step.
#pragma once

#include "argo/site.h"

// Adds what the step runs. `site` is the caller's, with the task.
void call_write(const Site *site, const Call *call, Json *step);

// Writes a graph's steps straight into the list `key` of the caller's definition. NULL if the call
// needs a step of its own.
const Graph *call_write_flat(const Site *site, const Call *call, TextList *step_names,
                             Json *definition, const char *key);

// The `params`, `requiredParams` and `step` of a template that is written once for all its callers.
Json *template_write_spec(const Site *outer, Template *template);

// For a template that becomes a StepTemplate or a Pipeline: its inputs are params.
Site *template_site_with_params(const Site *outer, Template *template);
void template_add_params(const Site *site, Json *holder, bool may_require_text);

// step.c: `site` has the template, with its inputs bound.
void step_write(const Site *site, Json *step);
void step_add_settings(const Site *site, Json *step); // retries, time limits, locks and the cache
const Json *duration_read(const Site *site, const char *text); // "90" or "1m30s"

// Each of these adds one part of a template.
void retry_add(const Site *site, Json *step);
void lock_add(const Site *site, const Json *synchronization, Json *holder); // a step or a run
void pod_write(const Site *site, const Json *written, Json *step);
void pod_add_scheduling_of_graph(const Site *caller, const Template *callee, Json *step);
void resource_write(const Site *outer, Json *step);
const Json *http_as_script(const Site *outer);
const Json *container_set_as_container(const Site *outer);

// outputs.c
void outputs_of_graph(const Site *site, Json *definition);
void outputs_of_pod(const Site *site, const Json *template, Json *step);

// artifacts.c
Term artifact_term(const Site *site, const Json *artifact);       // no term if it names no source
Term artifact_whole_term(const Site *site, const Json *artifact); // whatever its subPath
void artifact_add_file(const Site *site, const Json *input, Term value, Json *step);
void artifacts_add_inputs(const Site *site, const Json *template, Json *step);
const Json *artifacts_with_clones(const Site *site, const Json *template); // clones.c
const Json *artifacts_with_moves(const Site *site, const Json *template);  // moved_files.c

// reliance.c: these only warn.
void reliance_check(const Site *site);
void reliance_check_value(const Site *site, const char *value); // that becomes a param

#define CACHE_KEY_INPUT "ARG_CACHE_KEY"
#define SUB_PATHS "subPaths" // as a sort of input: the part of each artifact that a call asks for

// Adds a param to a definition or a StepTemplate. Without a `fallback`, it is required.
void params_declare(Arena *arena, Json *holder, const char *name, const char *fallback);
