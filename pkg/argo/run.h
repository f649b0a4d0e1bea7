// A workflow's spec, as a definition.
#pragma once

#include "argo/site.h"

// `outer` is at the spec of its manifest.
Json *run_write(const Site *outer);

// The definition of the Pipeline that a recursive template becomes.
Json *run_write_recursive(const Site *outer, Template *template);

// For a workflow that only gives params to a WorkflowTemplate: their values, as text; and for a
// CronWorkflow, the definition that passes them on.
Json *run_params_for_base(const Site *site);
Json *run_write_calling_base(const Site *outer);

// run_settings.c: what every pod of the run gets, and what concerns the run as a whole.
void run_add_defaults(const Site *site, Json *definition);
void run_add_settings(const Site *site, Json *definition);
void run_add_metadata(const Site *outer, Json *definition);

// cron.c: the fields of a Pipeline's spec beside its template.
void cron_write(const Site *outer, Json *spec);
