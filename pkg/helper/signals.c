// How the kubelet and the operator speak to a running helper.
#include "helper/visit.h"

#include <signal.h>
#include <stdio.h>

static atomic_bool is_told_to_stop;

static void note_stop(int number) {
    (void)number;
    is_told_to_stop = true;
}

void signals_catch(void) {
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_stop, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

bool signal_is_given(const char *name, int64_t *number) {
    char text[64];
    (void)snprintf(text, sizeof text, SIGNALS_DIRECTORY "/%s", name);
    FILE *file = fopen(text, "re");
    bool is_given = file && fgets(text, sizeof text, file);
    if (file)
        (void)fclose(file);
    return is_given && (!number || span_to_int(span_of(text), number));
}

// A warm pod asks for each attempt, which is more often than the file is worth reading.
bool is_dismissed(void) {
    static int64_t next_look_ms;
    static bool is_given;
    if (!is_given && monotonic_ms() >= next_look_ms) {
        next_look_ms = monotonic_ms() + SIGNAL_POLL_MS / 2;
        is_given = signal_is_given(SIGNAL_DISMISSED, NULL);
    }
    return is_given;
}

int64_t stopping_for_ms(void) {
    static int64_t since_ms = -1;
    if (since_ms < 0 && (is_told_to_stop || is_dismissed()))
        since_ms = monotonic_ms();
    return since_ms < 0 ? -1 : monotonic_ms() - since_ms;
}
