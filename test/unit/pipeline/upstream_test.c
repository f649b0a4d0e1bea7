// Upstream triggers: the feed of successes, and cycles.
#include "pipeline/fixture.h"

#include <string.h>

#define WIDE "'concurrency':{'limit':1000}"

static void add_downstream(World *world, const char *name, const char *upstream) {
    add_pipeline(world, name,
                 text_format(world->arena,
                             TEMPLATE "," WIDE ",'triggers':[{'upstream':{'pipeline':'%s'},"
                                      "'params':{'v':'trigger.outputs.v + `!`'}}]",
                             upstream));
    round_of(world, name);
}

static World *chain(Arena *arena) {
    World *world = pipeline_world(arena);
    add_pipeline(world, "up", TEMPLATE "," WIDE);
    add_downstream(world, "p", "up");
    return world;
}

// Ends so many runs of "up" at the same moment.
static void succeed(World *world, int count, const char *outputs) {
    TextList names = {0};
    for (int i = 0; i < count; i++) {
        const char *name = text_format(world->arena, "run-%d", (int)world->version);
        VECTOR_PUSH(world->arena, &names, name);
        add_user_run(world, "up", name);
    }
    round_of(world, "up");
    for (size_t i = 0; i < names.count; i++)
        end_run(world, names.items[i], "Succeeded", outputs);
    round_of(world, "up");
}

static int64_t number_at(const World *world, const char *name, const char *path) {
    return json_int(status_at(world, name, path), 0);
}

static const char *large_outputs(Arena *arena, size_t kibibytes) {
    char *text = arena_alloc(arena, kibibytes * 1024 + 1, 1);
    memset(text, 'x', kibibytes * 1024);
    return text_format(arena, "{'v':'%s'}", text);
}

static void only_new_successes_fire_with_their_outputs(void **state) {
    World *world = pipeline_world(*state);
    add_downstream(world, "p", "up");
    assert_phase(world, "p", "Standby", "UpstreamMissing");
    add_pipeline(world, "up", TEMPLATE "," WIDE);
    add_child_run(world, "up", "child");
    add_user_run(world, "up", "failing");
    succeed(world, 1, "{'v':'a'}");
    end_run(world, "child", "Succeeded", "{'v':'b'}");
    end_run(world, "failing", "Failed", "{'v':'c'}");
    round_of(world, "up");
    round_of(world, "p");
    assert_json(*state,
                json_get(world_asked(world, VERB_CREATE, KIND_WORKFLOW, NULL)->body, "spec"),
                "{'pipeline':'p','params':{'v':'a!'}}");
    round_of(world, "p");
    assert_int_equal(number_at(world, "p", "fired"), 1);

    advance(world, SECOND_MS);
    add_downstream(world, "late", "up");
    assert_int_equal(number_at(world, "late", "fired"), 0);

    // Another Pipeline of the same name counts from the start.
    world_add(world, KIND_PIPELINE, "{'metadata':{'name':'up','uid':'new'},'spec':{" TEMPLATE "}}");
    succeed(world, 1, "{'v':'d'}");
    round_of(world, "p");
    assert_int_equal(number_at(world, "p", "fired"), 2);
}

static void nothing_is_kept_that_nobody_will_read(void **state) {
    World *world = chain(*state);
    for (int i = 0; i < 3; i++) {
        succeed(world, 1, "{'v':'a'}");
        round_of(world, "p");
    }
    assert_int_equal(json_count(status_at(world, "up", "feed")), 1);
    world_edit(world, KIND_PIPELINE, "p", "{'spec':{'suspend':true}}");
    succeed(world, 1, "{'v':'a'}");
    assert_null(status_at(world, "up", "feed"));
}

static void a_burst_waits_for_its_reader(void **state) {
    World *world = chain(*state);
    succeed(world, 150, "{'v':'a'}");
    assert_int_equal(json_count(status_at(world, "up", "admitted")), 50);
    round_of(world, "p");
    round_of(world, "up");
    round_of(world, "p");
    assert_int_equal(number_at(world, "p", "fired"), 150);
    assert_null(status_at(world, "p", "dropped"));
}

static void a_stuck_or_failed_reader_loses_the_oldest(void **state) {
    World *world = chain(*state);
    succeed(world, 103, "{'v':'a'}");
    world->now = world->last_plan->wake_at;
    round_of(world, "up");
    assert_null(status_at(world, "up", "admitted"));

    world_edit(world, KIND_PIPELINE, "p", "{'spec':{'template':{'timeout':'0s'}}}");
    round_of(world, "p");
    succeed(world, 2, "{'v':'a'}");
    assert_null(status_at(world, "up", "admitted"));
    world_edit(world, KIND_PIPELINE, "p", "{'spec':{'template':{'timeout':'1s'}}}");
    round_of(world, "p");
    assert_int_equal(number_at(world, "p", "fired"), 100);
    assert_int_equal(number_at(world, "p", "dropped.count"), 5);
}

