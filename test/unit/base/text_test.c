#include "base/log.h"
#include "support/dice.h"
#include "support/unit.h"

#include <string.h>

static void splits_spans(void **state) {
    Builder out = {.arena = *state};
    Span piece;
    for (Span rest = span_of("a,,bc,"); span_split(&rest, ',', &piece);)
        builder_format(&out, "<%s>", text_from_span(*state, piece));
    assert_string_equal(builder_text(&out), "<a><><bc>");
}

static void whole_numbers_go_there_and_back(void **state) {
    static const char *const GOOD[] = {"0", "-7", "9223372036854775807", "-9223372036854775808"};
    static const char *const BAD[] = {
        "", "-", "+1", " 1", "1 ", "1.0", "9223372036854775808", "-9223372036854775809",
    };
    int64_t value = 0;
    for (size_t i = 0; i < COUNT_OF(GOOD); i++) {
        Builder out = {.arena = *state};
        assert_true(span_to_int(span_of(GOOD[i]), &value));
        builder_add_int(&out, value);
        assert_string_equal(builder_text(&out), GOOD[i]);
    }
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(span_to_int(span_of(BAD[i]), &value));
}

static void null_reads_as_empty(void **state) {
    assert_true(text_equal(NULL, "") && span_is(span_of(NULL), NULL) && text_is_empty(NULL));
    assert_false(text_starts_with(NULL, "a") || text_contains(NULL, "a"));
    assert_null(text_copy(*state, NULL));
    assert_string_equal(text_or("", "x"), "x");
    assert_int_equal(text_index(NULL, (const char *[]){NULL, ""}, 2), -1);
}

static void refuses_bad_utf8(void **state) {
    static const char *const BAD[] = {
        "\x80", "\xc3", "\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff",
    };
    assert_true(text_is_utf8(span_of("aé€𝄞\xf4\x8f\xbf\xbf")));
    for (size_t i = 0; i < COUNT_OF(BAD); i++) {
        assert_false(text_is_utf8(span_of(BAD[i])));
        assert_true(text_starts_with(text_printable(*state, span_of(BAD[i])), "\xef\xbf\xbd"));
    }
}

static void makes_text_safe_to_show(void **state) {
    assert_string_equal(text_printable(*state, span_of(" a\r\n\x1b[2Jb\xc2\x9b \xe2\x80\xa8é\t")),
                        "a [2Jb é");
    assert_string_equal(text_url_escape(*state, "a-._~/ &é%"), "a-._~%2F%20%26%C3%A9%25");
}

static void cuts_fit_and_keep_whole_characters(void **state) {
    assert_string_equal(text_head(*state, "abcdefg", 6), "abc...");
    assert_string_equal(text_tail(*state, "abcdefg", 6), "...efg");
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Dice dice = {seed};
        const char *text = dice_text(&dice, *state);
        size_t limit = dice_below(&dice, 12);
        const char *cuts[] = {text_head(*state, text, limit), text_tail(*state, text, limit)};
        for (size_t i = 0; i < COUNT_OF(cuts); i++) {
            assert_true(strlen(cuts[i]) <= limit && text_is_utf8(span_of(cuts[i])));
            assert_true(strlen(text) > limit || text_equal(cuts[i], text));
        }
    }
}

static void a_long_error_ends_on_a_whole_character(void **state) {
    Builder text = {.arena = *state};
    for (int i = 0; i < 400; i++)
        builder_add(&text, "𝄞");
    for (int shift = 1; shift <= 4; shift++) {
        Error error;
        error_set(&error, ERROR_INVALID, "%*s%s", shift, "", builder_text(&text));
        assert_true(text_is_utf8(span_of(error.message)));
        assert_in_range(strlen(error.message), sizeof error.message - 4, sizeof error.message - 1);
    }
}

static void finds_the_word_that_was_meant(void **state) {
    (void)state;
    static const char *const WORDS[] = {"image", "inputs", "timeout", "a"};
    assert_string_equal(text_closest("imgae", WORDS, COUNT_OF(WORDS)), "image");
    assert_string_equal(text_closest("TimeOuts", WORDS, COUNT_OF(WORDS)), "timeout");
    assert_null(text_closest("script", WORDS, COUNT_OF(WORDS)));
    assert_null(text_closest("b", WORDS, COUNT_OF(WORDS)));
}

static WallTime fixed_time(void *context) {
    (void)context;
    return (WallTime){1500};
}

static void collect_line(void *builder, Span line) {
    builder_add_span(builder, line);
}

static void log_values_cannot_forge_a_line(void **state) {
    Builder out = {.arena = *state};
    Logger logger = {LOG_INFO, LOG_TEXT, &out, fixed_time, collect_line};
    LOG(&logger, LOG_DEBUG, "hidden");
    LOG(&logger, LOG_WARN, "a b", "run", "x\nlevel=error", "none", NULL, "plain", "1");
    logger.format = LOG_JSON;
    LOG(&logger, LOG_INFO, "\"", "n", "");
    assert_string_equal(
        builder_text(&out),
        "time=1970-01-01T00:00:01.500000Z level=warn msg=\"a b\" run=\"x level=error\" plain=1\n"
        "{\"time\":\"1970-01-01T00:00:01.500000Z\",\"level\":\"info\",\"msg\":\"\\\"\",\"n\":\"\"}"
        "\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(splits_spans),
        ARENA_TEST(whole_numbers_go_there_and_back),
        ARENA_TEST(null_reads_as_empty),
        ARENA_TEST(refuses_bad_utf8),
        ARENA_TEST(makes_text_safe_to_show),
        ARENA_TEST(cuts_fit_and_keep_whole_characters),
        ARENA_TEST(a_long_error_ends_on_a_whole_character),
        ARENA_TEST(finds_the_word_that_was_meant),
        ARENA_TEST(log_values_cannot_forge_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
