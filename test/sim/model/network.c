// The way of a request from an operator to a server and back, and all that can go wrong on it.
#include "model/operator.h"

#include "base/hash.h"
#include "model/registry.h"
#include "model/server.h"

#include <inttypes.h>
#include <string.h>
#include <utlist.h>

enum { SLOW_MS = 4000, LATE_MS = 40000, STALL_MS = 15000, RETRY_AFTER_MS = 1000 };

// It outlives its sender's interest for as long as the request is on its way.
struct IoCall {
    Operator *process;
    Sim *sim;
    Arena *arena;
    HttpRequest request;
    Call call;
    bool is_api;
    bool is_abandoned; // its sender gets no more callbacks
    bool is_busy;      // one of its alarms is running, and will free it
    bool has_response;
    HttpResponse response;
    Watch *watch;
    HeldCall *held;
    Alarm landing, delivery, timeout;
    IoCall *prev, *next;
};

static int64_t latency_ms(Sim *sim) {
    bool is_slow = sim_reach_by_chance(sim, sim->faults.slow, FAULT_SLOW);
    return sim_between(sim, 1, is_slow ? SLOW_MS : sim->cluster.latency_ms);
}

static bool is_write(const IoCall *call) {
    return !text_equal(call->call.method, "GET");
}

static void abandon(IoCall *call) {
    call->is_abandoned = true;
    if (call->held)
        network_release(call->held, NULL);
    alarm_stop(call->sim, &call->delivery);
    alarm_stop(call->sim, &call->timeout);
    watch_free(call->watch);
    call->watch = NULL;
    if (call->is_busy || alarm_is_set(&call->landing))
        return;
    DL_DELETE(call->process->calls, call);
    arena_free(call->arena);
}

static void respond(IoCall *call, HttpResponse response, int64_t delay_ms) {
    if (call->is_abandoned || call->has_response)
        return;
    response.is_cut = call->request.max_body_bytes && !call->request.on_data &&
                      response.body.length > call->request.max_body_bytes;
    if (response.is_cut)
        response.body.length = call->request.max_body_bytes;
    response.body.data = response.body.length ? text_from_span(call->arena, response.body) : "";
    call->response = response;
    call->has_response = true;
    watch_free(call->watch);
    call->watch = NULL;
    alarm_set(call->sim, &call->delivery, delay_ms);
}

static void fail(IoCall *call, const char *why) {
    if (!call->is_abandoned)
        sim_trace(call->sim, "fault: %s %s: %s", call->call.method, call->call.target, why);
    respond(call, (HttpResponse){.failure = why}, 1);
}

static bool is_unreachable(const IoCall *call) {
    int64_t now_ms = call->sim->now_ms;
    return now_ms < call->process->cut_off_until_ms ||
           (call->is_api && now_ms < call->sim->down_until_ms);
}

static void on_pending(void *context) {
    IoCall *call = context;
    Sim *sim = call->sim;
    if (alarm_is_set(&call->delivery))
        return;
    bool stalls = sim_reach_by_chance(sim, sim->faults.watch_stall, FAULT_WATCH_STALL);
    alarm_set(sim, &call->delivery,
              sim_between(sim, 1, stalls ? STALL_MS : sim->cluster.latency_ms));
}