static void outputs_that_cannot_be_used_are_reported(void **state) {
    World *world = chain(*state);
    succeed(world, 1, "{'v':1}");
    round_of(world, "p");
    assert_phase(world, "p", "Standby", "InputInvalid");
    assert_contains(json_string(status_at(world, "p", "message")), "params.v: ");
    succeed(world, 1, large_outputs(*state, 321));
    round_of(world, "p");
    assert_phase(world, "p", "Standby", "TooLarge");
}

static void large_outputs_pass_one_by_one(void **state) {
    World *world = chain(*state);
    succeed(world, 2, large_outputs(*state, 256));
    round_of(world, "p");
    round_of(world, "up");
    round_of(world, "p"); // before the first run exists
    land_run(world);
    round_of(world, "p");
    assert_int_equal(number_at(world, "p", "fired"), 2);
    assert_null(status_at(world, "p", "dropped"));
}

static void a_cycle_fails_its_members_until_it_is_broken(void **state) {
    World *world = pipeline_world(*state);
    add_downstream(world, "a", "c");
    add_downstream(world, "b", "a");
    add_downstream(world, "outside", "a");
    add_downstream(world, "c", "b");
    round_of(world, "a");
    round_of(world, "outside");
    assert_phase(world, "a", "Failed", "TriggerCycle");
    assert_contains(json_string(status_at(world, "a", "message")),
                    "spec.triggers[0].upstream.pipeline: the triggers form a cycle, "
                    "a -> b -> c -> a");
    assert_phase(world, "outside", "Standby", "");
    world_edit(world, KIND_PIPELINE, "b", "{'spec':{'triggers':[]}}");
    round_of(world, "a");
    assert_phase(world, "a", "Standby", "");
}

static World *join(Arena *arena) {
    World *world = pipeline_world(arena);
    add_pipeline(world, "up", TEMPLATE "," WIDE);
    add_pipeline(world, "other", TEMPLATE);
    add_pipeline(world, "p",
                 TEMPLATE ",'triggers':[{'upstream':{'all':['up','other'],'key':'outputs.k'}}]");
    round_of(world, "p");
    return world;
}

static void assert_last_drop(World *world, const char *reason, const char *message) {
    round_of(world, "p");
    assert_string_equal(json_string(status_at(world, "p", "dropped.reason")), reason);
    assert_contains(json_string(status_at(world, "p", "dropped.message")), message);
}

static void a_join_forgets_keys_that_have_fired_before_those_that_wait(void **state) {
    World *world = join(*state);
    const char *id = json_get_string(json_at(status_at(world, "p", "cursors"), 0), "id");
    Builder keys = {.arena = *state};
    for (int i = 0; i < 1000; i++)
        builder_format(&keys, "%s{'trigger':'%.16s','key':'%d','outputs':{'up':'{}'%s}",
                       i ? "," : "", id, i,
                       i == 500 ? ",'other':'{}'}" : "},'waitingFor':['other']");
    world_edit(world, KIND_PIPELINE, "p",
               text_format(*state, "{'status':{'joinKeys':[%s]}}", builder_text(&keys)));
    succeed(world, 1, "{'k':'a'}");
    round_of(world, "p");
    assert_null(json_find(status_at(world, "p", "joinKeys"), "key", "500"));
    assert_null(status_at(world, "p", "dropped"));
    succeed(world, 1, "{'k':'b'}");
    assert_last_drop(world, "Overflow", "the key \"0\"");
    assert_int_equal(json_count(status_at(world, "p", "joinKeys")), 1000);
}

static void a_join_says_what_it_cannot_keep(void **state) {
    World *world = join(*state);
    succeed(world, 1, "{}");
    assert_last_drop(world, "InputInvalid",
                     "upstream.key: \"outputs.k\" is null; add what it reads to "
                     "spec.template.outputs of up");
    succeed(world, 1, text_format(*state, "{'k':'%0254d'}", 0));
    assert_last_drop(world, "InputInvalid", "must give a value of at most 253 bytes");
    succeed(world, 1, "{'k':1}");
    succeed(world, 1, text_format(*state, "{'k':1,'more':%s}", large_outputs(*state, 33)));
    assert_last_drop(world, "TooLarge", "32 KiB");
    assert_null(status_at(world, "p", "joinKeys"));
    for (int key = 0; key < 11; key++) {
        succeed(world, 1,
                text_format(*state, "{'k':%d,'more':%s}", key, large_outputs(*state, 30)));
        round_of(world, "p");
    }
    assert_last_drop(world, "Overflow", "the key \"0\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_join_forgets_keys_that_have_fired_before_those_that_wait),
        ARENA_TEST(a_join_says_what_it_cannot_keep),
        ARENA_TEST(only_new_successes_fire_with_their_outputs),
        ARENA_TEST(nothing_is_kept_that_nobody_will_read),
        ARENA_TEST(a_burst_waits_for_its_reader),
        ARENA_TEST(a_stuck_or_failed_reader_loses_the_oldest),
        ARENA_TEST(outputs_that_cannot_be_used_are_reported),
        ARENA_TEST(large_outputs_pass_one_by_one),
        ARENA_TEST(a_cycle_fails_its_members_until_it_is_broken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
