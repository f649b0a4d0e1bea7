#include "witness.h"

#include <inttypes.h>

const char *const LINES[] = {"a", "b", "c"};

typedef struct {
    int64_t now, most;
} Level;

struct Witness {
    Sim *sim;
    Map seen_runs, runs_by_work, running_by_line;
    Level running;
};

static Level *level_of(Map *levels, const char *name) {
    Level *level = map_get(levels, name);
    if (!level) {
        level = ARENA_NEW(levels->arena, Level);
        map_put(levels, text_copy(levels->arena, name), level);
    }
    return level;
}

static void shift(Level *level, int64_t change) {
    level->now += change;
    level->most = MAX(level->most, level->now);
}

static void on_pod(void *context, const ModelPod *pod, PodEvent event) {
    Witness *witness = context;
    int64_t change = event == POD_STARTED ? 1 : -1;
    shift(&witness->running, change);
    shift(level_of(&witness->running_by_line, script_variable(pod->main, "LINE")), change);
    if (event == POD_STARTED && !level_of(&witness->seen_runs, pod->work->owner_uid)->now++)
        shift(level_of(&witness->runs_by_work, script_variable(pod->main, "WHAT")), 1);
}

Witness *witness_start(Sim *sim) {
    sim->began_at = time_parse("2026-01-01T00:10:00Z");
    Witness *witness = ARENA_NEW(sim->arena, Witness);
    *witness = (Witness){sim, {sim->arena}, {sim->arena}, {sim->arena}};
    sim_add_model(sim, (Model){witness, .on_pod = on_pod});
    sim_operator(sim);
    return witness;
}

void require_runs(Witness *witness, const char *work, int64_t count) {
    int64_t found = level_of(&witness->runs_by_work, work)->now;
    if (found != count)
        sim_fail(witness->sim, "%s had %" PRId64 " runs, not %" PRId64, work, found, count);
}

static void require_level(Sim *sim, const char *what, const Level *level, int64_t least,
                          int64_t most) {
    if (level->most < least || level->most > most)
        sim_fail(sim, "%s had %" PRId64 " runs at once", what, level->most);
}

void require_at_once(Witness *witness, const char *line, int64_t least, int64_t most) {
    require_level(witness->sim, line, level_of(&witness->running_by_line, line), least, most);
}

void await_pipeline(Sim *sim, const char *pipeline, const char *field, const char *value,
                    int64_t limit_ms) {
    sim_await(sim, KIND_PIPELINE, pipeline, text_format(sim->arena, "status.%s", field), value,
              limit_ms);
}

void calm_down(Sim *sim) {
    sim->faults = (Faults){0};
    sim_run_for(sim, 20 * MINUTE_MS);
    safety_await_tidy(sim, 10 * MINUTE_MS);
}

const char *submit_day(Sim *sim, const char *pipeline, const char *day, const char *v) {
    const char *name = text_format(sim->arena, "%s-%s-%s", pipeline, day, v);
    sim_create(sim, KIND_WORKFLOW, name, "{'pipeline':'%s','params':{'day':'%s','v':'%s'}}",
               pipeline, day, v);
    return name;
}

void add_sources(Sim *sim) {
    sim_create(sim, KIND_PIPELINE, "orders",
               "{" DAYS_OF("orders", "sleep 2s") "," DAILY ",'concurrency':{'limit':3}}");
    sim_create(sim, KIND_PIPELINE, "users",
               "{" DAYS_OF("users", "sleep 3s") "," DAILY ",'concurrency':{'limit':3}}");
}

void require_lines_apart(Witness *witness) {
    for (size_t i = 0; i < COUNT_OF(LINES); i++)
        require_at_once(witness, LINES[i], 1, 1);
    require_level(witness->sim, "the Pipeline", &witness->running, 2, 3);
    await_pipeline(witness->sim, "p", "phase", "Standby", 0);
    await_pipeline(witness->sim, "p", "dropping", "null", 0);
}

void request_backfill(Sim *sim, const char *pipeline, const char *to, const char *more) {
    sim_patch(sim, KIND_PIPELINE, pipeline,
              "{'spec':{'backfill':{'from':'2025-01-01','to':'%s'%s}}}", to, more);
}

void require_days(Witness *witness, const char *prefix, int64_t days, int64_t count) {
    Arena *arena = witness->sim->arena;
    for (int64_t day = 0; day < days; day++) {
        WallTime date = {(date_to_days((Date){2025, 1, 1}) + day) * DAY_MS};
        require_runs(witness, text_format(arena, "%s%.10s", prefix, time_format(arena, date)),
                     count);
    }
}
