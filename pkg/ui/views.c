#include "ui/views.h"

const Json *views_answer(Reading *reading) {
    static const struct {
        const char *name;
        const Json *(*read)(Reading *reading);
    } VIEWS[] = {
        {"namespaces", read_namespaces},
        {"runs", read_runs},
        {"run", read_run},
        {"step", read_step},
        {"itemMap", read_item_map},
        {"itemTable", read_item_table},
        {"pipelines", read_pipelines},
        {"pipeline", read_pipeline},
        {"environments", read_environments},
        {"environment", read_environment},
        {"queues", read_queues},
        {"queue", read_queue},
    };
    const char *name = json_get_string(reading->query.object, "view");
    size_t i = 0;
    while (i < COUNT_OF(VIEWS) && !text_equal(VIEWS[i].name, name))
        i++;
    if (i == COUNT_OF(VIEWS))
        return reading_fail(reading, "invalid", "view must be one that the page shows");
    const Json *view = VIEWS[i].read(reading);
    return reading->query.error.kind
               ? reading_fail(reading, "invalid", reading->query.error.message)
               : view;
}
