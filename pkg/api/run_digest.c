#include "api/run_digest.h"

#include "base/json_slice.h"

// status.tickets has an entry for each Queue and key: {queue, key, held, waiting}. The last two are
// ids with spaces between.
static void decode_ids(Arena *arena, const Json *entry, bool is_held, TicketList *tickets) {
    Ticket ticket = {text_copy(arena, text_or(json_get_string(entry, "queue"), "")),
                     text_copy(arena, text_or(json_get_string(entry, "key"), "")), NULL, is_held};
    Span id;
    for (Span ids = json_span(json_get(entry, is_held ? "held" : "waiting"));
         span_split(&ids, ' ', &id);) {
        ticket.id = text_from_span(arena, id);
        VECTOR_PUSH(arena, tickets, ticket);
    }
}

static void digest_tickets(Arena *arena, const Json *entries, Object *object, RunDigest *digest) {
    for (size_t i = 0; i < json_count(entries); i++) {
        const Json *entry = json_at(entries, i);
        decode_ids(arena, entry, true, &digest->tickets);
        decode_ids(arena, entry, false, &digest->tickets);
        object_link(arena, object, (Reference){KIND_QUEUE, json_get_string(entry, "queue")});
    }
}

void run_digest(Arena *arena, Arena *scratch, Object *object) {
    RunDigest *digest = ARENA_NEW(arena, RunDigest);
    for (JsonSlice each = json_slice_open(object->spec); json_slice_next(&each);) {
        if (span_is(each.key, "pipeline"))
            digest->pipeline = json_slice_string(arena, each.value);
        else if (span_is(each.key, "priority") && !span_to_int(each.value, &digest->priority))
            digest->priority = 0;
        else if (span_is(each.key, "suspend"))
            digest->is_suspended = span_is(each.value, "true");
        else if (span_is(each.key, "cancel"))
            digest->is_cancelled = span_is(each.value, "true");
    }
    for (JsonSlice each = json_slice_open(object->status); json_slice_next(&each);) {
        if (span_is(each.key, "phase"))
            digest->phase = run_phase_named(json_slice_string(scratch, each.value));
        else if (span_is(each.key, "reason"))
            digest->reason = json_slice_string(arena, each.value);
        else if (span_is(each.key, "message"))
            digest->message = json_slice_string(arena, each.value);
        else if (span_is(each.key, "startedAt"))
            digest->started_at = time_parse(json_slice_string(scratch, each.value));
        else if (span_is(each.key, "finishedAt"))
            digest->finished_at = time_parse(json_slice_string(scratch, each.value));
        else if (span_is(each.key, "priority") && !span_to_int(each.value, &digest->priority))
            digest->priority = 0;
        else if (span_is(each.key, "pipeline"))
            digest->pipeline = json_slice_string(arena, each.value);
        else if (span_is(each.key, "tickets"))
            digest_tickets(arena, json_parse_or_null(scratch, each.value), object, digest);
    }
    object_link(arena, object, (Reference){KIND_PIPELINE, digest->pipeline});
    object->digest = digest;
}

bool run_is_child(const Object *run) {
    return run->owner.kind == KIND_WORKFLOW || run->owner.kind == KIND_ENVIRONMENT;
}

typedef struct {
    const Ticket *first;
    Builder held, waiting;
} TicketGroup;

const Json *tickets_encode(Arena *arena, const TicketList *tickets) {
    VECTOR(TicketGroup *) groups = {0};
    Map by_line = {.arena = arena};
    for (size_t i = 0; i < tickets->count; i++) {
        const Ticket *ticket = &tickets->items[i];
        const char *line = text_format(arena, "%s %s", ticket->queue, ticket->key);
        TicketGroup *group = map_get(&by_line, line);
        if (!group) {
            group = ARENA_NEW(arena, TicketGroup);
            *group = (TicketGroup){ticket, {.arena = arena}, {.arena = arena}};
            map_put(&by_line, line, group);
            VECTOR_PUSH(arena, &groups, group);
        }
        Builder *ids = ticket->is_held ? &group->held : &group->waiting;
        builder_add(ids, ids->length ? " " : "");
        builder_add(ids, ticket->id);
    }
    Json *entries = groups.count ? json_new_list(arena) : NULL;
    for (size_t i = 0; i < groups.count; i++) {
        Json *entry = json_append_object(entries);
        json_put_string(entry, "queue", groups.items[i]->first->queue);
        json_put_string(entry, "key", groups.items[i]->first->key);
        json_put_string(entry, "held", builder_text(&groups.items[i]->held));
        json_put_string(entry, "waiting", builder_text(&groups.items[i]->waiting));
    }
    return entries;
}

Map tickets_granted(Arena *arena, const Object *queue, const char *run_uid) {
    Map granted = {.arena = arena};
    const char *quoted_uid = text_format(arena, "\"%s\"", run_uid);
    Span holders = json_slice_get(queue->status, "holders");
    for (JsonSlice each = json_slice_open(holders); json_slice_next(&each);) {
        if (!span_is(json_slice_get(each.value, "uid"), quoted_uid))
            continue;
        Span id;
        for (Span ids = span_of(json_slice_string(arena, json_slice_get(each.value, "tickets")));
             span_split(&ids, ' ', &id);)
            map_put(&granted, text_from_span(arena, id), queue);
    }
    return granted;
}
