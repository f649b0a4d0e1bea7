#include "storage/keyring.h"

#include "storage/address.h"
#include "storage/http.h"
#include "storage/xml.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CONTAINER_AGENT "http://169.254.170.2"
#define RENEW_AHEAD_MS (5 * MINUTE_MS)

enum { MAX_FILE_BYTES = 64 * 1024 };

struct Keyring {
    KeySource source;
    pthread_mutex_t lock;
    Arena *memory; // of `key`; NULL until there is one
    AccessKey key;
    int64_t renew_at_ms; // monotonic; 0 for never
};

typedef struct {
    Lane *lane;
    Arena *arena;
    const KeySource *source;
    AccessKey key;
    WallTime expires_at;
} Fetch;

const char *text_without_secret(Arena *arena, const char *text, const char *secret) {
    if (text_is_empty(secret))
        return text;
    Builder out = {.arena = arena};
    for (const char *at = NULL; (at = strstr(text, secret)); text = at + strlen(secret))
        builder_format(&out, "%.*s***", (int)(at - text), text);
    builder_add(&out, text);
    return builder_text(&out);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return text_is_empty(value) ? NULL : value;
}

// Without the white space that editors and `echo` put round it. NULL sets errno.
static const char *read_trimmed(Arena *arena, const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = arena_alloc(arena, MAX_FILE_BYTES + 1, 1);
    size_t length = fread(text, 1, MAX_FILE_BYTES, file);
    (void)fclose(file);
    while (length && strchr(" \t\r\n", text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t\r\n");
}

static bool fits_a_header(const char *text) {
    for (; text && *text; text++)
        if (*text < ' ' || *text > '~')
            return false;
    return true;
}

static bool read_secret_file(Fetch *fetch, const char *name, bool is_needed, const char **value) {
    const char *secret = fetch->source->secret_name;
    *value =
        read_trimmed(fetch->arena, text_format(fetch->arena, "%s/%s", fetch->source->mount, name));
    if (!*value && errno != ENOENT)
        return lane_fail(fetch->lane, STORAGE_MISCONFIGURED, "cannot read %s of the Secret %s: %s",
                         name, secret, strerror(errno));
    if (is_needed && text_is_empty(*value))
        return lane_fail(fetch->lane, STORAGE_MISCONFIGURED,
                         "the Secret %s is missing, or lacks %s", secret, name);
    return fits_a_header(*value) ||
           lane_fail(fetch->lane, STORAGE_MISCONFIGURED,
                     "%s of the Secret %s must be one line of plain text", name, secret);
}

static Try fetch_from_secret(Fetch *fetch) {
    return read_secret_file(fetch, "AWS_ACCESS_KEY_ID", true, &fetch->key.key_id) &&
                   read_secret_file(fetch, "AWS_SECRET_ACCESS_KEY", true, &fetch->key.secret) &&
                   read_secret_file(fetch, "AWS_SESSION_TOKEN", false, &fetch->key.token)
               ? TRY_DONE
               : TRY_FAILED;
}

static bool read_token(Fetch *fetch, const char *path, const char **token) {
    return (*token = read_trimmed(fetch->arena, path)) ||
           lane_fail(fetch->lane, STORAGE_MISCONFIGURED, "cannot read the pod's token %s: %s", path,
                     strerror(errno));
}

static Try check_answer(Fetch *fetch, const char *from) {
    const AccessKey *key = &fetch->key;
    if (!text_is_empty(key->key_id) && !text_is_empty(key->secret) && fits_a_header(key->key_id) &&
        fits_a_header(key->token))
        return TRY_DONE;
    lane_fail(fetch->lane, STORAGE_MISCONFIGURED, "the answer of %s holds no credentials", from);
    return TRY_FAILED;
}

static Try judge_sts_refusal(Fetch *fetch, long status, const XmlElement *reply,
                             const char *token) {
    static const char *const PASSING[] = {"IDPCommunicationError", "Throttling"};
    const XmlElement *error = xml_child(reply, "Error");
    const char *code = text_or(xml_text(error, "Code"), "");
    const char *words =
        text_format(fetch->arena, "%s %s", code, text_or(xml_text(error, "Message"), ""));
    lane_fail(fetch->lane, STORAGE_DENIED, "STS answers %ld to the pod's web identity: %s", status,
              text_without_secret(fetch->arena, words, token));
    return http_status_may_pass(status) || text_index(code, PASSING, COUNT_OF(PASSING)) >= 0
               ? TRY_LATER
               : TRY_FAILED;
}

static Try fetch_by_web_identity(Fetch *fetch, const char *role, const char *token_file) {
    Arena *arena = fetch->arena;
    const char *token = NULL;
    if (!read_token(fetch, token_file, &token))
        return TRY_FAILED;
    const Field form[] = {
        {"Action", "AssumeRoleWithWebIdentity"},
        {"Version", "2011-06-15"},
        {"RoleArn", role},
        {"RoleSessionName", text_or(variable("AWS_ROLE_SESSION_NAME"), "pawl")},
        {"WebIdentityToken", token},
    };
    const char *region = text_or(variable("AWS_REGION"), fetch->source->region);
    HttpExchange exchange = {
        "POST",
        text_or(variable("AWS_ENDPOINT_URL_STS"), address_of_amazon(arena, "sts", region)),
        .text = span_of(signature_query(arena, form, COUNT_OF(form))),
        .trust = {fetch->source->authorities, .has_public_too = true},
    };
    Try outcome = http_exchange(fetch->lane, arena, &exchange);
    if (outcome != TRY_DONE)
        return outcome;
    const XmlElement *reply = xml_parse(arena, exchange.reply);
    if (exchange.status != 200)
        return judge_sts_refusal(fetch, exchange.status, reply, token);
    const XmlElement *given =
        xml_child(xml_child(reply, "AssumeRoleWithWebIdentityResult"), "Credentials");
    fetch->key = (AccessKey){xml_text(given, "AccessKeyId"), xml_text(given, "SecretAccessKey"),
                             xml_text(given, "SessionToken")};
    fetch->expires_at = time_parse(xml_text(given, "Expiration"));
    return check_answer(fetch, "STS");
}

static Try fetch_from_agent(Fetch *fetch, const char *url) {
    Arena *arena = fetch->arena;
    const char *token = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (token_file && !read_token(fetch, token_file, &token))
        return TRY_FAILED;
    if (!address_may_give_credentials(arena, url) || !fits_a_header(token)) {
        lane_fail(fetch->lane, STORAGE_MISCONFIGURED,
                  "the container's credentials must come over https, or from loopback or the agent "
                  "of ECS or EKS, and their token must be one line");
        return TRY_FAILED;
    }
    HttpExchange exchange = {"GET", url, .avoids_proxy = true};
    if (token)
        VECTOR_PUSH(arena, &exchange.headers, text_format(arena, "Authorization: %s", token));
    Try outcome = http_exchange(fetch->lane, arena, &exchange);
    if (outcome != TRY_DONE)
        return outcome;
    if (exchange.status != 200) {
        lane_fail(fetch->lane, STORAGE_DENIED, "the container's credentials agent answers %ld",
                  exchange.status);
        return http_status_may_pass(exchange.status) ? TRY_LATER : TRY_FAILED;
    }
    const Json *given = json_parse_or_null(arena, exchange.reply);
    fetch->key =
        (AccessKey){json_get_string(given, "AccessKeyId"),
                    json_get_string(given, "SecretAccessKey"), json_get_string(given, "Token")};
    fetch->expires_at = json_get_time(given, "Expiration");
    return check_answer(fetch, "the container's credentials agent");
}

static Try fetch_key(Fetch *fetch) {
    if (fetch->source->secret_name)
        return fetch_from_secret(fetch);
    const char *role = variable("AWS_ROLE_ARN"), *file = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (role && file)
        return fetch_by_web_identity(fetch, role, file);
    const char *path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *url = path ? text_format(fetch->arena, CONTAINER_AGENT "%s", path)
                           : variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (url)
        return fetch_from_agent(fetch, url);
    lane_fail(fetch->lane, STORAGE_MISCONFIGURED,
              "there are no credentials; give the Store a secretName, or the pod an AWS identity");
    return TRY_FAILED;
}

static AccessKey copy_key(Arena *arena, const AccessKey *key) {
    return (AccessKey){text_copy(arena, key->key_id), text_copy(arena, key->secret),
                       text_is_empty(key->token) ? NULL : text_copy(arena, key->token)};
}

static void forget_key(void *context) {
    const Keyring *keyring = context;
    if (keyring->memory)
        arena_free(keyring->memory);
}

static Try renew(Keyring *keyring, Lane *lane, Arena *arena) {
    Fetch fetch = {lane, arena, &keyring->source};
    Try outcome = fetch_key(&fetch);
    if (outcome != TRY_DONE)
        return outcome;
    forget_key(keyring);
    keyring->memory = arena_new(ARENA_UNLIMITED);
    keyring->key = copy_key(keyring->memory, &fetch.key);
    // If the clock makes a new key look spent, it serves until it is refused.
    int64_t left_ms = fetch.expires_at.unix_ms - time(NULL) * SECOND_MS;
    keyring->renew_at_ms = left_ms > 0 ? monotonic_ms() + MAX(left_ms - RENEW_AHEAD_MS, 0) : 0;
    return TRY_DONE;
}

bool access_key_equal(const AccessKey *a, const AccessKey *b) {
    return text_equal(a->key_id, b->key_id) && text_equal(a->secret, b->secret) &&
           text_equal(a->token, b->token);
}

Try keyring_get(Keyring *keyring, Lane *lane, Arena *arena, const AccessKey *refused,
                AccessKey *key) {
    pthread_mutex_lock(&keyring->lock);
    bool is_stale = !keyring->memory || (refused && access_key_equal(refused, &keyring->key)) ||
                    (keyring->renew_at_ms && monotonic_ms() >= keyring->renew_at_ms);
    Try outcome = is_stale ? renew(keyring, lane, arena) : TRY_DONE;
    *key = copy_key(arena, &keyring->key);
    pthread_mutex_unlock(&keyring->lock);
    return outcome;
}

Keyring *keyring_new(Arena *arena, KeySource source) {
    Keyring *keyring = ARENA_NEW(arena, Keyring);
    keyring->source = source;
    pthread_mutex_init(&keyring->lock, NULL);
    arena_adopt(arena, forget_key, keyring, 0);
    return keyring;
}
