// The objects in the user's files, and what is wrong with them.
#pragma once

#include "api/problems.h"
#include "cli/cli.h"
#include "yaml/yaml.h"

typedef struct {
    const char *file;
    const YamlDocument *document;
    const char *field; // where it stands in the document: "", or "items[2]" in a List
    const Json *object;
} Source;

typedef struct {
    const char *file;
    YamlPosition position; // line 0 for a file as a whole
    bool is_warning;
    const char *field, *message;
    size_t order;
} Finding;

typedef struct {
    TextList files;
    VECTOR(Source) objects; // those that are Pawl's, or meant to be
    VECTOR(Source) foreign; // the other Kubernetes objects
    VECTOR(Finding) findings;
    bool uses_cluster; // step templates are looked for there, and not in the files
} Sources;

// A path is a file, a directory of .yaml, .yml and .json files, or "-". What cannot be read becomes
// a finding.
Sources sources_read(Cli *cli, const TextList *paths);

// NULL, or why the file or "-" cannot be read.
const char *sources_read_text(const char *path, Builder *text);
void sources_add_text(Arena *arena, Sources *sources, const char *file, Span text);

// The template of the Pipeline in the namespace of `user`; NULL unless it is among the files.
const Json *sources_template_of(const Sources *sources, const Json *user, const char *pipeline);

// The step template of that key among the files that `user` would get, or NULL.
const Source *sources_find_template(const Sources *sources, const Source *user, const char *key);

// Adds all that the API server and the operator would refuse in `source`, and warnings.
void sources_check(Cli *cli, Sources *sources, const Source *source);

void sources_report(Arena *arena, Sources *sources, const Source *source, bool is_warning,
                    Problem problem);
size_t sources_count(const Sources *sources, bool is_warning);

// Puts the findings in the order of their files and lines, each once.
void sources_sort(Sources *sources);
const char *finding_text(Arena *arena, const Finding *finding); // "FILE:LINE:COLUMN: error: ..."

// Notes each finding on standard error. False if one is an error.
MUST_USE bool sources_accept(Cli *cli, Sources *sources);
