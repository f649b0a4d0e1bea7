#include "cli/follower.h"

static void changed(Follower *follower) {
    follower->changes++;
    session_wake(follower->cli);
}

static void on_list_begin(void *context) {
    Follower *follower = context;
    follower->is_listed = false;
}

static void on_object(void *context, WatchEvent event, Span text) {
    Follower *follower = context;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    const Json *object = json_parse_or_null(arena, text);
    if (!text_equal(string_at(object, "metadata.uid"), follower->uid)) {
        arena_free(arena);
        return;
    }
    arena_free(follower->arena);
    follower->arena = arena;
    follower->object = object;
    follower->is_listed = true;
    follower->is_gone = event == WATCH_DELETED;
    changed(follower);
}

static void on_list_done(void *context) {
    Follower *follower = context;
    if (follower->is_listed)
        return;
    follower->is_gone = true;
    changed(follower);
}

static void on_error(void *context, const KubeResponse *response) {
    Follower *follower = context;
    follower->is_offline = true;
    follower->has_failed = session_is_hopeless(follower->cli, response);
    changed(follower);
}

static void on_recovered(void *context) {
    Follower *follower = context;
    follower->is_offline = false;
    changed(follower);
}

void follower_start(Follower *follower, Cli *cli, const Json *object) {
    *follower = (Follower){.cli = cli,
                           .name = name_of(object),
                           .uid = string_at(object, "metadata.uid"),
                           .arena = arena_new(ARENA_UNLIMITED),
                           .object = object};
    WatchOptions options = {.kind = kind_of(object),
                            .namespace = cli->namespace,
                            .field_selector =
                                text_format(cli->arena, "metadata.name=%s", follower->name),
                            .context = follower,
                            .on_list_begin = on_list_begin,
                            .on_object = on_object,
                            .on_list_done = on_list_done,
                            .on_error = on_error,
                            .on_recovered = on_recovered};
    follower->watch = kube_watch_new(cli->client, &options);
}

void follower_stop(Follower *follower) {
    kube_watch_free(follower->watch);
    arena_free(follower->arena);
}

bool follower_check(const Follower *follower) {
    if (follower->is_gone)
        return cli_fail(follower->cli, "%s was deleted", follower->name);
    return !follower->has_failed;
}
