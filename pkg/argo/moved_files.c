// Pawl's files have fixed paths and arrive whole. Where Argo's path is computed, names a part of
// a directory or is on a lasting volume, a shell around the command copies between the two.
#include "argo/call.h"
#include "argo/container.h"
#include "argo/names.h"

typedef struct {
    const Site *site;
    const Json *template, *container;
    Json *env;
    Builder before, after;
} Moves;

// Gives the shell's word for it.
static const char *add_variable(Moves *moves, const char *name, const char *ending,
                                const char *value) {
    Arena *arena = moves->site->arena;
    const char *variable = text_format(arena, "%s_%s", name_as_variable(arena, name), ending);
    Json *entry = json_append_object(moves->env);
    json_put_string(entry, "name", variable);
    json_put_string(entry, "value", value);
    return text_format(arena, "\"$%s\"", variable);
}

static bool is_computed(const Site *site, const Json *path) {
    return !tags_scalar(site, path).constant;
}

// Argo writes an input to the volume that its path is on, and Pawl mounts it over that.
static bool must_reach_volume(const Moves *moves, const Json *input) {
    const Site *site = moves->site;
    const Json *mount = container_mount_holding(moves->container, json_get_string(input, "path"));
    if (!mount)
        return false;
    const Json *volume = json_find(json_get(moves->template, "volumes"), "name", name_in(mount));
    if (!volume && site->draft)
        volume =
            json_find(json_get(site->draft->manifest->spec, "volumes"), "name", name_in(mount));
    bool lasts = !json_has(volume, "emptyDir");
    bool can_copy =
        json_count(container_command(site, moves->container)) && !json_get_bool(input, "optional");
    if ((lasts && !can_copy) || json_count(json_get(moves->template, "sidecars")) ||
        json_count(json_get(moves->template, "initContainers")))
        site_warn(site,
                  "the artifact %s is not put on the volume %s before the pod starts, so only main "
                  "can count on it; copy it there in an earlier step if others read it",
                  name_in(input), name_in(mount));
    return lasts && can_copy;
}

static const Json *moved_input(Moves *moves, const Json *input) {
    const Site *site = moves->site;
    Arena *arena = site->arena;
    const char *name = name_in(input);
    const char *part = input_variable(arena, SUB_PATHS, name);
    bool has_part = false;
    for (const Binding *each = site->bindings; each; each = each->next)
        has_part |= text_equal(each->variable, part);
    if (!json_get_string(input, "path") || json_get(input, "git") ||
        (!has_part && !is_computed(site, json_get(input, "path")) &&
         !must_reach_volume(moves, input)))
        return input;
    const char *to = add_variable(moves, name, "PATH", json_get_string(input, "path"));
    const char *whole = shell_word(arena, text_format(arena, "/pawl/inputs/%s", name));
    const char *from = whole;
    if (has_part) {
        add_variable(moves, name, "PART", text_format(arena, "{{%s}}", part));
        const char *variable = name_as_variable(arena, name);
        from = text_format(arena, "%s\"${%s_PART:+/$%s_PART}\"", whole, variable, variable);
    }
    builder_format(&moves->before, "mkdir -p \"$(dirname %s)\" && cp -RHT %s %s || exit\n", to,
                   from, to);
    if (json_get_bool(input, "optional"))
        site_refuse(site,
                    "the optional artifact %s must have a fixed path and come whole; give it one",
                    name);
    Json *changed = json_shallow_copy(arena, input);
    json_remove(changed, "path");
    return changed;
}

// `key` is where the path is in `output`.
static const Json *moved_output(Moves *moves, const Json *output, const char *key,
                                const char *file) {
    Arena *arena = moves->site->arena;
    const char *path = json_string(json_path(output, key));
    if (!path || !is_computed(moves->site, json_path(output, key)))
        return output;
    const char *from = add_variable(moves, file, "OUTPUT", path);
    const char *to = text_format(arena, "/pawl/outputs/%s", file);
    builder_format(&moves->after, "[ ! -e %s ] || cp -aT %s %s || exit\n", from, from,
                   shell_word(arena, to));
    Json *changed = json_shallow_copy(arena, output);
    put_at(arena, changed, key, json_new_string(arena, to));
    return changed;
}

static void move_all(Moves *moves, Json *template) {
    Arena *arena = moves->site->arena;
    const Json *inputs = json_path(template, "inputs.artifacts");
    const Json *parameters = json_path(template, "outputs.parameters");
    const Json *artifacts = json_path(template, "outputs.artifacts");
    Json *lists[] = {json_new_list(arena), json_new_list(arena), json_new_list(arena)};
    for (size_t i = 0; i < json_count(inputs); i++)
        json_append(lists[0], moved_input(moves, json_at(inputs, i)));
    for (size_t i = 0; i < json_count(parameters); i++)
        json_append(lists[1], moved_output(moves, json_at(parameters, i), "valueFrom.path",
                                           name_in(json_at(parameters, i))));
    for (size_t i = 0; i < json_count(artifacts); i++)
        json_append(lists[2], moved_output(moves, json_at(artifacts, i), "path",
                                           name_of_artifact(arena, parameters,
                                                            name_in(json_at(artifacts, i)))));
    put_at(arena, template, "inputs.artifacts", lists[0]);
    put_at(arena, template, "outputs.parameters", lists[1]);
    put_at(arena, template, "outputs.artifacts", lists[2]);
}

const Json *artifacts_with_moves(const Site *site, const Json *template) {
    Arena *arena = site->arena;
    const char *key = json_get(template, "script") ? "script" : "container";
    const Json *given = json_get(template, key);
    Moves moves = {site, template, given, json_new_list(arena), {.arena = arena}, {.arena = arena}};
    Json *changed = json_shallow_copy(arena, template);
    move_all(&moves, changed);
    if (!json_count(moves.env))
        return template;
    const Json *command = container_command(site, given);
    if (!json_count(command))
        container_refuse_wrapping(site, given, "a file with a computed path");
    site_warn(site, "Pawl's files have fixed paths and are on no volume of yours, so a shell now "
                    "copies some before or after the "
                    "command, and the image needs sh and cp; use /pawl/inputs and /pawl/outputs to "
                    "save that");
    const char *script = moves.after.length
                             ? text_format(arena, "%s\"$@\"\nstatus=$?\n%sexit $status\n",
                                           builder_text(&moves.before), builder_text(&moves.after))
                             : text_format(arena, "%sexec \"$@\"\n", builder_text(&moves.before));
    const char *const shell[] = {"sh", "-c", script, "sh"};
    Json *words = json_new_list(arena);
    for (size_t i = 0; i < COUNT_OF(shell); i++)
        json_append(words, json_new_string(arena, shell[i]));
    for (size_t i = 0; i < json_count(command); i++)
        json_append(words, json_at(command, i));
    Json *container = json_edit_object(changed, key);
    json_set(container, "command", words);
    for (size_t i = 0; i < json_count(moves.env); i++)
        json_append(json_edit_list(container, "env"), json_at(moves.env, i));
    return changed;
}
