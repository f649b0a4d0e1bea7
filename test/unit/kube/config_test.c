#include "stage.h"

#define ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"
#define PEM "-----BEGIN X-----"
#define PEM_BASE64 "LS0tLS1CRUdJTiBYLS0tLS0="
#define SERVER "server: 'https://s'"
#define EXEC "exec: {command: c, apiVersion: client.authentication.k8s.io/v1"

static Error load(Stage *stage, KubeConfigChoice choice) {
    Error error = {0};
    if (kube_config_load(&stage->script->io, stage->arena, choice, &stage->config, &error))
        return (Error){0};
    return error;
}

static Error load_entries(Stage *stage, const char *cluster, const char *user) {
    map_put(
        &stage->script->files, "/d/config",
        text_format(stage->arena,
                    "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n"
                    "clusters: [{name: c, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]\n",
                    cluster, user));
    return load(stage, (KubeConfigChoice){"/d/config"});
}

static void the_first_file_to_define_an_entry_wins_it_whole(void **state) {
    Stage *stage = *state;
    map_put(&stage->script->environment, "KUBECONFIG", "/missing::/a/one:/empty:/b/two");
    map_put(&stage->script->files, "/empty", "");
    map_put(&stage->script->files, "/a/one",
            "users: [{name: u, user: {tokenFile: token}}]\nclusters: null\n"
            "contexts: [{name: other, context: {cluster: c, namespace: ns}}]");
    map_put(&stage->script->files, "/b/two",
            "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n"
            "users: [{name: u, user: {as: someone}}]\n"
            "clusters: [{name: c, cluster: {server: 'h:1/k8s/', certificate-authority: ca}}]");
    map_put(&stage->script->files, "/a/token", " secret\n");
    map_put(&stage->script->files, "/b/ca", PEM);
    const KubeConfig *config = &stage->config;
    assert_string_equal(load(stage, (KubeConfigChoice){0}).message, "");
    assert_string_equal(config->server, "https://h:1/k8s");
    assert_string_equal(config->transport.ca_pem, PEM);
    assert_string_equal(config->token, "secret");
    assert_string_equal(config->namespace, "default");
    assert_int_equal(config->headers.count, 0);

    assert_string_equal(load(stage, (KubeConfigChoice){.context = "other"}).message, "");
    assert_string_equal(config->namespace, "ns");
    assert_null(config->token);
    assert_contains(load(stage, (KubeConfigChoice){.context = "a\nb"}).message,
                    "no context \"a b\"");
    assert_contains(load(stage, (KubeConfigChoice){"/missing"}).message, "cannot read /missing");
    assert_contains(load(stage, (KubeConfigChoice){"/empty"}).message,
                    "current-context is not set");
}

static void a_pod_uses_its_service_account(void **state) {
    Stage *stage = *state;
    assert_contains(load(stage, (KubeConfigChoice){0}).message, "--kubeconfig");
    map_put(&stage->script->environment, "KUBERNETES_SERVICE_HOST", "fd00::1");
    assert_contains(load(stage, (KubeConfigChoice){0}).message, "automountServiceAccountToken");
    map_put(&stage->script->files, ACCOUNT "token", "t");
    map_put(&stage->script->files, ACCOUNT "ca.crt", PEM);
    map_put(&stage->script->files, ACCOUNT "namespace", "ns");
    assert_string_equal(load(stage, (KubeConfigChoice){0}).message, "");
    assert_string_equal(stage->config.server, "https://[fd00::1]:443");
    assert_string_equal(stage->config.token_file, ACCOUNT "token");
    assert_string_equal(stage->config.namespace, "ns");
    assert_int_equal(load(stage, (KubeConfigChoice){.context = "x"}).kind, ERROR_NOT_FOUND);
}

