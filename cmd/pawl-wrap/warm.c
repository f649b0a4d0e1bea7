#include "warm.h"

#include "command.h"
#include "leftovers.h"
#include "processes.h"
#include "wrapper/files.h"
#include "wrapper/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

// It is open while an attempt is being stopped, which a script's trap looks for; see supervisor.h.
enum { STOPPING_DESCRIPTOR = 100, DECIMAL = 10 };

typedef struct {
    int signals, helper;
    char directory[PATH_MAX]; // that attempts start in
    Copier copier;
    Leftovers leftovers;
    int oom_counter; // a file of the container's cgroup, or -1
    long oom_kills;
    int termination_file; // or -1
    bool is_spent;
    int exit_code;
} Wrapper;

// The attempt that runs.
typedef struct {
    pid_t child;
    bool stops_all_processes;
    bool has_exited, is_overdue;
    WrapperMessage *reply;
} Run;

// Where cgroup v2 kills a container as a whole, as it mostly does, the kubelet tells instead.
static int open_oom_counter(void) {
    int file = open("/sys/fs/cgroup/memory.events.local", O_RDONLY | O_CLOEXEC);
    return file >= 0 ? file
                     : open("/sys/fs/cgroup/memory/memory.oom_control", O_RDONLY | O_CLOEXEC);
}

static long count_oom_kills(int counter) {
    char text[256] = "";
    const char *line =
        pread(counter, text, sizeof text - 1, 0) > 0 ? strstr(text, "\noom_kill ") : NULL;
    return line ? strtol(line + strlen("\noom_kill "), NULL, DECIMAL) : 0;
}

static void stop(const Wrapper *wrapper, const Run *run) {
    if (run->reply->was_stopped)
        return;
    run->reply->was_stopped = true;
    dup3(wrapper->signals, STOPPING_DESCRIPTOR, O_CLOEXEC);
    if (run->stops_all_processes)
        processes_signal(run->child, SIGTERM);
    else
        kill(run->child, SIGTERM);
}

// False once the attempt is over. A script that is being stopped lasts until all its programs end.
static bool take_signal(Wrapper *wrapper, Run *run) {
    int number = signals_take(wrapper->signals);
    if (number == SIGCHLD) {
        bool has_children = command_reap(run->child, &run->has_exited, &run->reply->exit_code);
        return !run->has_exited ||
               (has_children && run->reply->was_stopped && run->stops_all_processes);
    }
    if (number == SIGTERM)
        stop(wrapper, run);
    else if (!run->has_exited)
        kill(run->child, number);
    if (signal_stops(number)) {
        run->reply->was_stopped = run->reply->was_interrupted = wrapper->is_spent = true;
        wrapper->exit_code = EXIT_BY_SIGNAL + number;
    }
    return true;
}

// False once the attempt is over.
static bool take_request(const Wrapper *wrapper, Run *run) {
    WrapperMessage request;
    if (!wrapper_receive(wrapper->helper, &request))
        return false;
    run->is_overdue |= request.is_overdue;
    if (request.verb == WRAPPER_STOP)
        stop(wrapper, run);
    else
        run->reply->was_stopped = true;
    return request.verb == WRAPPER_STOP;
}

static void attend(Wrapper *wrapper, Run *run) {
    for (bool goes_on = true; goes_on;) {
        struct pollfd others[] = {{wrapper->signals, POLLIN}, {wrapper->helper, POLLIN}};
        copier_await(&wrapper->copier, others);
        if (others[0].revents)
            goes_on = take_signal(wrapper, run);
        else if (others[1].revents)
            goes_on = take_request(wrapper, run);
    }
}

// As for a container, it stands for the end of a failure's log. The next attempt finds it empty.
static bool take_termination_message(Wrapper *wrapper, char *text) {
    int file = wrapper->termination_file;
    off_t size = lseek(file, 0, SEEK_END);
    if (size <= 0)
        return false;
    ssize_t length = pread(file, text, COPIER_TAIL_BYTES,
                           size > COPIER_TAIL_BYTES ? size - COPIER_TAIL_BYTES : 0);
    text[length > 0 ? length : 0] = '\0';
    wrapper->is_spent |= ftruncate(file, 0) != 0;
    return *text;
}

