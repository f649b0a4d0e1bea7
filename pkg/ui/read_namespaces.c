// The namespaces that the user may choose from.
#include "ui/views.h"

const Json *read_namespaces(Reading *reading) {
    const Feed *feed = reading_use(reading, (FeedKey){KIND_NONE});
    if (!feed->is_listed && !feed->is_refused)
        return NULL;
    Json *view = json_new_object(reading->arena), *names = json_edit_list(view, "names");
    const Json *objects = feed->is_refused ? NULL : feed_sorted_objects(reading->arena, feed);
    for (size_t i = 0; i < json_count(objects); i++)
        json_append(names, json_path(json_at(objects, i), "metadata.name"));
    if (!objects)
        json_append(names, json_new_string(reading->arena, reading->options->namespace));
    return view;
}
