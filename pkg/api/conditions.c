#include "api/conditions.h"

static const char *const STATUS_NAMES[] = {
    [CONDITION_FALSE] = "False", [CONDITION_TRUE] = "True", [CONDITION_UNKNOWN] = "Unknown"};

static const Json *find(const Json *status, const char *type) {
    return json_find(json_get(status, "conditions"), "type", type);
}

void conditions_write(Json *status, const Json *previous_status, WallTime now,
                      const Condition *conditions, size_t count) {
    CHECK(status != previous_status);
    json_remove(status, "conditions");
    Json *list = json_edit_list(status, "conditions");
    for (const Condition *condition = conditions; condition < conditions + count; condition++) {
        const Json *before = find(previous_status, condition->type);
        const char *state = STATUS_NAMES[condition->status];
        Json *entry = json_append_object(list);
        json_put_string(entry, "type", condition->type);
        json_put_string(entry, "status", state);
        json_put_string(entry, "reason", text_or(condition->reason, condition->type));
        json_put_string(entry, "message", condition->message);
        if (text_equal(json_get_string(before, "status"), state))
            json_put(entry, "lastTransitionTime", json_get(before, "lastTransitionTime"));
        else
            json_put_time(entry, "lastTransitionTime", now);
    }
}
