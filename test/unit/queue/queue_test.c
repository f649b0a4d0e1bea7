#include "api/schema_tables.h"
#include "queue/grants.h"
#include "queue/queue.h"
#include "support/held.h"

#include <string.h>

static World *world_with_queue(void **state, int slots) {
    World *world = world_new(*state);
    world->digests[KIND_QUEUE] = queue_digest;
    world->status_schema = &schema_queue_status;
    world_add(world, KIND_QUEUE, "{'metadata': {'name': 'q'}, 'spec': {'slots': %d}}", slots);
    return world;
}

static void set_tickets(World *world, const char *name, const char *held, const char *waiting) {
    world_edit(world, KIND_WORKFLOW, name,
               text_format(world->arena,
                           "{'status': {'tickets': [{'queue': 'q', 'held': '%s', "
                           "'waiting': '%s'}]}}",
                           held, waiting));
}

// Each run is a second younger than the one before.
static void add_run(World *world, const char *name, const char *held, const char *waiting) {
    world->now = time_add(world->now, SECOND_MS);
    world_add(world, KIND_WORKFLOW, "{'metadata': {'name': '%s'}}", name);
    set_tickets(world, name, held, waiting);
}

static const Json *status_of(const World *world) {
    return world_status(world, KIND_QUEUE, "q");
}

// Plans a round, and checks its result against "run/key:ids run:ids used+waiting".
static Plan *assert_round(World *world, const char *expected) {
    Plan *plan = world_plan(world, &QUEUE_CONTROLLER, "q");
    const Json *holders = json_get(status_of(world), "holders");
    Builder out = {.arena = world->arena};
    for (size_t i = 0; i < json_count(holders); i++) {
        const Json *holder = json_at(holders, i);
        const char *key = json_get_string(holder, "key");
        builder_format(&out, "%s%s%s:%s, ", json_get_string(holder, "workflow"), key ? "/" : "",
                       text_or(key, ""), json_get_string(holder, "tickets"));
    }
    builder_format(&out, "%d+%d", (int)json_get_int(status_of(world), "used", -1),
                   (int)json_get_int(status_of(world), "waiting", -1));
    assert_string_equal(builder_text(&out), expected);
    return plan;
}

static void assert_ready(const World *world, const char *status, const char *reason) {
    const Json *ready = json_find(json_get(status_of(world), "conditions"), "type", "Ready");
    assert_string_equal(json_get_string(ready, "status"), status);
    assert_string_equal(json_get_string(ready, "reason"), reason);
}

static void a_mutex_goes_from_the_oldest_to_the_next(void **state) {
    World *world = world_with_queue(state, 1);
    assert_false(assert_round(world, "0+0")->is_deferrable);
    assert_ready(world, "True", "Granting");
    add_run(world, "z", "", "1");
    add_run(world, "a", "", "1");
    assert_false(assert_round(world, "z:1, 1+1")->is_deferrable);

    const Object *queue = world_object(world, KIND_QUEUE, "q");
    assert_int_equal(queue->links.count, 1);
    assert_string_equal(queue->links.items[0].name, "z");
    assert_int_equal(tickets_granted(*state, queue, "uid-z").count, 1);
    assert_int_equal(tickets_granted(*state, queue, "uid-a").count, 0);

    set_tickets(world, "z", "1", "");
    assert_round(world, "z:1, 1+1");
    assert_ptr_equal(world_object(world, KIND_QUEUE, "q"), queue);
    add_run(world, "b", "", "1");
    assert_true(assert_round(world, "z:1, 1+2")->is_deferrable);

    world_edit(world, KIND_WORKFLOW, "z", "{'status': {'tickets': null}}");
    assert_int_equal(assert_round(world, "a:1, 1+1")->requests.count, 0);
}

