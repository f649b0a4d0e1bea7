// The functions that make one kind of value from another.
#include "base/base64.h"
#include "base/buffer.h"
#include "base/json_survey.h"
#include "base/number.h"
#include "expr/expr.h"
#include "expr/functions.h"
#include "file/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROUND_MAX_DIGITS = 20 };

Span expr_value_text(Arena *arena, const Json *value) {
    return json_as_text(arena, value);
}

static bool call_string(Call *call) {
    const Json *value = call->arguments[0];
    if (json_string(value))
        return call_gives(call, value);
    if (!budget_read(call->evaluation, value))
        return false;
    // The sorted copy can be many times the size of the text.
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Buffer text = {0};
    buffer_add(&text, expr_value_text(scratch, value));
    arena_free(scratch);
    arena_adopt(call->arena, free, text.data, text.capacity);
    return call_gives_text(call, buffer_span(&text));
}

static bool call_int(Call *call) {
    const Json *value = call->arguments[0];
    int64_t whole = json_int(value, 0);
    if (json_string(value)) {
        if (!span_to_int(json_span(value), &whole))
            return CALL_FAIL(call, "int needs a whole number of 64 bits, not %s",
                             call_quote(call, 0));
    } else if (json_type_of(value) == JSON_NUMBER) {
        if (!(fabs(json_number(value, 0)) < 0x1p63))
            return CALL_FAIL(call, "the result does not fit in 64 bits");
        whole = (int64_t)json_number(value, 0);
        if (!number_holds_int(call->arena, whole))
            return CALL_FAIL(call, "%s is too large a float to have exact digits",
                             json_encode(call->arena, value));
    } else if (json_type_of(value) != JSON_INT) {
        return CALL_FAIL(call, "int needs a number or a string, not %s", json_type_name(value));
    }
    call->result = json_new_int(call->arena, whole);
    return true;
}

static bool call_number(Call *call) {
    if (json_is_numeric(call->arguments[0]))
        return call_gives(call, call->arguments[0]);
    Span text = call_text(call, 0);
    int64_t whole = 0;
    if (span_to_int(text, &whole))
        return call_gives(call, json_new_int(call->arena, whole));
    char *end = NULL;
    double number = strtod(text.data, &end);
    // strtod also takes nan, inf, hexadecimal and leading spaces.
    if (!text.length || end != text.data + text.length ||
        strspn(text.data, "0123456789+-.eE") != text.length)
        return CALL_FAIL(call, "number needs a number, or a string that spells one, not %s",
                         call_quote(call, 0));
    if (!number_is_kept(call->arena, text))
        return CALL_FAIL(call, "%s cannot be kept exactly as a number", call_quote(call, 0));
    return call_gives(call, json_new_number(call->arena, number));
}

// By way of text, as multiplying by a power of ten would itself round.
static bool call_round(Call *call) {
    const Json *value = call->arguments[0];
    int64_t digits = call->count > 1 ? json_int(call->arguments[1], 0) : 0;
    if (!json_is_numeric(value))
        return CALL_FAIL(call, "round needs a number, not %s", json_type_name(value));
    if (digits < 0 || digits > ROUND_MAX_DIGITS)
        return CALL_FAIL(call, "round keeps from 0 to %d digits after the point", ROUND_MAX_DIGITS);
    double number = json_number(value, 0);
    if (number == trunc(number))
        return call_gives(call, value);
    number = strtod(text_format(call->arena, "%.*f", (int)digits, number), NULL);
    return call_gives(call, number == trunc(number) ? json_new_int(call->arena, (int64_t)number)
                                                    : json_new_number(call->arena, number));
}

static bool call_from_json(Call *call) {
    Span text = call_text(call, 0);
    JsonSurvey survey = {0};
    Json *value = NULL;
    Error error;
    // A tree is many times the size of its text, so it is paid for first.
    if (json_survey(call->arena, text, &survey, &error) &&
        !budget_spend(call->evaluation, survey.objects * NEW_OBJECT_BYTES +
                                            (survey.lists + survey.scalars) * NEW_VALUE_BYTES))
        return false;
    if (!json_parse(call->arena, text, &value, &error))
        return CALL_FAIL(call, "fromJson: %s is %s", call_quote(call, 0),
                         text_printable(call->arena, span_of(error.message)));
    Span inexact = json_find_inexact(call->arena, text);
    if (inexact.length)
        return CALL_FAIL(call, "fromJson: %s cannot be kept exactly as a number; make it a string",
                         source_quote(&call->evaluation->source, inexact));
    // Text may come from outside, and must not get to read what a Store holds.
    if (holds_file_reference(value))
        return CALL_FAIL(call, "fromJson: text cannot name a file, so it may not have the "
                               "key " FILE_MARKER "; pass the file itself");
    return call_gives(call, value);
}

static bool call_base64(Call *call) {
    return call_gives_text(call, span_of(base64_encode(call->arena, call_text(call, 0))));
}

static bool call_from_base64(Call *call) {
    Span bytes;
    if (!base64_decode(call->arena, call_text(call, 0), &bytes))
        return CALL_FAIL(call, "fromBase64 needs standard base64 with its padding, not %s",
                         call_quote(call, 0));
    if (!text_is_utf8(bytes))
        return CALL_FAIL(call, "fromBase64: the result is not UTF-8 text; decode it in the step");
    return call_gives_text(call, bytes);
}

static bool call_file(Call *call) {
    Span url = call_text(call, 0);
    Error error;
    if (!file_url_check(url, &error))
        return CALL_FAIL(call, "%s is no file: %s", call_quote(call, 0), error.message);
    return budget_spend(call->evaluation, NEW_OBJECT_BYTES) &&
           call_gives(call,
                      file_reference_value(call->arena, &(FileReference){FILE_URL, url.data}));
}

const Function CONVERSION_FUNCTIONS[] = {
    {"string", "a", call_string},
    {"int", "a", call_int},
    {"number", "a", call_number},
    {"round", "a?i", call_round},
    {"fromJson", "s", call_from_json},
    {"base64", "s", call_base64},
    {"fromBase64", "s", call_from_base64},
    {"file", "s", call_file},
    {0},
};
