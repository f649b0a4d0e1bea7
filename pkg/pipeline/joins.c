// status.joinKeys holds, for each key of a trigger with `upstream.all`, the newest outputs of each
// upstream. The key that was touched last is at the end.
#include "pipeline/round.h"

enum {
    MAX_JOIN_KEYS = 1000,
    MAX_JOINED_BYTES = 32 * 1024, // the outputs of one success
    ENTRY_BYTES = 100,            // what a key takes beside its texts
};

static size_t bytes_of(const Json *entry) {
    size_t bytes = ENTRY_BYTES + json_span(json_get(entry, "key")).length;
    for (JsonMember each = json_members(json_get(entry, "outputs")); json_next(&each);)
        bytes += strlen(each.key) + json_span(each.value).length;
    for (size_t i = 0; i < json_count(json_get(entry, "waitingFor")); i++)
        bytes += json_span(json_at(json_get(entry, "waitingFor"), i)).length;
    return bytes;
}

// Forgets the oldest of the keys that have fired, or of those that wait, until the rest fit.
static const Json *forget_oldest(PipelineRound *round, const Json *keys, bool of_waiting) {
    Arena *arena = round->arena;
    size_t count = json_count(keys), bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += bytes_of(json_at(keys, i));
    Json *kept = json_new_list(arena);
    for (size_t i = 0; i < json_count(keys); i++) {
        const Json *entry = json_at(keys, i);
        if (json_has(entry, "waitingFor") != of_waiting ||
            (count <= MAX_JOIN_KEYS && bytes <= MAX_CARRIED_BYTES)) {
            json_append(kept, entry);
            continue;
        }
        count--;
        bytes -= bytes_of(entry);
        if (!of_waiting)
            continue;
        const char *key = problem_quote(arena, json_get_string(entry, "key"));
        firing_drop(round, &(Firing){.cause = text_format(arena, "the key %s", key)}, "Overflow",
                    "the keys that wait would pass 1,000 or 320 KiB");
    }
    return kept;
}

// Takes a key out of the status. NULL if it is not there.
static const Json *take(PipelineRound *round, const Trigger *trigger, const char *key) {
    const Json *keys = json_get(round->status, "joinKeys");
    const Json *found = NULL;
    Json *others = json_new_list(round->arena);
    for (size_t i = 0; i < json_count(keys); i++) {
        const Json *entry = json_at(keys, i);
        if (text_equal(json_get_string(entry, "key"), key) &&
            text_equal(json_get_string(entry, "trigger"), trigger->id))
            found = json_keep(round->arena, entry);
        else
            json_append(others, entry);
    }
    json_put(round->status, "joinKeys", json_count(others) ? others : NULL);
    return found;
}

static void keep(PipelineRound *round, const Json *entry) {
    Json *all = json_new_list(round->arena);
    const Json *keys = json_get(round->status, "joinKeys");
    for (size_t i = 0; i < json_count(keys); i++)
        json_append(all, json_at(keys, i));
    json_append(all, entry);
    keys = forget_oldest(round, forget_oldest(round, all, false), true);
    json_put(round->status, "joinKeys", json_count(keys) ? keys : NULL);
}

static void fire(PipelineRound *round, const Trigger *trigger, Firing event, const Json *key,
                 const Json *texts) {
    Json *facts = json_new_object(round->arena);
    json_set(facts, "key", key);
    Json *outputs = json_edit_object(facts, "outputs");
    for (JsonMember each = json_members(texts); json_next(&each);)
        json_set(outputs, each.key, json_parse_or_null(round->arena, json_span(each.value)));
    firing_add(round, trigger, event, facts);
}

void join_add(PipelineRound *round, const Trigger *trigger, const char *upstream, Firing event,
              const Json *outputs) {
    Arena *arena = round->arena;
    const Json *value = NULL;
    const char *key = "";
    const char *if_null =
        text_format(arena, "add what it reads to spec.template.outputs of %s", upstream);
    Error error;
    if (trigger->key && !(evaluate_over(arena, trigger->key, "outputs", outputs,
                                        &round->expression_bytes, &value, &error) &&
                          key_text(arena, trigger->key, value, if_null, &key, &error))) {
        firing_drop(round, &event, "InputInvalid",
                    text_format(arena, "upstream.key: %s", error.message));
        return;
    }
    Json *texts = json_shallow_copy(arena, json_get(take(round, trigger, key), "outputs"));
    const char *text = json_encode(arena, outputs);
    // Its older outputs go even so, as they are no longer the newest.
    bool fits = strlen(text) <= MAX_JOINED_BYTES;
    json_put_string(texts, upstream, fits ? text : NULL);
    if (!fits)
        firing_drop(round, &event, "TooLarge",
                    "its outputs pass the 32 KiB that a join keeps; pass a path, not the data");

    Json *entry = json_new_object(arena);
    json_put_string(entry, "trigger", trigger->id);
    json_put_string(entry, "key", key);
    json_put_time(entry, "at", round->now);
    json_set(entry, "outputs", texts);
    for (size_t i = 0; i < trigger->upstreams.count; i++)
        if (!json_has(texts, trigger->upstreams.items[i]))
            json_append(json_edit_list(entry, "waitingFor"),
                        json_new_string(arena, trigger->upstreams.items[i]));
    bool is_met = !json_has(entry, "waitingFor");
    if (is_met)
        fire(round, trigger, event, value, texts);
    // With no key, nothing tells a repeat from the next batch, so each firing needs all anew.
    if (json_count(texts) && (trigger->key || !is_met))
        keep(round, entry);
}
