// The first process of `main` in a pod with the helper: `wrap SOCKET COMMAND...`. It does what the
// helper asks, and exits as the command did. It is static, and pawl-helper carries it inside.
// In a warm pod it is `wrap --warm SOCKET MOUNTED_INPUT...`.
#include "base/clock.h"
#include "command.h"
#include "warm.h"
#include "wrapper/files.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { CONNECT_PAUSE_MS = 10, WARM_CONNECT_PATIENCE_MS = 30 * 1000 };

// Whether `descriptor` can be read. Until the command has run, a signal to stop ends the process.
static bool await(int signals, int descriptor, int timeout_ms, bool has_run) {
    struct pollfd polled[] = {{signals, POLLIN}, {descriptor, POLLIN}};
    if (poll(polled, 2, timeout_ms) > 0 && polled[0].revents) {
        int number = signals_take(signals);
        if (signal_stops(number) && !has_run)
            _exit(EXIT_BY_SIGNAL + number);
    }
    return polled[1].revents != 0;
}

// If the helper never comes, the operator sees that and ends the pod. That of a warm pod may also
// have been dismissed before this started.
static int connect_to_helper(int signals, const char *path, int64_t deadline_ms) {
    struct sockaddr_un address = {AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int helper = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    while (connect(helper, (struct sockaddr *)&address, sizeof address) != 0) {
        if ((errno != ENOENT && errno != ECONNREFUSED) || monotonic_ms() > deadline_ms) {
            perror("pawl: cannot reach the helper");
            _exit(EXIT_NOT_RUN);
        }
        await(signals, -1, CONNECT_PAUSE_MS, false);
    }
    return helper;
}

int main(int count, char **arguments) {
    if (count < 3)
        return EXIT_NOT_RUN;
    int64_t started_ms = monotonic_ms();
    int signals = signals_open();
    if (!strcmp(arguments[1], "--warm")) {
        int64_t deadline_ms = started_ms + WARM_CONNECT_PATIENCE_MS;
        return warm_serve(signals, connect_to_helper(signals, arguments[2], deadline_ms),
                          arguments + 3);
    }
    int helper = connect_to_helper(signals, arguments[1], INT64_MAX);
    int exit_code = EXIT_NOT_RUN;
    bool has_run = false;
    for (WrapperMessage request;;) {
        if (!await(signals, helper, -1, has_run))
            continue;
        if (!wrapper_receive(helper, &request) || request.verb == WRAPPER_QUIT)
            return exit_code;
        WrapperMessage reply;
        if (request.verb == WRAPPER_RUN) {
            reply = wrapper_message(WRAPPER_RUN);
            reply.waited_ms = monotonic_ms() - started_ms;
            wrapper_send(helper, &reply);
            command_run(arguments + 2, signals, &request, &reply);
            exit_code = reply.exit_code;
            has_run = true;
        } else {
            reply = wrapper_work_on_files(&request, AS_WRAPPER);
        }
        wrapper_send(helper, &reply);
        wrapper_close_descriptors(&request);
        wrapper_close_descriptors(&reply);
    }
}
