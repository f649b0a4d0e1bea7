#include "pod/outputs.h"

#include "api/problems.h"
#include "base/map.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// What the kubelet puts in place of each byte that is not UTF-8.
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

static const char *const TYPE_NAMES[] = {
    [OUTPUT_STRING] = "a string",  [OUTPUT_INT] = "an int",
    [OUTPUT_NUMBER] = "a number",  [OUTPUT_BOOL] = "true or false",
    [OUTPUT_LIST] = "a JSON list", [OUTPUT_OBJECT] = "a JSON object",
};

static OutputsResult failure(const char *reason, const char *message) {
    return (OutputsResult){.reason = reason, .message = message};
}

static OutputsResult mistyped(Arena *arena, const Output *output, const char *written) {
    return failure("OutputInvalid",
                   text_format(arena, "output %s must be %s, but is %s", output->name,
                               TYPE_NAMES[output->type], problem_quote(arena, written)));
}

static Span trim(Span text) {
    while (text.length && isspace((unsigned char)text.data[0]))
        text = (Span){text.data + 1, text.length - 1};
    while (text.length && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    return text;
}

static bool has_type(const Json *value, OutputType type) {
    switch (type) {
    case OUTPUT_STRING:
        return json_type_of(value) == JSON_STRING;
    case OUTPUT_INT:
        return json_int(value, 0) == json_int(value, 1);
    case OUTPUT_NUMBER:
        return json_is_numeric(value);
    case OUTPUT_BOOL:
        return json_type_of(value) == JSON_BOOL;
    case OUTPUT_LIST:
        return json_type_of(value) == JSON_LIST;
    case OUTPUT_OBJECT:
        return json_type_of(value) == JSON_OBJECT;
    }
    return false;
}

// As shell tools print them, which JSON does not always allow: 007, .5
static const Json *parse_number(Arena *arena, Span text, OutputType type) {
    int64_t whole = 0;
    if (span_to_int(text, &whole))
        return json_new_int(arena, whole);
    const char *digits = text_from_span(arena, text);
    if (!text.length || strspn(digits, "0123456789+-.eE") != text.length)
        return NULL;
    char *end = NULL;
    double number = strtod(digits, &end);
    bool is_exact = fabs(number) <= 0x1p53; // past that, an int would silently be another
    if (*end || !isfinite(number) || (type == OUTPUT_INT && !is_exact))
        return NULL;
    return json_new_number(arena, number);
}

static const Json *parse_value(Arena *arena, Span text, OutputType type) {
    if (type == OUTPUT_STRING)
        return json_new_span(arena, text);
    if (type == OUTPUT_INT || type == OUTPUT_NUMBER)
        return parse_number(arena, trim(text), type);
    return json_parse_or_null(arena, text);
}

static bool take_list_suffix(Span *name) {
    if (name->length < 2 || memcmp(name->data + name->length - 2, "[]", 2) != 0)
        return false;
    name->length -= 2;
    return true;
}

static OutputsResult read_lines(Arena *arena, const OutputList *declared, Span text) {
    Map outputs = {.arena = arena};
    for (size_t i = 0; i < declared->count; i++)
        map_put(&outputs, declared->items[i].name, &declared->items[i]);
    Json *values = json_new_object(arena);
    Span line;
    for (size_t number = 1; span_split(&text, '\n', &line); number++) {
        if (!trim(line).length)
            continue;
        Span name;
        if (!memchr(line.data, '=', line.length) || !span_split(&line, '=', &name))
            return failure("OutputInvalid",
                           text_format(arena,
                                       "line %zu of $PAWL_OUTPUT is not name=value: %s; for a "
                                       "value of several lines, write one JSON object",
                                       number, problem_quote(arena, text_from_span(arena, line))));
        bool is_entry = take_list_suffix(&name);
        const Output *output = map_get(&outputs, text_from_span(arena, name));
        if (!output)
            continue;
        if (is_entry && output->type != OUTPUT_LIST)
            return mistyped(arena, output, text_format(arena, "%s[]=...", output->name));
        if (is_entry) {
            json_append(json_edit_list(values, output->name), json_new_span(arena, line));
            continue;
        }
        const Json *value = parse_value(arena, line, output->type);
        if (!has_type(value, output->type))
            return mistyped(arena, output, text_from_span(arena, line));
        json_set(values, output->name, value);
    }
    return (OutputsResult){.values = values};
}

static OutputsResult read_object(Arena *arena, Span text) {
    Json *values = NULL;
    Error error;
    if (json_parse(arena, text, &values, &error))
        return (OutputsResult){.values = values};
    return failure("OutputInvalid",
                   text_format(arena, "$PAWL_OUTPUT is not one JSON object: %s", error.message));
}

static OutputsResult missing(Arena *arena, const Output *output) {
    const char *hint = output->type == OUTPUT_LIST
                           ? text_format(arena, "; for an empty list, write %s=[]", output->name)
                           : "";
    return failure(
        "OutputMissing",
        text_format(arena, "output %s was not written to $PAWL_OUTPUT%s", output->name, hint));
}

static OutputsResult read_outputs(Arena *arena, const OutputList *declared, Span text) {
    Span trimmed = trim(text);
    OutputsResult written = trimmed.length && trimmed.data[0] == '{'
                                ? read_object(arena, trimmed)
                                : read_lines(arena, declared, text);
    if (!written.values)
        return written;
    Json *values = json_new_object(arena);
    for (size_t i = 0; i < declared->count; i++) {
        const Output *output = &declared->items[i];
        const Json *value = json_get(written.values, output->name);
        if (!value)
            return missing(arena, output);
        if (!has_type(value, output->type))
            return mistyped(arena, output, json_encode(arena, value));
        if (json_is_deeper_than(value, OUTPUT_MAX_DEPTH))
            return failure("OutputInvalid",
                           text_format(arena, "output %s is nested more than %d deep", output->name,
                                       OUTPUT_MAX_DEPTH));
        json_set(values, output->name,
                 output->type == OUTPUT_INT ? json_new_int(arena, json_int(value, 0)) : value);
    }
    return (OutputsResult){.values = values};
}

static OutputsResult not_text(void) {
    return failure("OutputInvalid",
                   "$PAWL_OUTPUT is not valid UTF-8; encode binary data as base64");
}

static size_t count_replacements(Span text) {
    size_t count = 0;
    for (size_t at = 0; at + 3 <= text.length; at++)
        count += memcmp(text.data + at, REPLACEMENT_CHARACTER, 3) == 0;
    return count;
}

OutputsResult outputs_from_message(Arena *arena, const OutputList *declared, Span message,
                                   size_t limit_bytes) {
    if (!declared->count)
        return (OutputsResult){.values = json_new_object(arena)};
    // The kubelet cuts silently, so a message that fills the limit may have been longer.
    size_t replaced = count_replacements(message);
    if (message.length - 2 * replaced >= limit_bytes)
        return failure("OutputTooLarge",
                       text_format(arena,
                                   "$PAWL_OUTPUT must stay under %zu bytes in this pod; set "
                                   "largeOutputs: true, or pass the data in the workspace",
                                   limit_bytes));
    return replaced || !text_is_utf8(message) ? not_text() : read_outputs(arena, declared, message);
}

OutputsResult outputs_from_log(Arena *arena, const OutputList *declared, Span sidecar_log) {
    if (!declared->count)
        return (OutputsResult){.values = json_new_object(arena)};
    Span log = trim(sidecar_log);
    Span begin = span_of(OUTPUTS_BEGIN_MARK "\n");
    Span end = span_of("\n" OUTPUTS_END_MARK);
    size_t marks_length = begin.length + end.length;
    if (log.length > LARGE_OUTPUTS_MAX_BYTES + marks_length)
        return failure("OutputTooLarge",
                       "$PAWL_OUTPUT holds more than 256 KiB; pass the data in the workspace");
    if (log.length < marks_length || memcmp(log.data, begin.data, begin.length) != 0 ||
        memcmp(log.data + log.length - end.length, end.data, end.length) != 0)
        return failure("OutputLost", "the log of container " OUTPUTS_CONTAINER
                                     " is incomplete; largeOutputs needs sh and cat in the "
                                     "image, and a termination grace period above 0");
    Span text = {log.data + begin.length, log.length - marks_length};
    return text_is_utf8(text) ? read_outputs(arena, declared, text) : not_text();
}
