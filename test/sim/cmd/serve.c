// The model API server on standard input and output, for the conformance tests. Each line in is
// {method, target, contentType, accept, body}, and each line out {status, body}. Half a second
// passes after each request, and a watch is answered whole when it ends.
#include "model/server.h"

#include <stdio.h>
#include <stdlib.h>

static bool has_ended(void *context) {
    return ((const Watch *)context)->has_ended;
}

static void serve(Sim *sim, Arena *arena, const Json *request) {
    Call call = {json_get_string(request, "method"), json_get_string(request, "target"),
                 json_get_string(request, "contentType"), json_get_string(request, "accept"),
                 json_span(json_get(request, "body"))};
    Watch *watch = NULL;
    Answer answer = server_handle(sim, arena, &call, &watch);
    if (watch) {
        sim_run_until(sim, has_ended, watch, HOUR_MS);
        answer.body = span_of(builder_text(&watch->pending));
    }
    Json *reply = json_new_object(arena);
    json_set_int(reply, "status", answer.status);
    json_set(reply, "body", json_new_span(arena, answer.body));
    puts(json_encode(arena, reply));
    (void)fflush(stdout);
    watch_free(watch);
    sim_run_for(sim, 500);
}

int main(void) {
    Sim *sim = sim_new_unchecked(1);
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        Arena *arena = arena_new(ARENA_UNLIMITED);
        serve(sim, arena, json_parse_or_null(arena, span_of(line)));
        arena_free(arena);
    }
    free(line);
    sim_free(sim);
    return 0;
}