static void passwords_and_impersonation_become_headers(void **state) {
    static const char *const HEADERS[] = {"Authorization: Basic YTpi", "Impersonate-Uid: i",
                                          "Impersonate-Group: g", "Impersonate-Extra-k%2F1: v",
                                          "Impersonate-User: x"};
    Stage *stage = *state;
    const char *user = "username: a, password: b, as: x, as-uid: i, as-groups: [g], "
                       "as-user-extra: {k/1: [v]}";
    assert_string_equal(load_entries(stage, SERVER, user).message, "");
    assert_int_equal(stage->config.headers.count, COUNT_OF(HEADERS));
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        assert_string_equal(stage->config.headers.items[i], HEADERS[i]);

    assert_string_equal(load_entries(stage, "server: 'http://s'", "token: t").message, "");
    assert_null(stage->config.token);
}

static void a_plugin_is_described_unless_there_is_a_token(void **state) {
    Stage *stage = *state;
    const char *user =
        "exec: {command: bin/c, args: [a], env: [{name: K, value: V}], "
        "apiVersion: client.authentication.k8s.io/v1beta1, provideClusterInfo: true}";
    const char *cluster = SERVER ", certificate-authority-data: " PEM_BASE64 ", extensions: "
                                 "[{name: client.authentication.k8s.io/exec, extension: {k: 1}}]";
    assert_string_equal(load_entries(stage, cluster, user).message, "");
    const ExecPlugin *exec = &stage->config.exec;
    assert_string_equal(exec->arguments[0], "/d/bin/c");
    assert_string_equal(exec->arguments[1], "a");
    assert_string_equal(exec->environment[0], "K=V");
    assert_json(stage->arena, exec->cluster,
                "{'server': 'https://s', 'config': {'k': 1}, "
                "'certificate-authority-data': '" PEM_BASE64 "'}");
    assert_string_equal(load_entries(stage, SERVER, "token: t, " EXEC "}").message, "");
    assert_null(exec->arguments);
}

static void each_mistake_is_named(void **state) {
    static const char *const CASES[][3] = {
        {"[", "", "kubeconfig /d/config: line 3"},
        {"", "", "cluster \"c\": server must be a URL"},
        {"server: 'ftp://s'", "", "server must be a URL"},
        {"server: 'https://me:secret@s'", "", "server must be a URL"},
        {"server: 1", "", "server must be a string, not a number"},
        {SERVER ", certificate-authority: ca", "", "certificate-authority: cannot read /d/ca"},
        {SERVER ", certificate-authority-data: secret", "", "must be PEM in base64"},
        {SERVER ", certificate-authority: a, certificate-authority-data: b", "", "both set"},
        {SERVER ", insecure-skip-tls-verify: true, certificate-authority-data: " PEM_BASE64, "",
         "both set"},
        {SERVER ", insecure-skip-tls-verify: 'no'", "", "must be true or false"},
        {SERVER ", proxy-url: 'ftp://secret'", "", "proxy-url must start with"},
        {SERVER, "client-key-data: " PEM_BASE64, "user \"u\": client-certificate and client-key"},
        {SERVER, "token: \"secret\\nX: y\"", "token must be on one line"},
        {SERVER, "tokenFile: /gone", "tokenFile: cannot read /gone"},
        {SERVER, "token: secret, username: u", "keep one"},
        {SERVER, "auth-provider: {name: oidc}", "exec plugin"},
        {SERVER, "as: \"a\\nX: y\"", "control character"},
        {SERVER, "as-groups: [g]", "need `as`"},
        {SERVER, "exec: {}", "exec: command is missing"},
        {SERVER, "exec: {command: c}", "exec: apiVersion must be"},
        {SERVER, EXEC "}", "interactiveMode must be"},
        {SERVER, EXEC ", interactiveMode: Always}", "no terminal"},
        {SERVER, EXEC ", args: [1]}", "each of args must be a string"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error = load_entries(*state, CASES[i][0], CASES[i][1]);
        assert_contains(error.message, CASES[i][2]);
        assert_false(text_contains(error.message, "secret"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STAGE_TEST(the_first_file_to_define_an_entry_wins_it_whole),
        STAGE_TEST(a_pod_uses_its_service_account),
        STAGE_TEST(passwords_and_impersonation_become_headers),
        STAGE_TEST(a_plugin_is_described_unless_there_is_a_token),
        STAGE_TEST(each_mistake_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
