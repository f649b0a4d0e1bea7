#include "file/job.h"

enum { JOB_VERSION = 1 };

static void encode_lists(Json *fields, const Job *job) {
    for (size_t i = 0; i < job->places.count; i++) {
        const JobPlace *place = &job->places.items[i];
        Json *entry = json_append_object(json_edit_list(fields, "places"));
        json_put_string(entry, "name", place->name);
        json_put(entry, "location", place->home.location);
        json_put_string(entry, "root", place->home.root);
        json_put_string(entry, "mount", place->mount);
    }
    for (size_t i = 0; i < job->inputs.count; i++) {
        const JobInput *input = &job->inputs.items[i];
        Json *entry = json_append_object(json_edit_list(fields, "inputs"));
        json_put_string(entry, "name", input->name);
        json_set(entry, "value", input->value);
        json_put_flag(entry, "files", input->is_files);
        json_put_flag(entry, "mounted", input->is_mounted);
        if (input->mode != JOB_NO_MODE)
            json_set_int(entry, "mode", input->mode);
    }
    for (size_t i = 0; i < job->outputs.count; i++) {
        const JobOutput *output = &job->outputs.items[i];
        Json *entry = json_append_object(json_edit_list(fields, "outputs"));
        json_put_string(entry, "name", output->name);
        json_put_string(entry, "path", output->path);
        json_put_string(entry, "key", output->key);
        json_put_flag(entry, "file", output->is_file);
        json_put_flag(entry, "optional", output->is_optional);
    }
}

const char *job_encode(Arena *arena, const Job *job) {
    Json *fields = json_new_object(arena);
    json_set_int(fields, "version", JOB_VERSION);
    json_put_flag(fields, "wrapped", job->is_wrapped);
    json_put_string(fields, "home", job->home);
    json_put_string(fields, "outputFile", job->output_file);
    json_put_string(fields, "log", job->log_key);
    json_put_count(fields, "timeoutMs", job->timeout_ms);
    json_put_string(fields, "series", job->series);
    json_put_count(fields, "turn", job->turn);
    json_put_time(fields, "runCreatedAt", job->run_created_at);
    encode_lists(fields, job);
    return json_encode(arena, fields);
}

static void decode_lists(Arena *arena, const Json *fields, Job *job) {
    const Json *list = json_get(fields, "places");
    for (size_t i = 0; i < json_count(list); i++) {
        const Json *entry = json_at(list, i);
        FileHome home = {json_get(entry, "location"), text_or(json_get_string(entry, "root"), "")};
        VECTOR_PUSH(
            arena, &job->places,
            (JobPlace){json_get_string(entry, "name"), home, json_get_string(entry, "mount")});
    }
    list = json_get(fields, "inputs");
    for (size_t i = 0; i < json_count(list); i++) {
        const Json *entry = json_at(list, i);
        VECTOR_PUSH(arena, &job->inputs,
                    (JobInput){text_or(json_get_string(entry, "name"), ""),
                               json_get(entry, "value"), json_get_bool(entry, "files"),
                               json_get_bool(entry, "mounted"),
                               (int)json_get_int(entry, "mode", JOB_NO_MODE)});
    }
    list = json_get(fields, "outputs");
    for (size_t i = 0; i < json_count(list); i++) {
        const Json *entry = json_at(list, i);
        VECTOR_PUSH(arena, &job->outputs,
                    (JobOutput){text_or(json_get_string(entry, "name"), ""),
                                json_get_string(entry, "path"), json_get_string(entry, "key"),
                                json_get_bool(entry, "file"), json_get_bool(entry, "optional")});
    }
}

bool job_decode(Arena *arena, Span text, Job *job, Error *error) {
    const Json *fields = json_parse_or_null(arena, text);
    if (json_get_int(fields, "version", 0) != JOB_VERSION)
        return error_set(error, ERROR_INVALID,
                         "this pawl-helper cannot read its job; --helper-image must name the "
                         "operator's own image");
    *job = (Job){
        .is_wrapped = json_get_bool(fields, "wrapped"),
        .home = json_get_string(fields, "home"),
        .output_file = json_get_string(fields, "outputFile"),
        .log_key = json_get_string(fields, "log"),
        .timeout_ms = json_get_int(fields, "timeoutMs", 0),
        .series = json_get_string(fields, "series"),
        .turn = json_get_int(fields, "turn", 0),
        .run_created_at = json_get_time(fields, "runCreatedAt"),
    };
    decode_lists(arena, fields, job);
    return true;
}

const JobPlace *job_place(const Job *job, const char *name) {
    for (size_t i = 0; name && i < job->places.count; i++)
        if (text_equal(job->places.items[i].name, name))
            return &job->places.items[i];
    return NULL;
}