static void priority_comes_first_and_preempts_nothing(void **state) {
    World *world = world_with_queue(state, 3);
    add_run(world, "old", "", "1");
    assert_round(world, "old:1, 1+0");
    set_tickets(world, "old", "1", "2");
    add_run(world, "urgent", "", "1 2 3");
    world_edit(world, KIND_WORKFLOW, "urgent", "{'spec': {'priority': 5}}");
    assert_round(world, "old:1, urgent:1 2, 3+2");
}

static void equals_share_evenly(void **state) {
    World *world = world_with_queue(state, 5);
    add_run(world, "a", "", "1 2 3 4 5 6 7");
    assert_round(world, "a:1 2 3 4 5, 5+2");
    add_run(world, "b", "", "1 2 3 4");
    add_run(world, "c", "", "1");
    set_tickets(world, "a", "5", "6 7");
    assert_round(world, "a:5 6, b:1 2, c:1, 5+3");
}

static void slots_count_for_each_key_and_queue(void **state) {
    World *world = world_with_queue(state, 1);
    world_add(world, KIND_WORKFLOW,
              "{'metadata': {'name': 'a'}, 'status': {'tickets': ["
              " {'queue': 'q', 'key': 'eu west', 'waiting': '1 2'}, {'queue': 'q', 'waiting': '3'},"
              " {'queue': 'other', 'key': 'us', 'held': '4', 'waiting': '5'}]}}");
    world_add(world, KIND_WORKFLOW,
              "{'metadata': {'name': 'b'}, 'status': {'tickets': ["
              " {'queue': 'q', 'key': 'eu west', 'waiting': '1'},"
              " {'queue': 'q', 'key': 'us', 'waiting': '2'}]}}");
    assert_round(world, "a/eu west:1, a:3, b/us:2, 3+2");
    assert_int_equal(world_object(world, KIND_QUEUE, "q")->links.count, 2);
}

static void suspending_and_lowering_take_nothing_away(void **state) {
    World *world = world_with_queue(state, 3);
    add_run(world, "a", "", "1 2 3 4 5");
    assert_round(world, "a:1 2 3, 3+2");
    world_edit(world, KIND_QUEUE, "q", "{'spec': {'slots': 2}}");
    assert_false(assert_round(world, "a:1 2 3, 3+2")->is_deferrable);
    set_tickets(world, "a", "2 3", "4 5");
    assert_round(world, "a:2 3, 2+2");

    world_edit(world, KIND_QUEUE, "q", "{'spec': {'suspend': true}}");
    set_tickets(world, "a", "3", "4 5");
    assert_round(world, "a:3, 1+2");
    assert_ready(world, "True", "Suspended");
    world_edit(world, KIND_QUEUE, "q", "{'spec': {'suspend': false}}");
    assert_round(world, "a:3 4, 2+1");
    assert_false(json_has(status_of(world), "message"));
}

static void passes_over_runs_that_cannot_use_a_slot(void **state) {
    World *world = world_with_queue(state, 1);
    add_run(world, "paused", "", "1");
    assert_round(world, "paused:1, 1+0");
    world_edit(world, KIND_WORKFLOW, "paused", "{'spec': {'suspend': true}}");
    set_tickets(world, "paused", "", "1 2");
    add_run(world, "deleted", "", "1");
    world_edit(world, KIND_WORKFLOW, "deleted",
               "{'metadata': {'deletionTimestamp': '2025-06-02T12:00:00Z'}}");
    add_run(world, "ended", "1", "2");
    world_edit(world, KIND_WORKFLOW, "ended", "{'status': {'phase': 'Failed'}}");
    add_run(world, "cancelled", "", "finally");
    world_edit(world, KIND_WORKFLOW, "cancelled", "{'spec': {'cancel': true}}");
    world_edit(world, KIND_QUEUE, "q", "{'spec': {'slots': 9}}");
    assert_round(world, "paused:1, cancelled:finally, 2+2");
}

