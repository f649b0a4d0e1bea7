#include "kube/credentials.h"

#include "base/memory.h"
#include "kube/token.h"

#include <stdlib.h>

#define TOKEN_FILE_LIFE_MS MINUTE_MS
#define PLUGIN_TIMEOUT_MS MINUTE_MS
#define PLUGIN_REST_MS SECOND_MS // between runs, whatever the plugin or the server says

struct Credentials {
    Io *io;
    const Logger *logger;
    const KubeConfig *config;
    void (*on_change)(void *context);
    void *context;

    Arena *arena; // holds what the identity points to, unless the config does
    Identity identity;
    bool is_current;
    MonotonicTime fetched_at;
    WallTime expires_at;
    IoCall *plugin;
};

static int64_t age_ms(const Credentials *credentials) {
    return credentials->io->monotonic_time(credentials->io).ms - credentials->fetched_at.ms;
}

static void replace(Credentials *credentials, Arena *arena, Identity identity) {
    identity.generation = credentials->identity.generation + 1;
    arena_free(credentials->arena);
    credentials->arena = arena;
    credentials->identity = identity;
}

static void note_fetched(Credentials *credentials) {
    credentials->is_current = true;
    credentials->fetched_at = credentials->io->monotonic_time(credentials->io);
}

// The old token stays in use if the file cannot be read: it may well be good still.
static void read_token_file(Credentials *credentials) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Identity identity = credentials->identity;
    Error error;
    if (!token_read(credentials->io, arena, credentials->config->token_file, &identity.token,
                    &error))
        LOG(credentials->logger, LOG_WARN, "keeping the old token", "error", error.message);
    if (text_equal(identity.token, credentials->identity.token))
        arena_free(arena);
    else
        replace(credentials, arena, identity);
    note_fetched(credentials);
}

// NULL, or what is wrong with the output.
static const char *read_exec_credential(Credentials *credentials, Arena *arena, Span output,
                                        Identity *identity) {
    const Json *printed = json_parse_or_null(arena, output);
    const Json *status = json_get(printed, "status");
    const char *api_version = credentials->config->exec.api_version;
    if (!text_equal(json_get_string(printed, "kind"), "ExecCredential") ||
        !text_equal(json_get_string(printed, "apiVersion"), api_version))
        return text_format(arena, "it did not print an ExecCredential of %s", api_version);
    const char *certificate = json_get_string(status, "clientCertificateData");
    const char *key = json_get_string(status, "clientKeyData");
    Span token = json_span(json_get(status, "token"));
    if (text_is_empty(certificate) != text_is_empty(key))
        return "it printed only one of a certificate and its key";
    if (!header_value_is_safe(token) || (!token.length && text_is_empty(key)))
        return "it printed neither a usable token nor a certificate";
    identity->token = token.length ? token.data : NULL;
    if (!text_is_empty(key)) {
        // Connections are pooled by certificate, so a new one gets connections of its own.
        identity->transport.client_cert_pem = certificate;
        identity->transport.client_key_pem = key;
    }
    credentials->expires_at = json_get_time(status, "expirationTimestamp");
    return NULL;
}

static void on_plugin_done(void *context, const char *failure, Span output) {
    Credentials *credentials = context;
    const ExecPlugin *exec = &credentials->config->exec;
    credentials->plugin = NULL;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Identity identity = {.transport = credentials->config->transport};
    const char *hint = failure ? exec->install_hint : NULL;
    if (!failure)
        failure = read_exec_credential(credentials, arena, output, &identity);
    if (failure)
        identity.failure =
            text_format(arena, "the exec plugin %s gave no credentials: %s%s%s", exec->arguments[0],
                        failure, hint ? ". " : "", text_or(hint, ""));
    replace(credentials, arena, identity);
    note_fetched(credentials);
    credentials->is_current = !failure;
    credentials->on_change(credentials->context);
}

static void run_plugin(Credentials *credentials) {
    const ExecPlugin *exec = &credentials->config->exec;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Json *info = json_new_object(arena);
    json_put_string(info, "apiVersion", exec->api_version);
    json_put_string(info, "kind", "ExecCredential");
    Json *spec = json_edit_object(info, "spec");
    json_set_bool(spec, "interactive", exec->is_interactive);
    json_put(spec, "cluster", exec->cluster);

    TextList environment = {0};
    VECTOR_PUSH(arena, &environment,
                text_format(arena, "KUBERNETES_EXEC_INFO=%s", json_encode(arena, info)));
    for (const char *const *entry = exec->environment; entry && *entry; entry++)
        VECTOR_PUSH(arena, &environment, *entry);
    VECTOR_PUSH(arena, &environment, NULL);
    Program program = {
        .arguments = exec->arguments,
        .environment = environment.items,
        .is_interactive = exec->is_interactive,
        .timeout_ms = exec->is_interactive ? 0 : PLUGIN_TIMEOUT_MS, // a person may be signing in
        .context = credentials,
        .on_done = on_plugin_done,
    };
    credentials->plugin = credentials->io->run(credentials->io, &program);
    arena_free(arena);
}

static bool plugin_is_due(const Credentials *credentials) {
    if (credentials->plugin)
        return false;
    if (credentials->identity.generation && age_ms(credentials) < PLUGIN_REST_MS)
        return false;
    return !credentials->is_current ||
           time_reached(credentials->io->wall_time(credentials->io), credentials->expires_at);
}

CredentialsState credentials_get(Credentials *credentials, Identity *identity) {
    const KubeConfig *config = credentials->config;
    if (config->exec.arguments && plugin_is_due(credentials))
        run_plugin(credentials);
    if (config->token_file &&
        (!credentials->is_current || age_ms(credentials) >= TOKEN_FILE_LIFE_MS))
        read_token_file(credentials);
    *identity = credentials->identity;
    if (credentials->plugin)
        return CREDENTIALS_PENDING;
    return identity->failure ? CREDENTIALS_FAILED : CREDENTIALS_READY;
}

bool credentials_reject(Credentials *credentials, uint64_t generation) {
    if (generation == credentials->identity.generation) {
        credentials->is_current = false;
        if (credentials->config->token_file)
            read_token_file(credentials);
        if (credentials->config->exec.arguments)
            return credentials->plugin || plugin_is_due(credentials);
    }
    return generation != credentials->identity.generation;
}

Credentials *credentials_new(Io *io, const Logger *logger, const KubeConfig *config,
                             void (*on_change)(void *context), void *context) {
    Credentials *credentials = memory_alloc(sizeof *credentials);
    *credentials = (Credentials){io, logger, config, on_change, context};
    credentials->identity = (Identity){config->token, config->transport};
    return credentials;
}

void credentials_free(Credentials *credentials) {
    if (credentials->plugin)
        credentials->io->cancel(credentials->io, credentials->plugin);
    arena_free(credentials->arena);
    free(credentials);
}
