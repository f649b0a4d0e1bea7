#include "kube/wire.h"
#include "support/unit.h"

static void urls_follow_the_kind_and_keep_text_as_text(void **state) {
    const struct {
        KubeRequest request;
        const char *url;
    } cases[] = {
        {{.kind = KIND_POD}, "/api/v1/pods"},
        {{.kind = KIND_WORKFLOW, .namespace = "n", .name = "w", .subresource = "status"},
         "/apis/pawl.dev/v1/namespaces/n/workflows/w/status"},
        {{.kind = KIND_POD,
          .label_selector = "a!=b&c",
          .field_selector = "d=e",
          .query = "limit=1"},
         "/api/v1/pods?labelSelector=a%21%3Db%26c&fieldSelector=d%3De&limit=1"},
        {{.kind = KIND_POD, .name = "a?b#c"}, "/api/v1/pods/a%3Fb%23c"},
        {{.kind = KIND_POD, .name = "p:80", .subresource = "proxy/../../%2e%2e/a b/?x=1 #\n"},
         "/api/v1/pods/p:80/proxy/%252e%252e/a%20b/?x=1%20%23%0A"},
        {{.kind = KIND_POD, .name = ""}, NULL},
        {{.kind = KIND_POD, .name = "a/b"}, NULL},
        {{.kind = KIND_POD, .namespace = ".."}, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(text_or(wire_url(*state, "", &cases[i].request), "refused"),
                            text_or(cases[i].url, "refused"));
}

#define STATUS(members) "{\"kind\":\"Status\"," members "}"

static void each_answer_has_one_meaning(void **state) {
    static const struct {
        int status;
        ErrorKind kind;
        const char *body, *message;
    } CASES[] = {
        {201, ERROR_NONE, "{}\n", ""},
        {200, ERROR_UNKNOWN, "{\"a\":{}", "the reply is not a whole JSON object"},
        {200, ERROR_UNKNOWN, "<html>", "the reply is not a whole JSON object"},
        {0, ERROR_UNKNOWN, "", "no reply"},
        {302, ERROR_UNKNOWN, "", "HTTP 302"},
        {401, ERROR_DENIED, "", "HTTP 401"},
        {403, ERROR_DENIED, STATUS("\"message\":\"a\\n\\u001b[b\""), "a [b"},
        {404, ERROR_NOT_FOUND, "404 page not found\n", "HTTP 404: 404 page not found"},
        {409, ERROR_EXISTS, STATUS("\"reason\":\"AlreadyExists\""), NULL},
        {409, ERROR_CONFLICT, STATUS("\"reason\":\"Conflict\""), NULL},
        {410, ERROR_GONE, "", NULL},
        {413, ERROR_TOO_LARGE, "", NULL},
        {422, ERROR_INVALID, "", NULL},
        {429, ERROR_THROTTLED, "Too many requests", NULL},
        {500, ERROR_TOO_LARGE, STATUS("\"message\":\"etcdserver: request is too large\""), NULL},
        {500, ERROR_UNKNOWN, STATUS("\"message\":\"leader changed\""), "leader changed"},
        {504, ERROR_UNKNOWN, "", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        HttpResponse reply = {CASES[i].status, .body = span_of(CASES[i].body)};
        KubeResponse response = wire_read(*state, &reply, true);
        assert_int_equal(response.error.kind, CASES[i].kind);
        if (CASES[i].message)
            assert_string_equal(response.error.message, CASES[i].message);
    }
    Span body = span_of(STATUS("\"details\":{\"causes\":[{\"reason\":\"NamespaceTerminating\"}]}"));
    assert_string_equal(wire_read(*state, &(HttpResponse){403, .body = body}, true).cause,
                        "NamespaceTerminating");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(urls_follow_the_kind_and_keep_text_as_text),
        ARENA_TEST(each_answer_has_one_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