static void conclude(Wrapper *wrapper, const Run *run, const Launch *launch) {
    WrapperMessage *reply = run->reply;
    bool are_all_gone = processes_end(run->child);
    if (reply->was_stopped)
        close(STOPPING_DESCRIPTOR);
    copier_drain(&wrapper->copier);
    reply->stdout_error = wrapper->copier.stdout_error;
    reply->was_oom_killed = count_oom_kills(wrapper->oom_counter) > wrapper->oom_kills;
    // After an OOM kill the container may be about to end, or be reported so when it does.
    wrapper->is_spent |= !are_all_gone || reply->was_oom_killed;
    bool has_message = take_termination_message(wrapper, reply->text);
    if (!reply->exit_code && !reply->was_stopped && !reply->was_oom_killed) {
        *reply->text = '\0';
        return;
    }
    if (!has_message)
        copier_give_tail(&wrapper->copier, reply->text);
    if (run->is_overdue)
        dprintf(STDOUT_FILENO, "%stimed out\n", launch->failure_mark);
    else if (!reply->was_stopped)
        dprintf(STDOUT_FILENO, "%s%sexit %d\n", launch->failure_mark,
                reply->was_oom_killed ? "out of memory, " : "", reply->exit_code);
}

static void run_launch(Wrapper *wrapper, const WrapperMessage *request, const Launch *launch,
                       WrapperMessage *reply) {
    copier_begin(&wrapper->copier, request, launch->output_mark);
    (void)!chdir(wrapper->directory); // an earlier attempt may have made it anew
    Run run = {command_start(launch->command, launch->environment, &wrapper->copier, reply),
               request->stops_all_processes, .reply = reply};
    if (run.child < 0)
        return;
    reply->exit_code = EXIT_BY_SIGNAL + SIGKILL; // unless it ends by itself
    attend(wrapper, &run);
    conclude(wrapper, &run, launch);
}

static void run_attempt(Wrapper *wrapper, const WrapperMessage *request, WrapperMessage *reply) {
    size_t length = request->launch_bytes;
    char *entries = malloc(length);
    Launch launch = {0};
    if (entries && pread(request->descriptors[RUN_LAUNCH], entries, length, 0) == (ssize_t)length &&
        launch_read(entries, length, environ, &launch) &&
        leftovers_expect(&wrapper->leftovers, launch.transient_paths))
        run_launch(wrapper, request, &launch, reply);
    else
        command_fail_to_start("the command", reply);
    reply->may_have_leftovers = leftovers_may_exist(&wrapper->leftovers);
    launch_free(&launch);
    free(entries);
}

static void answer(Wrapper *wrapper, WrapperMessage *request) {
    WrapperMessage reply = wrapper_message(request->verb);
    if (request->verb == WRAPPER_RUN && wrapper->is_spent)
        reply.is_declined = true;
    else if (request->verb == WRAPPER_RUN)
        run_attempt(wrapper, request, &reply);
    else if (request->verb == WRAPPER_CLEAR)
        wrapper->is_spent |= !leftovers_clear(&wrapper->leftovers);
    else
        reply = wrapper_work_on_files(request, AS_WRAPPER);
    reply.is_spent = wrapper->is_spent;
    wrapper_send(wrapper->helper, &reply);
    wrapper_close_descriptors(request);
    wrapper_close_descriptors(&reply);
}

static bool prepare(Wrapper *wrapper, char **mounted_inputs) {
    char stopping[64];
    (void)snprintf(stopping, sizeof stopping, "/proc/%d/fd/%d", getpid(), STOPPING_DESCRIPTOR);
    wrapper->termination_file = open("/dev/termination-log", O_RDWR | O_CLOEXEC);
    wrapper->oom_counter = open_oom_counter();
    wrapper->oom_kills = count_oom_kills(wrapper->oom_counter);
    return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && setenv("PAWL_STOPPING", stopping, 1) == 0 &&
           getcwd(wrapper->directory, sizeof wrapper->directory) &&
           copier_open(&wrapper->copier, COPIER_STREAMS) &&
           leftovers_open(&wrapper->leftovers, mounted_inputs);
}

int warm_serve(int signals, int helper, char **mounted_inputs) {
    Wrapper wrapper = {signals, helper};
    if (!prepare(&wrapper, mounted_inputs)) {
        perror("pawl: cannot prepare for attempts");
        return EXIT_NOT_RUN;
    }
    // The helper may still want outputs after a signal to stop, so only it ends this loop.
    for (WrapperMessage request;;) {
        struct pollfd polled[] = {{signals, POLLIN}, {helper, POLLIN}};
        poll(polled, 2, -1);
        if (polled[0].revents)
            wrapper.is_spent |= signal_stops(signals_take(signals));
        else if (!wrapper_receive(helper, &request))
            return EXIT_NOT_RUN;
        else if (request.verb == WRAPPER_QUIT)
            return wrapper.exit_code;
        else if (request.verb != WRAPPER_STOP && request.verb != WRAPPER_KILL) // they came too late
            answer(&wrapper, &request);
    }
}
