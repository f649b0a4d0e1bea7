#pragma once

#include "cli/session.h"

// The newest version of one object, kept up to date whenever the event loop runs.
typedef struct {
    Cli *cli;
    KubeWatch *watch;
    const char *name, *uid;
    Arena *arena; // of `object`, and so only good until the loop runs again
    const Json *object;
    size_t changes;
    bool is_listed, is_gone, is_offline, has_failed;
} Follower;

void follower_start(Follower *follower, Cli *cli, const Json *object);
void follower_stop(Follower *follower);
// False, with cli->error, once the object is gone or cannot be watched.
MUST_USE bool follower_check(const Follower *follower);
