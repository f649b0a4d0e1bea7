#include "pod/outputs.h"

#include "api/problems.h"
#include "base/json_slice.h"
#include "base/number.h"
#include "file/reference.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// What the kubelet puts in place of each byte that is not UTF-8.
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define SEVERAL_LINES_HINT "for a value of several lines, write one JSON object"

enum { QUOTED_BYTES = 200, SHORTEST_BASE64_LINE = 60 };

static OutputsResult failure(const char *reason, const char *message) {
    return (OutputsResult){.reason = reason, .message = message};
}

// For a message. NULs are left out, so that UTF-16 can be read too.
static const char *quote(Arena *arena, Span text) {
    Builder shown = {.arena = arena};
    for (size_t i = 0; i < text.length && shown.length < QUOTED_BYTES; i++) {
        if (text.data[i] == '\n' || text.data[i] == '\r')
            builder_add(&shown, text.data[i] == '\n' ? "\\n" : "\\r");
        else if (text.data[i])
            builder_add_char(&shown, text.data[i]);
    }
    return problem_quote(arena, text_printable(arena, span_of(builder_text(&shown))));
}

static OutputsResult mistyped(Arena *arena, const Output *output, Span written, const char *why) {
    return failure("OutputInvalid",
                   text_format(arena, "output %s must be %s, but is %s%s%s", output->name,
                               output_type_phrase(output->type), quote(arena, written),
                               why ? ": " : "", text_or(why, "")));
}

static OutputsResult inexact(Arena *arena, const Output *output, Span number) {
    return failure("OutputInvalid",
                   text_format(arena,
                               "output %s holds the number %s, which cannot be kept exactly; "
                               "pass it as a string",
                               output->name, quote(arena, number)));
}

static Span without_byte_order_mark(Span text) {
    return span_starts_with(text, span_of(BYTE_ORDER_MARK))
               ? span_after(text, strlen(BYTE_ORDER_MARK))
               : text;
}

static Span trim_start(Span text) {
    while (text.length && isspace((unsigned char)text.data[0]))
        text = span_after(text, 1);
    return text;
}

