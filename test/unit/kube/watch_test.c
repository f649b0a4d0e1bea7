#include "base/json_slice.h"
#include "kube/watch.h"
#include "stage.h"

#define AT(version) "{'metadata':{'resourceVersion':'" version "'}}"
#define NAMED(name, version) "{'n':'" name "','metadata':{'resourceVersion':'" version "'}}"
#define EVENT(type, object) "{'type':'" type "','object':" object "}\n"

typedef struct {
    Stage *stage;
    KubeWatch *watch;
} Watcher;

static void tell(void *context, const char *word) {
    builder_format(&((Watcher *)context)->stage->story, "%s ", word);
}

static void on_list_begin(void *context) {
    tell(context, "begin");
}

static void on_list_done(void *context) {
    tell(context, "done");
}

static void on_recovered(void *context) {
    tell(context, "recovered");
}

static void on_error(void *context, const KubeResponse *response) {
    tell(context, text_format(((Watcher *)context)->stage->arena, "error%d", response->status));
}

// An object named "free" makes it free the watch.
static void on_object(void *context, WatchEvent event, Span object) {
    Watcher *watcher = context;
    Arena *arena = watcher->stage->arena;
    Span name = json_slice_get(object, "n");
    if (span_is(name, "\"free\""))
        kube_watch_free(watcher->watch);
    tell(context, text_format(arena, "%c%s", "=+~-"[event], json_parse_string(arena, name)));
}

static KubeWatch *start(Stage *stage) {
    stage_connect(stage, (KubeClientOptions){0});
    Watcher *watcher = arena_copy(stage->arena, &(Watcher){stage}, sizeof *watcher);
    WatchOptions options = {KIND_POD,      NULL,      "a=b",        NULL,     true,        watcher,
                            on_list_begin, on_object, on_list_done, on_error, on_recovered};
    return watcher->watch = kube_watch_new(stage->client, &options);
}

static void answer(Stage *stage, int status, const char *body) {
    stage_answer(stage, stage_last(stage), status, body);
}

static KubeWatch *start_at_10(Stage *stage) {
    KubeWatch *watch = start(stage);
    answer(stage, 200, AT("10"));
    assert_story(stage, "begin done ");
    return watch;
}

static void a_list_goes_on_until_there_is_no_continue(void **state) {
    Stage *stage = *state;
    KubeWatch *watch = start(stage);
    assert_string_equal(stage_last(stage)->line, "GET /api/v1/pods?labelSelector=a%3Db&limit=5");
    assert_contains(stage_last(stage)->headers, "as=PartialObjectMetadataList;");
    answer(stage, 200, "{'items':[{'n':'a'}],'metadata':{'resourceVersion':'7','continue':'x+'}}");
    assert_contains(stage_last(stage)->line, "&continue=x%2B");
    answer(stage, 410, "");
    assert_false(text_contains(stage_last(stage)->line, "continue"));
    answer(stage, 200, "{'items':null,'metadata':{'resourceVersion':'9','continue':'y'}}");
    assert_null(kube_watch_version(watch));
    answer(stage, 200, "{'items':[{'n':'b'}],'metadata':{'resourceVersion':'9','continue':''}}");
    assert_story(stage, "begin =a begin =b done ");
    assert_contains(stage_last(stage)->line,
                    "watch=true&allowWatchBookmarks=true&resourceVersion=9&");
    assert_contains(stage_last(stage)->headers, "as=PartialObjectMetadata;");
    kube_watch_free(watch);
}

// The start of a list whose items take `item_bytes` each.
static const char *items_of(Stage *stage, size_t count, int item_bytes) {
    Builder out = {.arena = stage->arena};
    builder_add(&out, "{\"items\":[");
    for (size_t i = 0; i < count; i++)
        builder_format(&out, "%s{\"n\":\"a\"%*s}", i ? "," : "", item_bytes - 10, "");
    return out.data;
}

static void answer_page(Stage *stage, size_t count, int item_bytes) {
    const char *page = text_format(
        stage->arena, "%s],\"metadata\":{\"resourceVersion\":\"7\",\"continue\":\"next\"}}",
        items_of(stage, count, item_bytes));
    stage_respond(stage_last(stage), (HttpResponse){200, .body = span_of(page)});
}

static void pages_follow_the_size_of_their_objects(void **state) {
    Stage *stage = *state;
    KubeWatch *watch = start(stage);
    for (int limit = 20; limit < 2000; limit *= 4) {
        answer_page(stage, 1, 100);
        assert_contains(stage_last(stage)->line,
                        text_format(stage->arena, "limit=%d&continue=next", MIN(limit, 500)));
    }
    stage_respond(
        stage_last(stage),
        (HttpResponse){200, .body = span_of(items_of(stage, 2, 1000000)), .is_cut = true});
    assert_contains(stage_last(stage)->line, "limit=8&continue=next");
    answer_page(stage, 1, 2000000);
    assert_contains(stage_last(stage)->line, "limit=4&");
    answer_page(stage, 1, 100);
    assert_contains(stage_last(stage)->line, "limit=16&");
    assert_story(stage, "begin =a =a =a =a =a =a ");
    stage_respond(stage_last(stage), (HttpResponse){200, .body = span_of("{"), .is_cut = true});
    assert_contains(stage_last(stage)->line, "limit=1&");
    kube_watch_free(watch);
}

