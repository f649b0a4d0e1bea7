// The command that sets a Pipeline's spec.backfill, and can follow it.
#include "api/names.h"
#include "cli/draw.h"
#include "cli/follower.h"
#include "pipeline/backfill_range.h"
#include "plan/plan.h"
#include "zone/zone.h"

enum { PROGRESS_PERIOD_MS = 1000 };

static bool is_observed(const Json *pipeline) {
    return json_equal(json_path(pipeline, "status.observedGeneration"),
                      json_path(pipeline, "metadata.generation"));
}

static bool is_under_way(const Json *pipeline) {
    const char *phase = string_at(pipeline, "status.backfill.phase");
    return json_path(pipeline, "spec.backfill") && text_equal(phase, "Running");
}

// Refuses at once what the operator would.
static bool check_request(Cli *cli, const Json *pipeline, const Json *request) {
    Arena *arena = cli->arena;
    Json *spec = json_shallow_copy(arena, json_get(pipeline, "spec"));
    json_set(spec, "backfill", request);
    Settings settings = {
        .max_items = FOR_EACH_MAX_ITEMS, .allow_ingress = true, .zones = zones_new(arena, cli->io)};
    Problems problems = {0};
    pipeline_check(arena, name_of(pipeline), spec, &settings, &problems);
    if (!problems.count)
        backfill_check(arena, pipeline_compile(arena, arena, spec, true), settings.zones,
                       cli->io->wall_time(cli->io), &problems);
    return !problems.count || cli_fail(cli, "%s", problems_summary(arena, &problems));
}

// The test makes it fail if someone else has changed the spec, perhaps to start a backfill.
static bool set_request(Cli *cli, const Json **pipeline, const Json *request, const char *verb) {
    Json *patch = json_new_list(cli->arena);
    patch_add_operation(patch, "test", "/metadata/generation",
                        json_path(*pipeline, "metadata.generation"));
    patch_add_operation(patch, request ? "add" : "remove", "/spec/backfill", request);
    KubeRequest write = {KUBE_PATCH, KIND_PIPELINE, .name = name_of(*pipeline),
                         .query = "fieldValidation=Strict", .body_type = KUBE_JSON_PATCH};
    if (!session_send(cli, cli->arena, write, patch, pipeline))
        return false;
    if (!cli_switch(cli, FLAG_WATCH) || !cli_flag(cli, FLAG_OUTPUT))
        cli_print(cli, *pipeline, verb);
    return true;
}

// Returns the line that it shows, which it prints unless that was `shown`.
static const char *show_progress(Cli *cli, const Json *pipeline, const char *shown) {
    Canvas canvas = {.arena = arena_new(ARENA_UNLIMITED), .terminal = cli->terminal};
    BackfillView view = backfill_view(pipeline);
    const char *line = backfill_text(canvas.arena, &view);
    if (!text_equal(line, shown) && !cli_flag(cli, FLAG_OUTPUT)) {
        shown = text_copy(cli->arena, line);
        canvas_wrap(&canvas, STYLE_PLAIN, line);
        canvas_print(&canvas);
    }
    arena_free(canvas.arena);
    return shown;
}

// The counts do not say which ticks failed.
static void show_failed_runs(Cli *cli, const Json *pipeline) {
    Arena *arena = cli->arena;
    KubeRequest request = {
        .kind = KIND_WORKFLOW,
        .label_selector = text_format(
            arena, LABEL_PIPELINE "=%s," LABEL_BACKFILL "=%s," LABEL_PHASE "!=Succeeded",
            name_of(pipeline), text_or(string_at(pipeline, "status.backfill.id"), ""))};
    const Json *runs = NULL;
    if (!session_list(cli, arena, request, 0, &runs))
        return;
    Canvas canvas = {.arena = arena, .terminal = cli->terminal};
    Drawing drawing = {&canvas, cli->io->wall_time(cli->io), cli->scope_flags};
    RunSummaries summaries = run_summaries(arena, runs, drawing.now);
    draw_failed_runs(&drawing, &summaries);
    canvas_print(&canvas);
}