static Span trim(Span text) {
    text = trim_start(text);
    while (text.length && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    return text;
}

// As shell tools print them, which JSON does not always allow: 007, +1, .5
static OutputsResult read_number(Arena *arena, const Output *output, Span text) {
    int64_t whole = 0;
    if (span_to_int(text, &whole) || (span_starts_with(text, span_of("+")) &&
                                      span_to_int(span_after(text, 1), &whole) && whole >= 0))
        return (OutputsResult){.values = json_new_int(arena, whole)};
    const char *digits = text_from_span(arena, text);
    char *end = NULL;
    double number = strtod(digits, &end);
    if (!text.length || strspn(digits, "0123456789+-.eE") != text.length || *end)
        return mistyped(arena, output, text, NULL);
    if (!number_is_kept(arena, text))
        return inexact(arena, output, text);
    return (OutputsResult){.values = json_new_number(arena, number)};
}

static size_t count_replacements(Span text) {
    size_t count = 0;
    for (size_t at = 0; at < text.length; at++)
        count += span_starts_with(span_after(text, at), span_of(REPLACEMENT_CHARACTER));
    return count;
}

// Python writes a file name that is not UTF-8 with such escapes, and json-c reads each as U+FFFD.
static bool has_lone_surrogate(Arena *arena, Span text, const Json *value) {
    if (!memmem(text.data, text.length, "\\u", 2) || count_replacements(text))
        return false;
    return !strcasestr(text_from_span(arena, text), "\\ufffd") &&
           count_replacements(span_of(json_encode(arena, value)));
}

static OutputsResult read_json(Arena *arena, const Output *output, Span text) {
    Json *value = NULL;
    Error error;
    bool is_container = output->type == OUTPUT_LIST || output->type == OUTPUT_OBJECT;
    Span number = json_find_inexact(arena, text);
    if (number.length)
        return inexact(arena, output, number);
    if (!json_parse(arena, text, &value, &error))
        return mistyped(arena, output, text, is_container ? error.message : NULL);
    if (has_lone_surrogate(arena, text, value))
        return mistyped(arena, output, text, "a \\u escape in it is half a character");
    return (OutputsResult){.values = value};
}

// `values` is here the one value.
static OutputsResult read_value(Arena *arena, const Output *output, Span text, bool is_json) {
    if (!is_json && output->type == OUTPUT_STRING)
        return (OutputsResult){.values = json_new_span(arena, text)};
    if (output->is_optional && (!trim(text).length || span_is(trim(text), "null")))
        return (OutputsResult){0};
    bool is_numeric = output->type == OUTPUT_INT || output->type == OUTPUT_NUMBER;
    OutputsResult read = is_numeric && !is_json ? read_number(arena, output, trim(text))
                                                : read_json(arena, output, text);
    if (read.reason || output_type_takes(output->type, read.values))
        return read;
    return json_string(read.values) ? mistyped(arena, output, json_span(read.values), "a string")
                                    : mistyped(arena, output, text, NULL);
}

static const Output *find_output(const OutputList *declared, Span name) {
    for (size_t i = 0; i < declared->count; i++)
        if (span_is(name, declared->items[i].name) && !output_needs_helper(&declared->items[i]))
            return &declared->items[i];
    return NULL;
}

typedef struct {
    Span text;        // without its line ending
    Span name, value; // both NULL if it has no =
    bool is_entry;    // name[]=value
} OutputLine;

static bool take_line(Span *rest, OutputLine *line) {
    Span text;
    if (!span_split(rest, '\n', &text))
        return false;
    text = without_byte_order_mark(text); // files that were joined have one each
    while (text.length && text.data[text.length - 1] == '\r')
        text.length--;
    *line = (OutputLine){.text = text};
    Span name;
    if (!memchr(text.data, '=', text.length) || !span_split(&text, '=', &name))
        return true;
    // A value keeps its leading spaces, unless they mirror those in "name = value".
    bool is_spaced = name.length && isblank((unsigned char)name.data[name.length - 1]);
    line->value = is_spaced ? trim_start(text) : text;
    line->name = name = trim(name);
    line->is_entry = name.length >= 2 && span_is(span_after(name, name.length - 2), "[]");
    line->name.length -= line->is_entry ? 2 : 0;
    return true;
}

// Whether a line that names no output is rather the rest of the text above it: what stands before
// its = is not a name, or the = is the padding of wrapped base64.
static bool continues_text(const OutputLine *line, Span above) {
    for (size_t i = 0; i < line->name.length; i++) {
        unsigned char byte = (unsigned char)line->name.data[i];
        if (!isalnum(byte) && byte != '_' && (!i || (byte != '-' && byte != '.')))
            return true;
    }
    return !line->name.length || span_is(line->value, "=") ||
           (!line->value.length && line->text.length % 4 == 0 &&
            above.length >= SHORTEST_BASE64_LINE && above.length % 4 == 0);
}

static OutputsResult stray_line(Arena *arena, size_t number, const OutputLine *line) {
    return failure(
        "OutputInvalid",
        text_format(arena, "line %zu of $PAWL_OUTPUT is not name=value: %s; " SEVERAL_LINES_HINT,
                    number, quote(arena, line->text)));
}

static OutputsResult read_lines(Arena *arena, const OutputList *declared, Span text) {
    Json *values = json_new_object(arena);
    Span text_above = {0}; // set while the last value was an output's text
    const char *warning = NULL;
    OutputLine line;
    for (size_t number = 1; take_line(&text, &line); number++) {
        if (!trim(line.text).length)
            continue;
        const Output *output = find_output(declared, line.name);
        if (!line.name.data || (!output && text_above.data && continues_text(&line, text_above)))
            return stray_line(arena, number, &line);
        if (!output && text_above.data && !warning)
            warning =
                text_format(arena,
                            "line %zu of $PAWL_OUTPUT, %s, names no declared output; if it goes "
                            "on from the line above, write one JSON object",
                            number, quote(arena, line.text));
        bool is_text = output && (line.is_entry || output->type == OUTPUT_STRING);
        text_above = is_text ? line.value : (Span){0};
        if (!output)
            continue;
        if (line.is_entry && output->type != OUTPUT_LIST)
            return mistyped(arena, output, line.text, NULL);
        if (line.is_entry) {
            json_append(json_edit_list(values, output->name), json_new_span(arena, line.value));
            continue;
        }
        OutputsResult read = read_value(arena, output, line.value, false);
        if (read.reason)
            return read;
        json_set(values, output->name, read.values);
    }
    return (OutputsResult){.values = values, .warning = warning};
}

static const Output *output_of_member(Arena *arena, const OutputList *declared, Span key) {
    return find_output(declared,
                       span_of(json_parse_string(arena, (Span){key.data - 1, key.length + 2})));
}

// The members are looked at as they were written, for their digits and so that a fault has a name.
static OutputsResult read_object(Arena *arena, const OutputList *declared, Span text) {
    Json *values = json_new_object(arena);
    for (JsonSlice each = json_slice_open(text); json_slice_next(&each);) {
        const Output *output = output_of_member(arena, declared, each.key);
        if (!output)
            continue;
        OutputsResult read = span_is(each.value, "null")
                                 ? (OutputsResult){0}
                                 : read_value(arena, output, each.value, true);
        if (read.reason && json_slice_is_whole(text))
            return read;
        json_set(values, output->name, read.values);
    }
    Json *whole = NULL;
    Error error;
    if (json_parse(arena, text, &whole, &error))
        return (OutputsResult){.values = values};
    return failure("OutputInvalid",
                   text_format(arena, "$PAWL_OUTPUT is not one JSON object: %s; it held %s",
                               error.message, quote(arena, text)));
}

static TextList written_names(Arena *arena, Span text) {
    TextList names = {0};
    OutputLine line;
    if (span_starts_with(trim(text), span_of("{")))
        for (JsonSlice each = json_slice_open(trim(text)); json_slice_next(&each);)
            VECTOR_PUSH(arena, &names, text_from_span(arena, each.key));
    else
        while (take_line(&text, &line))
            VECTOR_PUSH(arena, &names, text_from_span(arena, line.name));
    return names;
}

static OutputsResult missing(Arena *arena, const OutputList *declared, const Output *output,
                             Span text) {
    Builder message = {.arena = arena};
    builder_format(&message, "output %s was not written to $PAWL_OUTPUT", output->name);
    if (trim(text).length)
        builder_format(&message, ", which held %s", quote(arena, trim(text)));
    TextList names = written_names(arena, text);
    const char *closest = text_closest(output->name, names.items, names.count);
    if (closest && !find_output(declared, span_of(closest)))
        builder_format(&message, "; is %s misspelt?", quote(arena, span_of(closest)));
    else if (output->type == OUTPUT_LIST)
        builder_format(&message, "; for an empty list, write %s=[]", output->name);
    return failure("OutputMissing", builder_text(&message));
}

// Adds a value that was written, or NULL, to `values`.
static OutputsResult keep(Arena *arena, const Output *output, const Json *value, Json *values) {
    if (!value && !output->is_optional)
        return failure("OutputMissing",
                       text_format(arena, "output %s must be %s, but is null", output->name,
                                   output_type_phrase(output->type)));
    if (json_is_deeper_than(value, OUTPUT_MAX_DEPTH))
        return failure("OutputInvalid", text_format(arena, "output %s is nested more than %d deep",
                                                    output->name, OUTPUT_MAX_DEPTH));
    // A step that starts at once must get what one gets that starts from the stored status.
    json_set(values, output->name, json_as_stored(arena, value ? value : output->fallback));
    return (OutputsResult){.values = values};
}

static OutputsResult read_outputs(Arena *arena, const OutputList *declared, Span text) {
    text = without_byte_order_mark(text);
    OutputsResult written = span_starts_with(trim(text), span_of("{"))
                                ? read_object(arena, declared, trim(text))
                                : read_lines(arena, declared, text);
    if (!written.values)
        return written;
    Json *values = json_new_object(arena);
    for (size_t i = 0; i < declared->count; i++) {
        const Output *output = &declared->items[i];
        if (output_needs_helper(output))
            continue;
        if (!json_has(written.values, output->name) && !output->is_optional)
            return missing(arena, declared, output, text);
        OutputsResult kept = keep(arena, output, json_get(written.values, output->name), values);
        if (kept.reason)
            return kept;
    }
    return (OutputsResult){.values = values, .warning = written.warning};
}

// In UTF-16 every ASCII character has a NUL beside it, which no name holds.
static bool is_utf16(Span text) {
    Span name = {0};
    return span_split(&text, '=', &name) && memchr(name.data, '\0', name.length);
}

// The first line that is not UTF-8, or of which the kubelet has said so.
static Span first_bad_line(Span text, bool is_from_kubelet) {
    for (Span line; span_split(&text, '\n', &line);)
        if (!text_is_utf8(line) || (is_from_kubelet && count_replacements(line)))
            return line;
    return (Span){0};
}

static OutputsResult read_file(Arena *arena, const OutputList *declared, Span text,
                               bool is_from_kubelet) {
    if (is_utf16(text))
        return failure("OutputInvalid",
                       text_format(arena, "$PAWL_OUTPUT is UTF-16 or binary: %s; write it as UTF-8",
                                   quote(arena, text)));
    Span bad = first_bad_line(text, is_from_kubelet);
    if (bad.length)
        return failure("OutputInvalid",
                       text_format(arena,
                                   "$PAWL_OUTPUT is not valid UTF-8: %s; write text as UTF-8, and "
                                   "binary data as base64",
                                   quote(arena, bad)));
    return read_outputs(arena, declared, text);
}

bool outputs_use_output_file(const OutputList *declared) {
    for (size_t i = 0; i < declared->count; i++)
        if (!output_needs_helper(&declared->items[i]))
            return true;
    return false;
}

OutputsResult outputs_from_text(Arena *arena, const OutputList *declared, Span text) {
    return read_file(arena, declared, text, false);
}

static OutputsResult read_reported(Arena *arena, const Output *output, const Json *reported) {
    FileReference file;
    Error error;
    if (!reported && !output->is_optional)
        return failure("OutputMissing", text_format(arena, "output %s was not written to %s",
                                                    output->name, text_or(output->path, "stdout")));
    if (!reported)
        return (OutputsResult){0};
    Span text = json_span(reported);
    if (text.length && memchr(text.data, '\0', text.length))
        return failure("OutputInvalid",
                       text_format(arena,
                                   "output %s (%s) is UTF-16 or binary: %s; write text as UTF-8, "
                                   "and other data to an output of the type file",
                                   output->name, text_or(output->path, "stdout"),
                                   quote(arena, text)));
    if (output->type != OUTPUT_FILE)
        return read_value(arena, output, without_byte_order_mark(text), false);
    if (file_reference_read(arena, reported, &file, &error))
        return (OutputsResult){.values = file_reference_value(arena, &file)};
    return failure("OutputInvalid",
                   text_format(arena, "output %s: %s", output->name, error.message));
}

OutputsResult outputs_from_report(Arena *arena, const OutputList *declared, const Json *reported) {
    Json *values = json_new_object(arena);
    for (size_t i = 0; i < declared->count; i++) {
        const Output *output = &declared->items[i];
        if (!output_needs_helper(output))
            continue;
        OutputsResult read = read_reported(arena, output, json_get(reported, output->name));
        if (!read.reason)
            read = keep(arena, output, read.values, values);
        if (read.reason)
            return failure(read.reason, text_printable(arena, span_of(read.message)));
    }
    return (OutputsResult){.values = values};
}

OutputsResult outputs_from_given(Arena *arena, const Output *output, const Json *given) {
    Output one = *output;
    if (one.type == OUTPUT_FILE)
        return outputs_from_report(arena, &(OutputList){&one, 1}, given);
    one.path = NULL;
    one.is_stdout = false;
    return outputs_from_text(arena, &(OutputList){&one, 1}, span_of(json_encode(arena, given)));
}

size_t outputs_file_bytes(Span message) {
    return message.length - 2 * count_replacements(message);
}

bool outputs_are_in(Arena *arena, const OutputList *declared, Span message) {
    TextList names = written_names(arena, without_byte_order_mark(message));
    for (size_t i = 0; i < names.count; i++)
        if (find_output(declared, span_of(names.items[i])))
            return true;
    return false;
}

OutputsResult outputs_from_message(Arena *arena, const OutputList *declared, Span message,
                                   size_t limit_bytes) {
    if (!outputs_use_output_file(declared))
        return (OutputsResult){.values = json_new_object(arena)};
    // The kubelet cuts silently, so a message that fills the limit may have been longer.
    if (outputs_file_bytes(message) >= limit_bytes)
        return failure("OutputTooLarge",
                       text_format(arena,
                                   "$PAWL_OUTPUT must stay under %zu bytes in this pod; set "
                                   "largeOutputs: true, or use an output of the type file",
                                   limit_bytes));
    return read_file(arena, declared, message, true);
}

OutputsResult outputs_from_log(Arena *arena, const OutputList *declared, Span sidecar_log) {
    if (!declared->count)
        return (OutputsResult){.values = json_new_object(arena)};
    Span log = trim(sidecar_log);
    Span begin = span_of(OUTPUTS_BEGIN_DELIMITER "\n");
    Span end = span_of("\n" OUTPUTS_END_DELIMITER);
    size_t delimiters_length = begin.length + end.length;
    if (log.length > LARGE_OUTPUTS_MAX_BYTES + delimiters_length)
        return failure("OutputTooLarge",
                       "$PAWL_OUTPUT holds more than 256 KiB; use an output of the type file");
    if (log.length < delimiters_length || memcmp(log.data, begin.data, begin.length) != 0 ||
        memcmp(log.data + log.length - end.length, end.data, end.length) != 0)
        return failure("OutputLost", "the log of container " OUTPUTS_CONTAINER
                                     " is incomplete; largeOutputs needs sh and cat in the "
                                     "image, and a termination grace period above 0");
    return read_file(arena, declared,
                     (Span){log.data + begin.length, log.length - delimiters_length}, false);
}
