// An operator process: the real runtime, on an Io made of virtual time and a faulty network.
#pragma once

#include "io/io.h"
#include "model/world.h"
#include "runtime/runtime.h"

struct Operator {
    Io io; // first, so that an Io is its Operator
    Sim *sim;
    const char *name, *identity; // the second tells its lives apart
    RuntimeOptions options;      // read at each start
    Logger logger;
    KubeConfig config;
    Runtime *runtime; // NULL while it is down
    int64_t lives;

    int64_t restart_ms;       // it comes back this long after a crash or an exit; -1: never
    int64_t crash_at_write;   // from 1, counted over all its lives; 0: never
    bool crashes_after_write; // else just before that write lands
    int64_t clock_offset_ms;  // of its wall clock
    int64_t frozen_until_ms, cut_off_until_ms, computing_until_ms;

    // What has reached the API server. Leases and Events are left out.
    int64_t writes;

    Alarm restart;
    struct IoCall *calls;
};

// Made with every controller and no election, and not yet started.
Operator *operator_new(Sim *sim);
void operator_free(Operator *process);

void operator_start(Operator *process);     // nothing if it runs
void operator_crash(Operator *process);     // kill -9; it restarts after `restart_ms`
void operator_kill(Operator *process);      // the same, and it stays down
void operator_terminate(Operator *process); // SIGTERM
void operator_freeze(Operator *process, int64_t duration_ms);
void operator_cut_off(Operator *process, int64_t duration_ms); // from every server

// Takes the API server down, for kubelets too. Its connections close and its history is lost.
void network_stop_api_server(Sim *sim, int64_t duration_ms);

// For operator.c and network.c.
bool operator_defers(Operator *process, Alarm *alarm);    // if it is frozen, sets it for the thaw
bool operator_postpones(Operator *process, Alarm *alarm); // likewise, if it is computing
void network_attach(Operator *process);
void network_detach(Operator *process); // what has not landed is dropped

// A call that a pod has yet to answer. It must be released before it is freed or held again.
struct HeldCall {
    IoCall *call; // NULL once nobody waits
};

void network_release(HeldCall *held, const Answer *answer); // NULL: none ever comes
