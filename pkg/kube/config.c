#include "kube/config.h"

#include "kube/kubeconfig.h"
#include "kube/token.h"

#include <string.h>

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

static bool load_in_cluster(Io *io, Arena *arena, const char *host, KubeConfig *config,
                            Error *error) {
    const char *port = text_or(io->environment(io, "KUBERNETES_SERVICE_PORT"), "443");
    *config = (KubeConfig){
        .server = strchr(host, ':') ? text_format(arena, "https://[%s]:%s", host, port)
                                    : text_format(arena, "https://%s:%s", host, port),
        .source = "in-cluster",
        .token_file = SERVICE_ACCOUNT "/token",
    };
    Span authority;
    if (!token_read(io, arena, config->token_file, &config->token, error) ||
        !io->read_file(io, arena, SERVICE_ACCOUNT "/ca.crt", &authority, error))
        return error_set(error, ERROR_INVALID,
                         "%s; set automountServiceAccountToken on the pod, or pass --kubeconfig",
                         error->message);
    config->transport.ca_pem = authority.data;
    Error ignored;
    if (!token_read(io, arena, SERVICE_ACCOUNT "/namespace", &config->namespace, &ignored))
        config->namespace = "default";
    return true;
}

// ERROR_NOT_FOUND if none of the files is there.
static bool load_files(Io *io, Arena *arena, const TextList *paths, KubeConfigChoice choice,
                       KubeConfig *config, Error *error) {
    VECTOR(KubeconfigFile) files = {0};
    error_set(error, ERROR_NOT_FOUND, "no file is named");
    for (size_t i = 0; i < paths->count; i++) {
        KubeconfigFile file = {.path = paths->items[i]};
        if (io->read_file(io, arena, file.path, &file.text, error))
            VECTOR_PUSH(arena, &files, file);
        else if (error->kind != ERROR_NOT_FOUND)
            return error_set(error, error->kind, "kubeconfig: %s", error->message);
    }
    if (!files.count)
        return error_set(error, ERROR_NOT_FOUND,
                         "kubeconfig: %s; name one with --kubeconfig or KUBECONFIG",
                         error->message);
    return kubeconfig_resolve(io, arena, files.items, files.count, choice, config, error);
}

static bool load(Io *io, Arena *arena, KubeConfigChoice choice, KubeConfig *config, Error *error) {
    const char *listed = io->environment(io, "KUBECONFIG");
    const char *host = io->environment(io, "KUBERNETES_SERVICE_HOST");
    TextList paths = {0};
    if (!text_is_empty(choice.path)) {
        VECTOR_PUSH(arena, &paths, choice.path);
    } else if (!text_is_empty(listed)) {
        Span path;
        for (Span rest = span_of(listed); span_split(&rest, ':', &path);)
            if (path.length)
                VECTOR_PUSH(arena, &paths, text_from_span(arena, path));
    } else {
        const char *home = text_or(io->environment(io, "HOME"), "");
        VECTOR_PUSH(arena, &paths, text_format(arena, "%s/.kube/config", home));
        if (load_files(io, arena, &paths, choice, config, error))
            return true;
        return error->kind == ERROR_NOT_FOUND && !text_is_empty(host) &&
               text_is_empty(choice.context) && load_in_cluster(io, arena, host, config, error);
    }
    return load_files(io, arena, &paths, choice, config, error);
}

bool kube_config_load(Io *io, Arena *arena, KubeConfigChoice choice, KubeConfig *config,
                      Error *error) {
    return load(io, arena, choice, config, error) ||
           error_set(error, error->kind, "%s", text_printable(arena, span_of(error->message)));
}
