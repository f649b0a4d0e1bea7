// The StepTemplates and ClusterStepTemplates that the objects in the user's files use.
#pragma once

#include "cli/sources.h"
#include "graph/definition.h"

typedef struct {
    TemplateFinder finder;
    Cli *cli;
    const Sources *sources; // NULL to look in the cluster
    const Source *user;
    Map absent; // the keys that are known not to be there
} TemplateSearch;

TemplateSearch *template_search_new(Cli *cli, const Sources *sources, const Source *user);

// Warns of those that the definition lacks.
void template_search_report(const TemplateSearch *search, Sources *sources,
                            const Definition *definition);

// Adds what is wrong with a StepTemplate or a ClusterStepTemplate, whoever its caller is.
void template_check(Cli *cli, const Sources *sources, const Source *source, Problems *problems);

// The faults in those of a definition's `templates` that no step uses, as a generated graph may.
void template_check_unused(Cli *cli, const Sources *sources, const Source *source,
                           const Json *definition, const char *field, Problems *problems);