// Hands over what a watch has gathered, in two pieces that may part anywhere.
static void deliver_events(IoCall *call) {
    Sim *sim = call->sim;
    if (is_unreachable(call)) {
        fail(call, "connection reset by peer");
        return;
    }
    if (sim_reach_by_chance(sim, sim->faults.watch_expiry, FAULT_WATCH_EXPIRY)) {
        call->watch->pending.length = 0;
        call->watch->has_ended = false;
        watch_expire(call->watch);
    }
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Builder *pending = &call->watch->pending;
    size_t most = sim->cluster.watch_bytes_per_ms;
    size_t length = most ? MIN(pending->length, most) : pending->length;
    const char *text = arena_copy(scratch, pending->data, length);
    pending->length -= length;
    if (pending->length) {
        memmove(pending->data, pending->data + length, pending->length + 1);
        alarm_set(sim, &call->delivery, 1);
    }
    bool has_ended = call->watch->has_ended && !pending->length;
    bool is_cut = sim_reach_by_chance(sim, sim->faults.watch_cut, FAULT_WATCH_CUT);
    size_t first = (size_t)sim_between(sim, 0, (int64_t)length);
    if (first)
        call->request.on_data(call->request.context, (Span){text, first});
    if (first < length && !is_cut && !call->is_abandoned && !call->has_response)
        call->request.on_data(call->request.context, (Span){text + first, length - first});
    arena_free(scratch);
    if (is_cut)
        fail(call, "transfer closed with outstanding data");
    else if (has_ended)
        respond(call, (HttpResponse){.status = 200}, 0);
}

static void deliver_response(IoCall *call) {
    HttpResponse response = call->response;
    if (call->request.on_data && response.status / 100 == 2 && response.body.length) {
        call->request.on_data(call->request.context, response.body);
        response.body = span_of("");
    }
    if (call->is_abandoned)
        return;
    call->is_abandoned = true;
    call->request.on_done(call->request.context, &response);
}

static void deliver(void *context) {
    IoCall *call = context;
    if (operator_defers(call->process, &call->delivery) ||
        (call->request.lane != HTTP_LANE_LEASE &&
         operator_postpones(call->process, &call->delivery)))
        return;
    call->is_busy = true;
    if (call->has_response)
        deliver_response(call);
    else
        deliver_events(call);
    call->is_busy = false;
    if (call->is_abandoned)
        abandon(call);
}

static void time_out(void *context) {
    IoCall *call = context;
    call->has_response = false;
    fail(call, "timeout was reached");
}

static Answer random_refusal(IoCall *call, Arena *arena) {
    switch (sim_between(call->sim, is_write(call) ? 0 : 1, 3)) {
    case 0:
        sim_reach(call->sim, FAULT_409);
        return registry_refuse(arena, 409, "Conflict", "the object has been modified");
    case 1:
        sim_reach(call->sim, FAULT_429);
        return (Answer){429, span_of("Too many requests, please try again later.\n")};
    case 2:
        sim_reach(call->sim, FAULT_500);
        return registry_refuse(arena, 500, "InternalError", "etcdserver: leader changed");
    default:
        sim_reach(call->sim, FAULT_503);
        return (Answer){503, span_of("upstream connect error")};
    }
}

static void answer_with(IoCall *call, Answer answer) {
    respond(call,
            (HttpResponse){answer.status, .body = answer.body,
                           .retry_after_ms = answer.status == 429 ? RETRY_AFTER_MS : 0},
            answer.delay_ms + latency_ms(call->sim));
}

void network_release(HeldCall *held, const Answer *answer) {
    IoCall *call = held->call;
    if (!call)
        return;
    held->call = NULL;
    call->held = NULL;
    if (!answer)
        return;
    if (is_unreachable(call) ||
        sim_reach_by_chance(call->sim, call->sim->faults.lost_reply, FAULT_LOST_REPLY))
        fail(call, "empty reply from server");
    else
        answer_with(call, *answer);
}

static void serve_elsewhere(IoCall *call) {
    Answer answer;
    FOR_EACH_MODEL(call->sim, on_http)
    if (model->on_http(model->context, call->arena, &call->call, &answer)) {
        answer_with(call, answer);
        return;
    }
    fail(call, "could not resolve host");
}

static bool is_awaited(const IoCall *call) {
    return !call->is_abandoned && !call->has_response &&
           call->sim->now_ms >= call->process->frozen_until_ms;
}

