// Where artifacts come from, and how they reach a pod.
#include "argo/call.h"
#include "argo/fields.h"
#include "argo/names.h"
#include "argo/translate.h"
#include "argo/variables.h"

static Term as_file(const Site *site, Term address) {
    const char *code = address.code;
    if (!address.constant || text_contains(code, ".tgz") || text_contains(code, ".tar") ||
        text_contains(code, ".zip"))
        site_warn(site, "Argo unpacks an archive, and Pawl gives the file as it is; unpack it in "
                        "the step");
    return TERM(site->arena, "file($1)", RANK_ATOM, SORT_TEXT, address);
}

// Whether some template writes an artifact below the key, which is how Argo gathers a loop's files.
static bool is_written_below(const Catalog *catalog, const char *key) {
    const char *directory = text_format(catalog->arena, "%s/", key);
    for (size_t i = 0; i < catalog->manifests.count; i++) {
        const Manifest *manifest = catalog->manifests.items[i];
        for (size_t j = 0; j < manifest->templates.count; j++) {
            const Json *outputs = template_outputs(manifest->templates.items[j], "artifacts");
            for (size_t k = 0; k < json_count(outputs); k++)
                if (text_starts_with(json_string(json_path(json_at(outputs, k), "s3.key")),
                                     directory))
                    return true;
        }
    }
    return false;
}

// With no bucket, a key is in the artifact repository, whose place the Store takes.
static Term from_s3(const Site *site, const Json *s3) {
    Arena *arena = site->arena;
    const char *bucket = scalar_text(arena, json_get(s3, "bucket"));
    const char *key = text_or(scalar_text(arena, json_get(s3, "key")), "");
    if (is_written_below(site->catalog, key))
        key = text_format(arena, "%s/", key);
    const char *advice = *key && key[strlen(key) - 1] == '/'
                             ? NULL
                             : ", and is not unpacked; end the key with / if it names a directory";
    if (bucket)
        site_warn(site, "this is read from the server of the run's Store, with that one's key%s",
                  text_or(advice, "; let that key read the bucket"));
    else if (advice)
        site_warn(site, "this is read from the run's Store, under its prefix%s", advice);
    const char *url = bucket ? text_format(arena, "s3://%s/%s", bucket, key)
                             : text_format(arena, "store://%s", key);
    return TERM(arena, "file($1)", RANK_ATOM, SORT_TEXT, tags_term(site, url));
}

static Term from_web(const Site *site, const Json *http) {
    Term address = tags_scalar(site, json_get(http, "url"));
    if (json_get(http, "auth") || json_get(http, "headers") ||
        text_starts_with(address.code, "'http:"))
        return site_refuse(site,
                           "Pawl downloads only from https:// and sends no credentials; fetch "
                           "it in the step");
    return as_file(site, address);
}

Term artifact_term(const Site *site, const Json *artifact) {
    if (json_get(artifact, "subPath"))
        return site_refuse(site_at(site, "subPath"),
                           "only a container can take a part of a directory; "
                           "move subPath to the step that calls one");
    return artifact_whole_term(site, artifact);
}

Term artifact_whole_term(const Site *site, const Json *artifact) {
    static const char *const OTHERS[] = {"gcs", "azure", "oss", "hdfs", "artifactory", "plugin"};
    fields_check(site, artifact, FIELDS_OF_ARTIFACT);
    if (json_get(artifact, "from"))
        return tags_scalar(site_at(site, "from"), json_get(artifact, "from"));
    if (json_get(artifact, "fromExpression"))
        return translate_field(site_at(site, "fromExpression"),
                               json_get(artifact, "fromExpression"));
    if (json_get(artifact, "raw"))
        return tags_scalar(site_at(site, "raw"), json_path(artifact, "raw.data"));
    if (json_get(artifact, "s3"))
        return from_s3(site_at(site, "s3"), json_get(artifact, "s3"));
    if (json_get(artifact, "http"))
        return from_web(site_at(site, "http"), json_get(artifact, "http"));
    if (json_get(artifact, "git"))
        return site_refuse(site_at(site, "git"),
                           "only a container's own input can be cloned; move git to the "
                           "inputs.artifacts of the template that reads it");
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (json_get(artifact, OTHERS[i]))
            return site_refuse(site_at(site, "%s", OTHERS[i]),
                               "Pawl reads files only from S3 and https://; use the store's S3 "
                               "interface, or fetch it in the step");
    return (Term){0};
}

void artifact_add_file(const Site *site, const Json *input, Term value, Json *step) {
    Arena *arena = site->arena;
    if (term_is(value, "null"))
        return;
    Term place = tags_scalar(site, json_get(input, "path"));
    if (!place.constant)
        site_refuse(site, "an input's path cannot be computed; give it a fixed path");
    Span path = json_span(place.constant);
    while (path.length > 1 && path.data[path.length - 1] == '/')
        path.length--;
    const Json *expression = site_expression(site, value);
    Json *file = json_new_object(arena);
    json_set(file, "value", expression);
    json_put_string(file, "path", text_from_span(arena, path));
    json_put(file, "mode", json_get(input, "mode"));
    if (json_get_bool(input, "recurseMode"))
        site_warn(site, "the files of a directory keep their own modes; run chmod -R in the step");
    json_set(json_edit_object(step, "inputFiles"), name_in(input),
             json_count(file) > 1 ? file : expression);
}

void artifacts_add_inputs(const Site *site, const Json *template, Json *step) {
    const Json *inputs = json_path(template, "inputs.artifacts");
    for (size_t i = 0; i < json_count(inputs); i++) {
        const Json *input = json_at(inputs, i);
        const Site *at = site_at(site, "inputs.artifacts[%zu]", i);
        if (!json_get(input, "git"))
            artifact_add_file(
                at, input,
                variable_term(at, input_variable(site->arena, "artifacts", name_in(input))), step);
    }
}
