#include "crash_note.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { UID_MAX_BYTES = 128, SIGNAL_STACK_BYTES = 64 * 1024 };

static const int FATAL_SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

// A signal handler has no other way to reach them.
static int note_file = -1;
static const Runtime *volatile watched;
static struct sigaction former_actions[NSIG];
static char signal_stack[SIGNAL_STACK_BYTES]; // the usual one may be what overflowed

static void on_fatal_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    const char *uid = watched ? runtime_planning_uid(watched) : NULL;
    if (uid && pwrite(note_file, uid, strlen(uid), 0) < 0)
        watched = NULL;
    sigaction(number, &former_actions[number], NULL);
    // A fault comes again by itself on return, with its address intact for a core or a sanitizer.
    if (info->si_code <= 0)
        raise(number);
}

bool crash_note_open(Arena *arena, const char *directory, const char **uid, Error *error) {
    const char *path = text_format(arena, "%s/crashed-uid", directory);
    char *content = ARENA_ARRAY(arena, char, UID_MAX_BYTES + 1);
    note_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (note_file < 0 || read(note_file, content, UID_MAX_BYTES) < 0 || ftruncate(note_file, 0) < 0)
        return error_set(error, ERROR_INVALID, "--state-dir: cannot write %s: %s", path,
                         strerror(errno));
    *uid = *content ? content : NULL;

    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(FATAL_SIGNALS); i++)
        sigaction(FATAL_SIGNALS[i], &action, &former_actions[FATAL_SIGNALS[i]]);
    return true;
}

void crash_note_watch(const Runtime *runtime) {
    watched = runtime;
}
