// The schedule of a CronWorkflow.
#include "argo/fields.h"
#include "argo/run.h"
#include "argo/variables.h"

static void add_trigger(const Site *site, const Json *cron, const char *schedule, Json *spec) {
    Arena *arena = site->arena;
    const char *zone = json_get_string(cron, "timezone");
    if (text_starts_with(schedule, "CRON_TZ=") || text_starts_with(schedule, "TZ=")) {
        const char *start = strchr(schedule, '=') + 1;
        zone = text_from_span(arena, (Span){start, strcspn(start, " ")});
        schedule = start + strlen(zone) + strspn(start + strlen(zone), " ");
    }
    Json *trigger = json_append_object(json_edit_list(spec, "triggers"));
    Json *tick = json_edit_object(trigger, "cron");
    char *plain = text_copy(arena, text_or(schedule, ""));
    for (char *any = plain; (any = strchr(any, '?'));)
        *any = '*';
    json_put_string(tick, "schedule", plain);
    json_put_string(tick, "timeZone", zone);
    if (json_get_int(cron, "startingDeadlineSeconds", 0) <= 0)
        json_set_int(tick, "catchUp", 0);
    if (json_has(site->manifest->added_params, SCHEDULED_TIME_PARAM))
        json_put_string(json_edit_object(trigger, "params"), SCHEDULED_TIME_PARAM, "trigger.time");
}

static void add_concurrency(const Site *site, const char *policy, Json *spec) {
    if (text_equal(policy, "Forbid") || text_equal(policy, "Replace")) {
        json_remove(spec, "concurrency");
        json_put_string(json_edit_object(spec, "concurrency"), "policy",
                        *policy == 'F' ? "Skip" : policy);
    } else if (!text_is_empty(policy) && !text_equal(policy, "Allow")) {
        site_refuse(site_at(site, "concurrencyPolicy"), "must be Allow, Forbid or Replace");
    }
}

void cron_write(const Site *outer, Json *spec) {
    const Site *site = site_moved(outer, "spec");
    const Json *cron = json_get(site->manifest->object, "spec");
    const Json *schedules = json_get(cron, "schedules");
    fields_check(site, cron, FIELDS_OF_CRON);
    if (json_span(json_get(cron, "schedule")).length)
        add_trigger(site, cron, json_get_string(cron, "schedule"), spec);
    for (size_t i = 0; i < json_count(schedules); i++)
        add_trigger(site, cron, json_string(json_at(schedules, i)), spec);
    if (!json_get(spec, "triggers"))
        site_refuse(site, "needs schedules; add one");
    if (json_count(json_get(spec, "triggers")) > 1)
        site_warn(site_at(site, "schedules"), "each fires by itself, so a minute that two of them "
                                              "share starts two runs; keep them apart");
    if (json_get_int(cron, "startingDeadlineSeconds", 0) > 0)
        site_warn(site_at(site, "startingDeadlineSeconds"),
                  "the newest missed tick now runs however late it is; set catchUp: 0 to drop it "
                  "after a minute");
    if (json_get(cron, "when"))
        site_refuse(site_at(site, "when"),
                    "a trigger's when sees only its tick; remove this, and write "
                    "the condition over trigger.time");
    if (json_get(cron, "stopStrategy"))
        site_refuse(site_at(site, "stopStrategy"),
                    "a Pipeline does not stop by itself; remove this, and "
                    "let a finally step patch its suspend");
    add_concurrency(site, json_get_string(cron, "concurrencyPolicy"), spec);
    put_at(site->arena, spec, "history.succeeded", json_get(cron, "successfulJobsHistoryLimit"));
    put_at(site->arena, spec, "history.failed", json_get(cron, "failedJobsHistoryLimit"));
    if (json_get_bool(cron, "suspend"))
        json_set_bool(spec, "suspend", true);
}
