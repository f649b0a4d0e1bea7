#include "runstate/tickets.h"

#include "base/json_slice.h"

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

TicketList tickets_decode(Arena *arena, const Json *entries) {
    TicketList tickets = {0};
    for (size_t i = 0; i < json_count(entries); i++) {
        decode_ids(arena, json_at(entries, i), true, &tickets);
        decode_ids(arena, json_at(entries, i), false, &tickets);
    }
    return tickets;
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
        for (Span ids = span_of(json_parse_string_at(arena, each.value, "tickets"));
             span_split(&ids, ' ', &id);)
            map_put(&granted, text_from_span(arena, id), queue);
    }
    return granted;
}
