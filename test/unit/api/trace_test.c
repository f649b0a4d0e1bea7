#include "api/names.h"
#include "api/trace.h"
#include "support/unit.h"

#define TRACE "4bf92f3577b34da6a3ce929d0e0e4736"
#define PARENT "00f067aa0ba902b7"

static const char *traceparent_of(Arena *arena, const char *value) {
    Object object = {0};
    VECTOR_PUSH(arena, &object.annotations, (Label){ANNOTATION_TRACEPARENT, value});
    return object_traceparent(&object);
}

static void passes_on_only_a_valid_traceparent(void **state) {
    static const char *const MALFORMED[] = {
        "",
        "00-" TRACE,
        "00-" TRACE "-" PARENT "-01\n",
        "ff-" TRACE "-" PARENT "-01",
        "00-" TRACE "-0000000000000000-01",
        "00-" TRACE "-00F067AA0BA902B7-01",
    };
    for (size_t i = 0; i < COUNT_OF(MALFORMED); i++)
        assert_null(traceparent_of(*state, MALFORMED[i]));
    assert_non_null(traceparent_of(*state, "00-" TRACE "-" PARENT "-00"));
    assert_null(object_traceparent(&(Object){0}));
}

int main(void) {
    const struct CMUnitTest tests[] = {ARENA_TEST(passes_on_only_a_valid_traceparent)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