// The operator has been told that there is no such object, so a create of it that nobody waits for
// and that has yet to land is one that no design could have known of.
static void overtake_creates(const Operator *process, const char *name) {
    for (IoCall *call = process->calls; call; call = call->next)
        if (alarm_is_set(&call->landing) && !is_awaited(call) &&
            text_equal(call->call.method, "POST") && strstr(call->call.body.data, name))
            call->call.is_late = true;
}

static void on_change(void *context, const Change *change) {
    if (change->is_removed)
        overtake_creates(context, change->after->name);
}

static void serve(IoCall *call) {
    Sim *sim = call->sim;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Watch *watch = NULL;
    // A 409 through the proxy would be the pod's own answer, not a passing fault.
    bool is_refused = sim_chance(sim, sim->faults.refusal) && !strstr(call->call.target, "/proxy");
    Answer answer = is_refused ? random_refusal(call, scratch)
                               : server_handle(sim, scratch, &call->call, &watch);
    if (!is_refused) {
        FOR_EACH_MODEL(sim, on_answer)
        model->on_answer(model->context, &call->call, &answer);
    }
    for (size_t i = 0; answer.status == 404 && i < sim->operators.count; i++)
        overtake_creates(sim->operators.items[i], strrchr(call->call.target, '/') + 1);
    if (call->request.lane != HTTP_LANE_LEASE && !watch)
        sim_trace(sim, "%s: %s %s -> %d%s%s", call->process->name, call->call.method,
                  call->call.target, answer.status, is_refused ? " (fault)" : "",
                  call->call.is_late ? " (late)" : "");
    if (watch && !call->is_abandoned && !call->has_response) {
        call->watch = watch;
        watch->on_pending = on_pending;
        watch->context = call;
        if (watch->pending.length)
            on_pending(call);
    } else if (watch) {
        watch_free(watch);
    } else if (answer.held) {
        call->held = answer.held;
        answer.held->call = call;
    } else if (!sim_reach_by_chance(sim, sim->faults.lost_reply, FAULT_LOST_REPLY)) {
        answer_with(call, answer);
    } else if (sim_chance(sim, 500)) {
        fail(call, "empty reply from server");
    } else {
        sim_reach(sim, FAULT_504);
        answer_with(call, registry_refuse(scratch, 504, "Timeout", "request did not complete"));
    }
    arena_free(scratch);
}

static void reach_api_server(IoCall *call) {
    Sim *sim = call->sim;
    Operator *process = call->process;
    bool is_counted = is_write(call) && call->request.lane != HTTP_LANE_LEASE &&
                      !strstr(call->call.target, "/events");
    process->writes += is_counted;
    bool is_planned = is_counted && process->writes == process->crash_at_write;
    bool crashes =
        is_planned || (is_counted && !call->is_abandoned && sim_chance(sim, sim->faults.crash));
    bool lands = !crashes || (is_planned ? process->crashes_after_write : sim_chance(sim, 500));
    if (lands)
        serve(call);
    if (sim_reach_if(sim, crashes, lands ? FAULT_CRASH_AFTER_WRITE : FAULT_CRASH_BEFORE_WRITE))
        operator_crash(process);
}

static void land(void *context) {
    IoCall *call = context;
    Sim *sim = call->sim;
    // What a frozen process had handed to its socket may still be there when it thaws.
    if (sim_chance(sim, 500) && operator_defers(call->process, &call->landing))
        return;
    call->is_busy = true;
    if (is_unreachable(call)) {
        if (sim_chance(sim, 800) || !call->request.timeout_ms) // else nothing comes back at all
            fail(call, "could not connect");
    } else if (sim_reach_by_chance(sim, sim->faults.lost_request, FAULT_LOST_REQUEST)) {
        fail(call, "connection reset by peer");
    } else if (call->is_api) {
        reach_api_server(call);
    } else {
        serve_elsewhere(call);
    }
    call->is_busy = false;
    if (call->is_abandoned)
        abandon(call);
}