static void a_new_queue_adopts_slots_in_use(void **state) {
    World *world = world_with_queue(state, 2);
    add_run(world, "a", "", "1");
    world_edit(world, KIND_WORKFLOW, "a", "{'spec': {'priority': 9}}");
    add_run(world, "b", "1 2 3", "");
    assert_round(world, "b:1 2 3, 3+1");
    set_tickets(world, "b", "3", "");
    assert_round(world, "b:3, a:1, 2+0");
}

// Run a holds the mutex and has left the cache; b waits.
static World *world_with_lost_holder(void **state, const Object **holder) {
    World *world = world_with_queue(state, 1);
    add_run(world, "a", "1", "");
    add_run(world, "b", "", "1");
    assert_round(world, "a:1, 1+1");
    *holder = world_object(world, KIND_WORKFLOW, "a");
    world_remove(world, KIND_WORKFLOW, "a");
    assert_round(world, "a:1, 1+1");
    return world;
}

static void answer(World *world, ReplyState state, const Object *object) {
    world_answer(world, VERB_GET, KIND_WORKFLOW, "a", (Reply){.state = state, .object = object});
}

static void only_a_live_read_frees_an_uncached_holder(void **state) {
    const Object *holder = NULL;
    World *world = world_with_lost_holder(state, &holder);
    answer(world, REPLY_UNKNOWN, NULL);
    assert_round(world, "a:1, 1+1");
    answer(world, REPLY_REFUSED, NULL);
    assert_round(world, "a:1, 1+1");
    answer(world, REPLY_PRESENT, holder);
    WallTime wake_at = assert_round(world, "a:1, 1+1")->wake_at;
    const char *tag = world_asked(world, VERB_GET, KIND_WORKFLOW, "a")->tag;

    assert_true(wake_at.unix_ms > world->now.unix_ms);
    world->now = wake_at;
    assert_round(world, "a:1, 1+1");
    assert_string_not_equal(world_asked(world, VERB_GET, KIND_WORKFLOW, "a")->tag, tag);
    answer(world, REPLY_ABSENT, NULL);
    assert_round(world, "b:1, 1+0");
}

static void a_live_read_without_the_ticket_frees_it(void **state) {
    const Object *holder = NULL;
    World *world = world_with_lost_holder(state, &holder);
    World *server = world_new(*state);
    answer(world, REPLY_PRESENT, world_add(server, KIND_WORKFLOW, "{'metadata': {'name': 'a'}}"));
    assert_round(world, "b:1, 1+0");
}

static void a_namesake_inherits_no_grant(void **state) {
    const Object *holder = NULL;
    World *world = world_with_lost_holder(state, &holder);
    add_run(world, "a", "", "1");
    const Object *namesake = world_edit(world, KIND_WORKFLOW, "a", "{'metadata': {'uid': 'new'}}");
    assert_round(world, "a:1, 1+2");
    answer(world, REPLY_PRESENT, namesake);
    assert_round(world, "b:1, 1+1");
}

static void the_status_has_a_limit(void **state) {
    enum { KEYS = 1000 };
    Arena *arena = *state;
    World *world = world_with_queue(state, 1);
    char padding[200] = {0};
    memset(padding, '"', sizeof padding - 1);
    TicketList tickets = {0};
    for (int i = 0; i < KEYS; i++)
        VECTOR_PUSH(arena, &tickets,
                    (Ticket){"q", text_format(arena, "%d%s", i, padding),
                             text_format(arena, "%d", i), false});
    Json *run = object_new(arena, KIND_WORKFLOW, "test", "a");
    json_set(json_edit_object(run, "status"), "tickets", tickets_encode(arena, &tickets));
    world_put(world, KIND_WORKFLOW, run);

    world_plan(world, &QUEUE_CONTROLLER, "q");
    int64_t used = json_get_int(status_of(world), "used", 0);
    assert_in_range(used, 1, KEYS - 1);
    assert_int_equal(json_get_int(status_of(world), "waiting", 0), KEYS - used);
    assert_true(strlen(json_encode(arena, status_of(world))) < QUEUE_MAX_HOLDER_BYTES);
    assert_ready(world, "False", "TooManyHolders");
    set_tickets(world, "a", "", "last");
    assert_round(world, "a:last, 1+0");
    assert_ready(world, "True", "Granting");
}

