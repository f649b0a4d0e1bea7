// Runs a program and gathers its standard output. Its standard error is ours.
#include "base/buffer.h"
#include "io/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_OUTPUT_BYTES = 1 << 20 };

typedef struct {
    IoCall call;
    System *system;
    Arena *arena;
    pid_t pid; // 0 unless it is running
    int pipe;
    ev_io reader;
    ev_child reaper;
    ev_timer deadline;
    const char *failure; // what the deadline's timer reports
    Buffer output;
    void *context;
    void (*on_done)(void *context, const char *failure, Span output);
} Child;

static void child_free(IoCall *call) {
    Child *child = (Child *)call;
    struct ev_loop *loop = child->system->loop;
    // Once the watcher is pending the loop has reaped it, and the number may be another's.
    if (child->pid && !ev_is_pending(&child->reaper))
        kill(child->pid, SIGKILL);
    ev_io_stop(loop, &child->reader);
    ev_child_stop(loop, &child->reaper);
    ev_timer_stop(loop, &child->deadline);
    if (child->pipe >= 0)
        close(child->pipe);
    system_remove_call(child->system, call);
    buffer_clear(&child->output);
    arena_free(child->arena);
}

static void finish(Child *child, const char *failure) {
    child->on_done(child->context, failure, buffer_span(&child->output));
    child_free(&child->call);
}

// False if there was too much, which has ended the call.
static bool read_output(Child *child) {
    char chunk[4096];
    ssize_t count = 0;
    while ((count = read(child->pipe, chunk, sizeof chunk)) > 0) {
        buffer_add(&child->output, (Span){chunk, (size_t)count});
        if (child->output.length > LONGEST_OUTPUT_BYTES) {
            finish(child, "it printed more than 1 MiB");
            return false;
        }
    }
    if (count == 0)
        ev_io_stop(child->system->loop, &child->reader);
    return true;
}

static void on_output(struct ev_loop *loop, ev_io *reader, int events) {
    (void)loop, (void)events;
    (void)read_output(reader->data);
}

// The pipe's end is not waited for, since a daemon that the program left may hold it open.
static void on_child_end(struct ev_loop *loop, ev_child *reaper, int events) {
    (void)loop, (void)events;
    Child *child = reaper->data;
    int status = reaper->rstatus;
    child->pid = 0;
    if (!read_output(child))
        return;
    if (WIFSIGNALED(status))
        finish(child, text_format(child->arena, "it was killed by signal %d", WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        finish(child, text_format(child->arena, "it exited with code %d", WEXITSTATUS(status)));
    else
        finish(child, NULL);
}

static void on_deadline(struct ev_loop *loop, ev_timer *deadline, int events) {
    (void)loop, (void)events;
    Child *child = deadline->data;
    finish(child, child->failure);
}

static bool sets_variable(const TextList *entries, const char *entry) {
    size_t length = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < entries->count; i++)
        if (strncmp(entries->items[i], entry, length) == 0)
            return true;
    return false;
}

static char *const *environment_with(Arena *arena, const char *const *added) {
    TextList entries = {0};
    for (; added && *added; added++)
        VECTOR_PUSH(arena, &entries, *added);
    for (char **entry = environ; *entry; entry++)
        if (!sets_variable(&entries, *entry))
            VECTOR_PUSH(arena, &entries, *entry);
    VECTOR_PUSH(arena, &entries, NULL);
    return (char *const *)entries.items;
}

int program_spawn(pid_t *pid, const char *const *arguments, char *const *environment,
                  posix_spawn_file_actions_t *files) {
    posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1); // libcurl's sockets

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int failure =
        posix_spawnp(pid, arguments[0], files, &attributes, (char *const *)arguments, environment);
    if (failure)
        *pid = 0;
    posix_spawnattr_destroy(&attributes);
    return failure;
}

// 0, or an errno.
static int spawn(Child *child, const Program *program) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    child->pipe = ends[0];
    (void)fcntl(child->pipe, F_SETFL, O_NONBLOCK);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    if (!program->is_interactive)
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int failure = program_spawn(&child->pid, program->arguments,
                                environment_with(child->arena, program->environment), &files);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    return failure;
}

IoCall *program_start(Io *io, const Program *program) {
    System *system = system_of(io);
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Child *child = ARENA_NEW(arena, Child);
    *child = (Child){
        .call.free = child_free,
        .system = system,
        .arena = arena,
        .pipe = -1,
        .context = program->context,
        .on_done = program->on_done,
    };
    system_add_call(system, &child->call);

    int failure = spawn(child, program);
    ev_io_init(&child->reader, on_output, child->pipe, EV_READ);
    ev_child_init(&child->reaper, on_child_end, child->pid, 0);
    ev_timer_init(&child->deadline, on_deadline,
                  failure ? 0 : (double)program->timeout_ms / SECOND_MS, 0);
    child->reader.data = child->reaper.data = child->deadline.data = child;
    if (failure) {
        child->failure = text_format(arena, "it could not be started: %s", strerror(failure));
    } else {
        child->failure = text_format(arena, "it did not end within %s",
                                     duration_format(arena, program->timeout_ms));
        ev_io_start(system->loop, &child->reader);
        ev_child_start(system->loop, &child->reaper);
    }
    ev_now_update(system->loop);
    if (failure || program->timeout_ms)
        ev_timer_start(system->loop, &child->deadline);
    return &child->call;
}