static bool follow(Cli *cli, const Json *pipeline) {
    const Json *request = json_path(pipeline, "spec.backfill");
    Follower follower;
    follower_start(&follower, cli, pipeline);
    const char *shown = NULL;
    bool has_succeeded = false;
    while (follower_check(&follower) && !output_is_broken()) {
        pipeline = follower.object;
        if (!json_equal(json_path(pipeline, "spec.backfill"), request)) {
            cli_fail(cli, "the backfill was stopped or replaced");
            break;
        }
        const char *phase = is_observed(pipeline) ? backfill_view(pipeline).phase : NULL;
        if (phase)
            shown = show_progress(cli, pipeline, shown);
        if (phase && !is_under_way(pipeline)) {
            if (cli_flag(cli, FLAG_OUTPUT))
                cli_print(cli, pipeline, NULL);
            else if (backfill_view(pipeline).failed)
                show_failed_runs(cli, pipeline);
            has_succeeded = text_equal(phase, "Succeeded");
            break;
        }
        session_sleep(cli, PROGRESS_PERIOD_MS);
    }
    follower_stop(&follower);
    return has_succeeded;
}

static bool start(Cli *cli, const Json **pipeline) {
    const Json *earlier = json_path(*pipeline, "spec.backfill");
    Json *request = json_new_object(cli->arena);
    json_put_string(request, "from", cli_flag(cli, FLAG_FROM_DATE));
    json_put_string(request, "to", cli_flag(cli, FLAG_TO_DATE));
    if (cli_switch(cli, FLAG_ALL_TICKS))
        json_set_bool(request, "all", true);
    if (!check_request(cli, *pipeline, request))
        return false;
    if (is_suspended(*pipeline))
        cli_note("The Pipeline is suspended, so the backfill waits for kubectl pawl resume "
                 "pipeline/%s%s",
                 name_of(*pipeline), cli->scope_flags);
    // One that the operator has yet to see would be lost, just as one that is under way.
    if (!earlier || (is_observed(*pipeline) && !is_under_way(*pipeline))) {
        json_put(request, "serial", json_path(*pipeline, "metadata.generation"));
        return set_request(cli, pipeline, request, "backfilling");
    }
    json_put(request, "serial", json_get(earlier, "serial"));
    if (!json_equal(request, earlier))
        return cli_fail(cli,
                        "a backfill from %s to %s is under way; wait for it, or end it with "
                        "kubectl pawl backfill %s --stop%s",
                        text_or(json_get_string(earlier, "from"), ""),
                        text_or(json_get_string(earlier, "to"), ""), name_of(*pipeline),
                        cli->scope_flags);
    if (!cli_switch(cli, FLAG_WATCH) || !cli_flag(cli, FLAG_OUTPUT))
        cli_print(cli, *pipeline, "already backfilling");
    return true;
}

bool command_backfill(Cli *cli) {
    bool has_from = cli_flag(cli, FLAG_FROM_DATE), has_to = cli_flag(cli, FLAG_TO_DATE);
    bool stops = cli_switch(cli, FLAG_STOP);
    if (stops &&
        (has_from || has_to || cli_switch(cli, FLAG_ALL_TICKS) || cli_switch(cli, FLAG_WATCH)))
        return cli_fail(cli, "--stop takes none of --from, --to, --all and --watch");
    if (!stops && !(has_from && has_to))
        return cli_fail(cli, "give --from DATE and --to DATE, or --stop");
    const Json *pipeline = NULL;
    if (!session_find(cli, KIND_PIPELINE, cli_word(cli, 0), &pipeline))
        return false;
    if (stops && !json_path(pipeline, "spec.backfill"))
        return cli_fail(cli, "%s has no backfill to stop", name_of(pipeline));
    if (stops)
        return set_request(cli, &pipeline, NULL, "backfill stopped");
    return start(cli, &pipeline) && (!cli_switch(cli, FLAG_WATCH) || follow(cli, pipeline));
}
