#include "crash_note.h"

#include "support/unit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Stands in for the runtime, which this program does not link.
struct Runtime {
    const char *uid;
};

const char *runtime_planning_uid(const Runtime *runtime) {
    return runtime->uid;
}

// In a new process, which finds `expected` in the note and then dies of the signal.
static void crash(Arena *arena, const char *directory, const char *expected, int number,
                  const char *planning_uid) {
    pid_t child = fork();
    if (!child) {
        const char *found = NULL;
        Error error;
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(number, SIG_DFL);
        if (crash_note_open(arena, directory, &found, &error) && text_equal(found, expected)) {
            Runtime runtime = {planning_uid};
            crash_note_watch(&runtime);
            raise(number);
        }
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), number);
}

static void a_crash_in_a_round_is_told_to_the_next_process_once(void **state) {
    char directory[] = P_tmpdir "/pawl-crash-note-XXXXXX";
    assert_non_null(mkdtemp(directory));
    crash(*state, directory, NULL, SIGSEGV, "a-long-uid");
    crash(*state, directory, "a-long-uid", SIGABRT, "short");
    crash(*state, directory, "short", SIGSEGV, NULL);
    crash(*state, directory, NULL, SIGBUS, NULL);
    assert_int_equal(unlink(text_format(*state, "%s/crashed-uid", directory)), 0);
    assert_int_equal(rmdir(directory), 0);

    const char *uid = NULL;
    Error error;
    assert_false(crash_note_open(*state, directory, &uid, &error));
    assert_contains(error.message, "--state-dir: cannot write");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_crash_in_a_round_is_told_to_the_next_process_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