static void a_thousand_waiters_add_nothing_to_the_status(void **state) {
    World *world = world_with_queue(state, 2);
    for (int i = 1000; i > 0; i--)
        add_run(world, text_format(*state, "run-%d", i), "", "1");
    Plan *plan = assert_round(world, "run-1000:1, run-999:1, 2+998");
    assert_int_equal(plan->requests.count + plan->lookups.count, 0);
    assert_false(time_is_set(plan->wake_at));
}

static void giving_up_keeps_the_grants(void **state) {
    World *world = world_with_queue(state, 1);
    add_run(world, "a", "", "1");
    assert_round(world, "a:1, 1+0");
    world_give_up(world, &QUEUE_CONTROLLER, "q", TROUBLE_SYSTEM_ERROR, "it broke");
    assert_ready(world, "False", "SystemError");
    assert_string_equal(json_get_string(status_of(world), "message"), "it broke");
    assert_int_equal(json_count(json_get(status_of(world), "holders")), 1);
}

static void holders_that_cannot_be_read_hold_the_queue(void **state) {
    static const DamagedStatus CASES[] = {
        {"{'holders':null}", "status.holders is missing"},
        {"{'holders':[{'workflow':'a','uid':'uid-a','tickets':'1'}]}", "status.holders is damaged"},
        {"{'holders':[{'workflow':'a','tickets':'1 2'}]}", "status.holders[0].uid is missing"},
        {"{'holders':[{'uid':'uid-a','tickets':'1 2'}]}", "status.holders[0].workflow is missing"},
        {"{'holders':[{'workflow':'a','uid':'uid-a'}]}", "status.holders[0].tickets is missing"},
    };
    World *world = world_with_queue(state, 2);
    add_run(world, "a", "", "1 2");
    assert_round(world, "a:1 2, 2+0");
    add_run(world, "b", "", "1");
    assert_each_is_held(world, &QUEUE_CONTROLLER, "q", CASES, COUNT_OF(CASES));
}

static void a_held_run_keeps_its_slots_and_gets_no_more(void **state) {
    World *world = world_with_queue(state, 1);
    add_run(world, "a", "", "1");
    add_run(world, "b", "", "1");
    add_run(world, "c", "", "1");
    assert_round(world, "a:1, 1+2");
    world_edit(world, KIND_WORKFLOW, "a",
               "{'status': {'phase': 'Failed', 'reason': 'StateUnreadable', 'tickets': null}}");
    world_edit(world, KIND_WORKFLOW, "b", "{'status': {'reason': 'StatusAltered'}}");
    assert_round(world, "a:1, 1+2");
    world_edit(world, KIND_WORKFLOW, "a", "{'status': {'reason': null}}");
    assert_round(world, "c:1, 1+1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(holders_that_cannot_be_read_hold_the_queue),
        ARENA_TEST(a_held_run_keeps_its_slots_and_gets_no_more),
        ARENA_TEST(a_mutex_goes_from_the_oldest_to_the_next),
        ARENA_TEST(priority_comes_first_and_preempts_nothing),
        ARENA_TEST(equals_share_evenly),
        ARENA_TEST(slots_count_for_each_key_and_queue),
        ARENA_TEST(suspending_and_lowering_take_nothing_away),
        ARENA_TEST(passes_over_runs_that_cannot_use_a_slot),
        ARENA_TEST(a_new_queue_adopts_slots_in_use),
        ARENA_TEST(only_a_live_read_frees_an_uncached_holder),
        ARENA_TEST(a_live_read_without_the_ticket_frees_it),
        ARENA_TEST(a_namesake_inherits_no_grant),
        ARENA_TEST(the_status_has_a_limit),
        ARENA_TEST(a_thousand_waiters_add_nothing_to_the_status),
        ARENA_TEST(giving_up_keeps_the_grants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
