#include "seeded/triggers.h"

#include "pipeline/deliveries.h"
#include "storm.h"
#include "witness.h"

// A join fires once for each key.
static void play_join(Sim *sim) {
    static const char *const DAYS[] = {"1", "2", "3", "4", "5", "6", "7"};
    Witness *witness = witness_start(sim);
    add_sources(sim);
    sim_create(sim, KIND_PIPELINE, "sales",
               "{" SALES "," JOINS_BY_DAY ",'history':{'succeeded':0},'runName':'params.day'}");
    sim_run_for(sim, MINUTE_MS);
    sim->faults = STORM;
    submit_day(sim, "orders", "alone", "o");
    size_t shift = (size_t)sim_between(sim, 0, COUNT_OF(DAYS) - 1);
    for (size_t i = 0; i < COUNT_OF(DAYS); i++) {
        submit_day(sim, "orders", DAYS[i], "o");
        sim_run_for(sim, sim_between(sim, 0, 20 * SECOND_MS));
        submit_day(sim, "users", DAYS[(3 * i + shift) % COUNT_OF(DAYS)], "u");
        sim_run_for(sim, sim_between(sim, 0, 20 * SECOND_MS));
        // An edit that leaves the join alone keeps its keys.
        sim_patch(sim, KIND_PIPELINE, "sales", "{'spec':{'history':{'failed':%zu}}}", i);
    }
    await_pipeline(sim, "sales", "successes", "7", 2 * HOUR_MS);
    submit_day(sim, "users", "4", "w");
    sim_run_for(sim, MINUTE_MS);
    calm_down(sim);
    for (size_t i = 0; i < COUNT_OF(DAYS); i++)
        require_runs(witness, text_format(sim->arena, "%sou", DAYS[i]), 1);
    require_runs(witness, "4ow", 1);
    await_pipeline(sim, "sales", "fired", "8", 0);
    const Json *alone =
        json_find(sim_field(sim, KIND_PIPELINE, "sales", "status.joinKeys"), "key", "alone");
    if (!text_equal(json_encode(sim->arena, json_get(alone, "waitingFor")), "[\"users\"]"))
        sim_fail(sim, "the join does not wait for the key that only one source gave");
}

// Users start runs in three lines, and cancel or delete a few. The last of each line is left alone.
static void crowd(Sim *sim, int64_t longest_gap_ms) {
    for (int i = 0; i < 12; i++) {
        const char *name =
            submit_day(sim, "p", LINES[sim_between(sim, 0, 2)], text_format(sim->arena, "%d", i));
        sim_run_for(sim, sim_between(sim, SECOND_MS, longest_gap_ms));
        if (sim_chance(sim, 150))
            sim_delete(sim, KIND_WORKFLOW, name);
        else if (sim_chance(sim, 150))
            sim_patch(sim, KIND_WORKFLOW, name, "{'spec':{'cancel':true}}");
    }
    for (size_t i = 0; i < COUNT_OF(LINES); i++)
        submit_day(sim, "p", LINES[i], "last");
}

// Each key keeps its limit and its newest run.
static void play_keys(Sim *sim) {
    static const char *const SPECS[] = {KEYED("sleep 1m", "Wait"),
                                        KEYED("trap 10s 0; sleep 10m", "Replace")};
    Witness *witness = witness_start(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{%s}", SPECS[sim_chance(sim, 500)]);
    sim->faults = STORM;
    crowd(sim, 20 * SECOND_MS);
    sim_run_for(sim, 5 * MINUTE_MS);
    calm_down(sim);
    require_lines_apart(witness);
    for (size_t i = 0; i < COUNT_OF(LINES); i++)
        sim_await(sim, KIND_WORKFLOW, text_format(sim->arena, "p-%s-last", LINES[i]),
                  "status.phase", "Succeeded", 0);
}

// A skipped run is counted once.
static void play_skips(Sim *sim) {
    Witness *witness = witness_start(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{" KEYED("sleep 1h", "Skip") "}");
    sim->faults = STORM;
    for (size_t i = 0; i < 4 * COUNT_OF(LINES); i++) {
        submit_day(sim, "p", LINES[i % COUNT_OF(LINES)], text_format(sim->arena, "%zu", i));
        sim_run_for(sim, sim_between(sim, 0, 10 * SECOND_MS));
    }
    sim_run_for(sim, HOUR_MS);
    calm_down(sim);
    require_lines_apart(witness);
    await_pipeline(sim, "p", "successes", "3", 0);
    await_pipeline(sim, "p", "dropped.count", "9", 0);
}

// As the receiver does if it has read the Pipeline too early to know of the first delivery.
static void deliver(Sim *sim, const char *id) {
    const Json *stored = sim_get(sim, KIND_PIPELINE, "p")->json;
    const Object *pipeline =
        object_decode(sim->arena, KIND_PIPELINE, span_of(json_encode(sim->arena, stored)), NULL);
    Launch launch = {true, json_literal(sim->arena, text_format(sim->arena, "{'day':'%s'}", id))};
    registry_create((Write){sim, sim->arena}, KIND_WORKFLOW, SIM_NAMESPACE,
                    delivered_run_manifest(sim->arena, pipeline, &(Trigger){"t"}, id,
                                           sim_wall_time(sim), &launch));
}

// A repeated delivery never runs.
static void play_deliveries(Sim *sim) {
    Witness *witness = witness_start(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{" KEYED("sleep 1s", "Wait") ",'history':{'succeeded':0}}");
    sim->faults = STORM;
    for (size_t i = 0; i < 10 * COUNT_OF(LINES); i++) {
        deliver(sim, LINES[i % COUNT_OF(LINES)]);
        sim_run_for(sim, sim_between(sim, 0, 20 * SECOND_MS));
    }
    calm_down(sim);
    for (size_t i = 0; i < COUNT_OF(LINES); i++)
        require_runs(witness, LINES[i], 1);
    if (etcd_count(sim, KIND_WORKFLOW))
        sim_fail(sim, "a delivered run outlives the Pipeline's history");
}

// Two backfills meet in a join.
static void play_backfills(Sim *sim) {
    Witness *witness = witness_start(sim);
    add_sources(sim);
    sim_create(sim, KIND_PIPELINE, "sales", "{" SALES "," JOINS_BY_DAY "}");
    sim_run_for(sim, MINUTE_MS);
    sim->faults = STORM;
    request_backfill(sim, "orders", "2025-01-25", "");
    request_backfill(sim, "users", "2025-01-10", "");
    sim_run_for(sim, sim_between(sim, 0, MINUTE_MS));
    // It replaces the first, whose days are run once all the same.
    request_backfill(sim, "users", "2025-01-25", "");
    sim_run_for(sim, 10 * MINUTE_MS);
    calm_down(sim);
    await_pipeline(sim, "orders", "backfill.succeeded", "25", 0);
    await_pipeline(sim, "users", "backfill.phase", "Succeeded", 0);
    require_days(witness, "users ", 25, 1);
    require_days(witness, "", 25, 1);
    require_at_once(witness, "users", 1, 3);
}

void triggers_play(Sim *sim) {
    static const struct {
        void (*play)(Sim *sim);
        Case reached;
    } STORIES[] = {{play_join, PATH_JOIN},
                   {play_keys, PATH_KEYED_RUNS},
                   {play_skips, PATH_SKIPPED_RUNS},
                   {play_deliveries, PATH_DELIVERIES},
                   {play_backfills, PATH_BACKFILLS}};
    int64_t chosen = sim_between(sim, 0, COUNT_OF(STORIES) - 1);
    sim_reach(sim, STORIES[chosen].reached);
    STORIES[chosen].play(sim);
}
