// The kubeconfig format.
#pragma once

#include "kube/config.h"

typedef struct {
    const char *path;
    Span text;
} KubeconfigFile;

// The first file to define an entry, or the current context, wins.
MUST_USE bool kubeconfig_resolve(Io *io, Arena *arena, const KubeconfigFile *files, size_t count,
                                 KubeConfigChoice choice, KubeConfig *config, Error *error);