static void events_may_be_split_anywhere_and_a_cut_resumes_at_once(void **state) {
    static const char STREAM[] = EVENT("ADDED", NAMED("a", "11"))
        EVENT("MODIFIED", NAMED("a", "12")) "\n" EVENT("DELETED", NAMED("a", "13"))
            EVENT("BOOKMARK", AT("20")) "{'type':'ADD";
    Stage *stage = *state;
    KubeWatch *watch = start_at_10(stage);
    for (size_t split = 1; split < sizeof STREAM - 1; split++) {
        stage_stream(stage, stage_last(stage), text_from_span(stage->arena, (Span){STREAM, split}));
        stage_stream(stage, stage_last(stage), STREAM + split);
        answer(stage, 0, "");
        assert_story(stage, "+a ~a -a ");
        assert_contains(stage_last(stage)->line, "resourceVersion=20&");
    }
    assert_string_equal(kube_watch_version(watch), "20");
    kube_watch_free(watch);
}

static void a_410_in_either_form_lists_again_without_an_error(void **state) {
    Stage *stage = *state;
    KubeWatch *watch = start_at_10(stage);
    stage_stream(stage, stage_last(stage), EVENT("ERROR", "{'kind':'Status','code':410}"));
    answer(stage, 200, AT("30"));
    answer(stage, 410, "");
    assert_story(stage, "begin done "); // twice in a row, so it waits
    script_pass(stage->script, SECOND_MS);
    assert_story(stage, "begin ");
    kube_watch_free(watch);
}

static void an_outage_is_told_backed_off_from_and_recovered_from(void **state) {
    Stage *stage = *state;
    KubeWatch *watch = start_at_10(stage);
    static const int64_t WAITS_MS[] = {200, 400, 800, 1600, 3200, 5000, 5000};
    for (size_t i = 0; i < COUNT_OF(WAITS_MS); i++) {
        answer(stage, 0, "");
        assert_story(stage, "error0 ");
        script_pass(stage->script, WAITS_MS[i] - 1);
        assert_false(stage_last(stage)->is_open);
        script_pass(stage->script, 1);
    }
    assert_string_equal(stage_last(stage)->line, "GET /api/v1/pods?limit=1");
    answer(stage, 200, AT("100"));
    assert_contains(stage_last(stage)->line, "resourceVersion=10&timeoutSeconds=1");
    script_pass(stage->script, SECOND_MS);
    answer(stage, 200, "");
    assert_story(stage, "recovered ");
    assert_contains(stage_last(stage)->line, "timeoutSeconds=35");
    kube_watch_free(watch);
}

static void a_server_that_went_back_in_time_is_listed_again(void **state) {
    Stage *stage = *state;
    KubeWatch *watch = start_at_10(stage);
    script_pass(stage->script, 5 * SECOND_MS);
    answer(stage, 0, "");
    answer(stage, 200, AT("9"));
    assert_story(stage, "begin ");
    kube_watch_free(watch);
}

static void silence_closes_every_connection_within_a_minute(void **state) {
    Stage *stage = *state;
    KubeWatch *watch = start_at_10(stage);
    int64_t timeout_ms = stage_last(stage)->request.timeout_ms;
    assert_in_range(timeout_ms, 36 * SECOND_MS, 50 * SECOND_MS);
    script_pass(stage->script, timeout_ms);
    answer(stage, 0, "");
    assert_story(stage, "error0 ");
    assert_int_equal(stage->script->reconnects, 1);
    kube_watch_free(watch);
}

static void garbage_and_instant_ends_do_not_spin(void **state) {
    Stage *stage = *state;
    KubeWatch *watch = start_at_10(stage);
    answer(stage, 200, "");
    assert_false(stage_last(stage)->is_open);
    script_pass(stage->script, SECOND_MS);
    stage_stream(stage, stage_last(stage), "<html>\n" EVENT("ADDED", NAMED("a", "11")));
    assert_story(stage, "error0 ");
    script_pass(stage->script, SECOND_MS);
    answer(stage, 404, "");
    script_pass(stage->script, SECOND_MS);
    answer(stage, 200, "{}");
    assert_story(stage, "error404 begin error0 ");
    kube_watch_free(watch);
}

static void a_callback_may_free_the_watch(void **state) {
    Stage *stage = *state;
    start(stage);
    answer(stage, 200, AT("10"));
    stage_stream(stage, stage_last(stage), "{'type':'ADDED',");
    stage_stream(stage, stage_last(stage), "'object':{'n':'free'}}\n" EVENT("ADDED", "{'n':'b'}"));
    assert_story(stage, "begin done +free ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STAGE_TEST(a_list_goes_on_until_there_is_no_continue),
        STAGE_TEST(pages_follow_the_size_of_their_objects),
        STAGE_TEST(events_may_be_split_anywhere_and_a_cut_resumes_at_once),
        STAGE_TEST(a_410_in_either_form_lists_again_without_an_error),
        STAGE_TEST(an_outage_is_told_backed_off_from_and_recovered_from),
        STAGE_TEST(a_server_that_went_back_in_time_is_listed_again),
        STAGE_TEST(silence_closes_every_connection_within_a_minute),
        STAGE_TEST(garbage_and_instant_ends_do_not_spin),
        STAGE_TEST(a_callback_may_free_the_watch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
