#include "api/step.h"

#include "api/merge.h"
#include "api/names.h"

bool output_type_takes(OutputType type, const Json *value) {
    switch (type) {
    case OUTPUT_STRING:
        return json_type_of(value) == JSON_STRING;
    case OUTPUT_INT:
        return json_is_whole(value);
    case OUTPUT_NUMBER:
        return json_is_numeric(value);
    case OUTPUT_BOOL:
        return json_type_of(value) == JSON_BOOL;
    case OUTPUT_LIST:
        return json_type_of(value) == JSON_LIST;
    case OUTPUT_OBJECT:
    case OUTPUT_FILE:
        return json_type_of(value) == JSON_OBJECT;
    }
    return false;
}

const char *output_type_phrase(OutputType type) {
    static const char *const PHRASES[] = {
        [OUTPUT_STRING] = "a string",  [OUTPUT_INT] = "an int",
        [OUTPUT_NUMBER] = "a number",  [OUTPUT_BOOL] = "true or false",
        [OUTPUT_LIST] = "a JSON list", [OUTPUT_OBJECT] = "a JSON object",
        [OUTPUT_FILE] = "a file",
    };
    return PHRASES[type];
}

bool output_needs_helper(const Output *output) {
    return output->path || output->is_stdout;
}

const char *outputs_first_for_helper(const OutputList *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        if (output_needs_helper(&outputs->items[i]))
            return outputs->items[i].name;
    return NULL;
}

bool outputs_have_file(const OutputList *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].type == OUTPUT_FILE)
            return true;
    return false;
}

bool step_fields_have_command(const Json *fields) {
    const Json *main = json_find(json_path(fields, "pod.spec.containers"), "name", "main");
    return json_get(fields, "script") || json_count(json_get(fields, "command")) ||
           json_count(json_get(main, "command"));
}

static const char *find_attempt_metadata(Arena *arena, const Json *fields) {
    static const char *const KEYS[] = {LABEL_STEP, LABEL_INDEX,        LABEL_ATTEMPT,
                                       LABEL_TURN, LABEL_TURN_ATTEMPT, ANNOTATION_CELL};
    const char *text = text_format(arena, "%s%s", json_encode(arena, json_get(fields, "env")),
                                   json_encode(arena, json_get(fields, "pod")));
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (text_contains(text, text_format(arena, "s['%s']\"", KEYS[i]))) // a fieldPath's end
            return KEYS[i];
    return NULL;
}

static const char *find_reader_of_attempt_files(const Json *containers) {
    for (size_t i = 0; i < json_count(containers); i++) {
        const char *name = json_get_string(json_at(containers, i), "name");
        const Json *mounts = json_get(json_at(containers, i), "volumeMounts");
        if (!text_equal(name, "main") && !text_equal(name, "pawl-helper") &&
            (json_find(mounts, "name", INPUTS_VOLUME) || json_find(mounts, "name", "pawl-outputs")))
            return name;
    }
    return NULL;
}

const char *step_fields_warm_obstacle(Arena *arena, const Json *fields) {
    const char *key = find_attempt_metadata(arena, fields);
    if (key)
        return text_format(arena,
                           "a fieldRef reads %s, which a shared pod lacks; use inputs, or "
                           "variables such as PAWL_INDEX",
                           key);
    const Json *spec = json_path(fields, "pod.spec");
    const char *reader = text_or(find_reader_of_attempt_files(json_get(spec, "initContainers")),
                                 find_reader_of_attempt_files(json_get(spec, "containers")));
    if (reader)
        return text_format(arena,
                           "container %s mounts an attempt's files, but starts once for all "
                           "attempts; set warm: false",
                           text_printable(arena, span_of(reader)));
    const Json *main = json_find(json_get(spec, "containers"), "name", "main");
    const Json *mounts = json_get(main, "volumeMounts");
    if (json_find(mounts, "name", INPUTS_VOLUME) &&
        !json_find(mounts, "mountPath", INPUTS_DIRECTORY))
        return "a mount moves " INPUTS_DIRECTORY ", which a warm pod needs; give each input a path";
    return NULL;
}

bool path_is_within(const char *path, const char *directory) {
    size_t length = strlen(text_or(directory, ""));
    while (length && directory[length - 1] == '/')
        length--;
    return length && !strncmp(path, directory, length) && (!path[length] || path[length] == '/');
}
