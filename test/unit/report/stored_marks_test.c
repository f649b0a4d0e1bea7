// The `status.reported` that a released version stored is still read.
#include "report/mark.h"
#include "support/unit.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

// The upgrade test waits for the sink to have the phase of the Environment `rig`.
static Mark mark_of_rig(Arena *arena, const char *path) {
    FILE *file = fopen(path, "re");
    CHECK(file);
    State status = {0};
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, file) > 0) {
        const Json *item = json_parse_or_null(arena, span_of(line));
        if (text_equal(json_get_string(item, "kind"), "Environment") &&
            text_equal(json_string(json_path(item, "metadata.name")), "rig"))
            status.reported = text_copy(arena, json_string(json_path(item, "status.reported")));
    }
    free(line);
    assert_int_equal(fclose(file), 0);
    return mark_read(&status);
}

static void what_the_sink_had_is_still_known(void **state) {
    glob_t files;
    assert_int_equal(glob("test/unit/controllers/stored/*.jsonl", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Mark mark = mark_of_rig(*state, files.gl_pathv[i]);
        assert_true(mark.phase_rev > 0);
        assert_int_equal(mark.receipt.phase_rev, mark.phase_rev);
    }
    globfree(&files);
}

int main(void) {
    const struct CMUnitTest tests[] = {ARENA_TEST(what_the_sink_had_is_still_known)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