static const char *header(Arena *arena, const HttpRequest *request, const char *prefix) {
    for (const char *const *line = request->headers; line && *line; line++)
        if (text_starts_with(*line, prefix))
            return text_copy(arena, *line + strlen(prefix));
    return NULL;
}

static void add_to_digest(Sim *sim, Arena *arena, const HttpRequest *request) {
    const char *line =
        text_format(arena, "%" PRIx64 " %" PRId64 " %s %s %" PRIx64, sim->request_digest,
                    sim->now_ms, request->method, request->url, hash_quick(request->body));
    sim->request_digest = hash_quick(span_of(line));
}

static IoCall *http(Io *io, const HttpRequest *request) {
    Operator *process = (Operator *)io;
    Sim *sim = process->sim;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    bool is_api = text_starts_with(request->url, SIM_SERVER "/");
    IoCall *call = ARENA_NEW(arena, IoCall);
    *call = (IoCall){
        .process = process,
        .sim = sim,
        .arena = arena,
        .request = *request,
        .call = {text_copy(arena, request->method),
                 text_copy(arena, request->url + (is_api ? strlen(SIM_SERVER) : 0)),
                 header(arena, request, "Content-Type: "),
                 header(arena, request, "Accept: "),
                 {request->body.length ? text_from_span(arena, request->body) : "",
                  request->body.length},
                 process},
        .is_api = is_api,
        .landing = {land, call},
        .delivery = {deliver, call},
        .timeout = {time_out, call},
    };
    DL_APPEND(process->calls, call);
    add_to_digest(sim, arena, request);
    FOR_EACH_MODEL(sim, on_send)
    model->on_send(model->context, &call->call);
    bool is_late = is_write(call) && sim_reach_by_chance(sim, sim->faults.late, FAULT_LATE_WRITE);
    alarm_set(sim, &call->landing, is_late ? sim_between(sim, 100, LATE_MS) : latency_ms(sim));
    if (is_late)
        fail(call, "connection reset by peer, with the request still under way");
    if (request->timeout_ms)
        alarm_set(sim, &call->timeout, request->timeout_ms);
    return call;
}

// A write that has been sent may still land.
static void cancel(Io *io, IoCall *call) {
    if (!call)
        return;
    if (!is_write(call) || sim_chance(((Operator *)io)->sim, 500))
        alarm_stop(call->sim, &call->landing);
    abandon(call);
}

static void reconnect(Io *io, HttpLane lane) {
    for (IoCall *call = ((Operator *)io)->calls; call; call = call->next)
        if (call->request.lane == lane)
            fail(call, "the connection was closed");
}

void network_stop_api_server(Sim *sim, int64_t duration_ms) {
    sim->down_until_ms = MAX(sim->down_until_ms, sim->now_ms + duration_ms);
    sim_reach(sim, duration_ms > 5 * MINUTE_MS ? FAULT_LONG_OUTAGE : FAULT_OUTAGE);
    sim_trace(sim, "fault: the API server is down for %s",
              duration_format(sim->arena, duration_ms));
    etcd_compact(sim);
    for (size_t i = 0; i < sim->operators.count; i++)
        for (IoCall *call = sim->operators.items[i]->calls; call; call = call->next)
            if (call->watch)
                fail(call, "connection reset by peer");
}

static IoCall *run(Io *io, const Program *program) {
    (void)io;
    panic("the simulator cannot run %s", program->arguments[0]);
}

void network_attach(Operator *process) {
    process->io.http = http;
    process->io.run = run;
    process->io.cancel = cancel;
    process->io.reconnect = reconnect;
    sim_add_model(process->sim, (Model){process, .on_change = on_change});
}

void network_detach(Operator *process) {
    IoCall *call = NULL;
    IoCall *next = NULL;
    DL_FOREACH_SAFE(process->calls, call, next) {
        alarm_stop(call->sim, &call->landing);
        call->is_busy = false;
        abandon(call);
    }
}
