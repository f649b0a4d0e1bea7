#include "runtime/lease.h"

#include "support/script.h"
#include "support/unit.h"

#define OTHERS(renewal)                                                                           \
    "{'metadata':{'resourceVersion':'" renewal "'},'spec':{'holderIdentity':'other','renewTime':" \
    "'" renewal "','leaseDurationSeconds':15}}"

typedef struct {
    Script *script;
    RuntimeOptions options;
    Lease *lease;
    int events[LEASE_CHANGED + 1];
} Fixture;

static void count_event(void *context, LeaseEvent event) {
    ((Fixture *)context)->events[event]++;
}

static void free_client(void *client) {
    kube_client_free(client);
}

static void free_lease(void *lease) {
    lease_free(lease);
}

static Fixture *start(Arena *arena) {
    static const KubeConfig config = {.server = "http://script"};
    Fixture *f = ARENA_NEW(arena, Fixture);
    f->script = script_new(arena);
    f->options = (RuntimeOptions){&f->script->io, &SILENT_LOGGER, &config};
    KubeClient *client =
        kube_client_new(&f->script->io, &SILENT_LOGGER, &config, (KubeClientOptions){0});
    arena_adopt(arena, free_client, client, 0);
    f->lease = lease_new(client, &f->options, count_event, f);
    arena_adopt(arena, free_lease, f->lease, 0);
    script_pass(f->script, 0);
    return f;
}

static void answer(Fixture *f, const char *method, int status, const char *record) {
    script_answer(f->script, script_expect(f->script, method, "/leases"), status,
                  record ? json_literal(f->script->arena, record) : NULL);
}

static const Json *accept_write(Fixture *f, const char *method) {
    IoCall *call = script_expect(f->script, method, "/leases");
    const Json *record = script_body(f->script, call);
    script_answer(f->script, call, 200, record);
    return record;
}

static Fixture *start_leading(Arena *arena) {
    Fixture *f = start(arena);
    answer(f, "GET", 404, NULL);
    accept_write(f, "POST");
    assert_true(lease_is_held(f->lease));
    return f;
}

// For how many seconds it reads the same answer before it writes.
static int seconds_until_write(Fixture *f, int status, const char *record) {
    for (int seconds = 0; seconds < 100; seconds++) {
        answer(f, "GET", status, record);
        if (script_find(f->script, "P", "/leases"))
            return seconds;
        script_pass(f->script, SECOND_MS);
    }
    return -1;
}

static void a_standby_waits_a_whole_lease_from_the_last_change(void **state) {
    Fixture *f = start(*state);
    answer(f, "GET", 200, OTHERS("1"));
    assert_true(lease_is_following(f->lease));
    script_pass(f->script, 4 * SECOND_MS);
    assert_int_equal(seconds_until_write(f, 200, OTHERS("2")), 15);
    assert_false(lease_is_held(f->lease));
    const Json *record = accept_write(f, "PUT");
    assert_string_equal(json_string(json_path(record, "metadata.resourceVersion")), "2");
    assert_int_equal(f->events[LEASE_WON], 1);
}

static void a_deleted_lease_is_waited_out_and_a_released_one_is_not(void **state) {
    Fixture *f = start(*state);
    answer(f, "GET", 200, OTHERS("1"));
    script_pass(f->script, SECOND_MS);
    assert_int_equal(seconds_until_write(f, 404, NULL), 14);
    assert_int_equal(seconds_until_write(start(*state), 200, "{'spec':{}}"), 0);
}

static void after_an_outage_the_holder_gets_time_to_renew(void **state) {
    Fixture *f = start(*state);
    answer(f, "GET", 200, OTHERS("1"));
    script_pass(f->script, SECOND_MS);
    assert_int_equal(seconds_until_write(f, 0, NULL), -1);
    assert_non_null(lease_trouble(f->lease));
    assert_int_equal(seconds_until_write(f, 200, OTHERS("1")), 5);
}

static void age_counts_from_when_the_renewal_was_sent(void **state) {
    Fixture *f = start_leading(*state);
    script_pass(f->script, 10 * SECOND_MS);
    assert_false(lease_is_held(f->lease));
    accept_write(f, "PUT");
    assert_true(lease_is_held(f->lease));
    assert_int_equal(f->events[LEASE_WON], 1);
    f->script->now_ms += 2 * SECOND_MS; // frozen: no timer runs
    assert_false(lease_is_held(f->lease));
}

static void another_holder_ends_it(void **state) {
    Fixture *f = start_leading(*state);
    script_pass(f->script, 2 * SECOND_MS);
    answer(f, "PUT", 409, NULL);
    answer(f, "GET", 200, OTHERS("9"));
    assert_int_equal(f->events[LEASE_LOST], 1);
    assert_false(lease_is_held(f->lease));
    script_pass(f->script, MINUTE_MS);
    assert_null(script_find(f->script, "", "/leases"));
}

static void a_release_follows_the_renewal_under_way(void **state) {
    Fixture *f = start_leading(*state);
    script_pass(f->script, 2 * SECOND_MS);
    lease_release(f->lease);
    assert_non_null(json_path(accept_write(f, "PUT"), "spec.holderIdentity"));
    assert_null(json_path(accept_write(f, "PUT"), "spec.holderIdentity"));
    assert_int_equal(f->events[LEASE_RELEASED], 1);
}

static void the_name_follows_the_set_of_namespaces(void **state) {
    const char *names[] = {"a", "b", "a"};
    const char *both = lease_name_for(*state, &(TextList){names, 2});
    assert_string_equal(both, lease_name_for(*state, &(TextList){names + 1, 2}));
    assert_string_not_equal(both, lease_name_for(*state, &(TextList){names, 1}));
    assert_string_equal(lease_name_for(*state, &(TextList){0}), "pawl-operator");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_standby_waits_a_whole_lease_from_the_last_change),
        ARENA_TEST(a_deleted_lease_is_waited_out_and_a_released_one_is_not),
        ARENA_TEST(after_an_outage_the_holder_gets_time_to_renew),
        ARENA_TEST(age_counts_from_when_the_renewal_was_sent),
        ARENA_TEST(another_holder_ends_it),
        ARENA_TEST(a_release_follows_the_renewal_under_way),
        ARENA_TEST(the_name_follows_the_set_of_namespaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
