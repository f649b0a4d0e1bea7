#include "argo/names.h"

#include <ctype.h>

enum { LABEL_LENGTH = 63, ROOM_FOR_NUMBER = 6 };

static const char *words_of(Arena *arena, const char *name, char separator, int (*to_case)(int)) {
    Builder out = {.arena = arena};
    bool is_between = false;
    for (const unsigned char *at = (const unsigned char *)text_or(name, ""); *at; at++) {
        if (*at >= 0x80 || !isalnum(*at)) {
            is_between = out.length > 0;
            continue;
        }
        if (is_between)
            builder_add_char(&out, separator);
        builder_add_char(&out, (char)to_case(*at));
        is_between = false;
    }
    return builder_text(&out);
}

static const char *cut_to(Arena *arena, const char *label, size_t length) {
    length = MIN(length, strlen(label));
    while (length && label[length - 1] == '-')
        length--;
    return text_from_span(arena, (Span){label, length});
}

const char *name_as_label(Arena *arena, const char *name) {
    const char *label = words_of(arena, name, '-', tolower);
    if (strlen(label) <= LABEL_LENGTH)
        return *label ? label : "main";
    uint32_t hash = 2166136261U; // FNV-1a, so that names which differ late stay apart
    for (const char *at = label; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 16777619U;
    return text_format(arena, "%s-%05x", cut_to(arena, label, LABEL_LENGTH - ROOM_FOR_NUMBER),
                       hash >> 12U);
}

const char *name_as_variable(Arena *arena, const char *name) {
    const char *words = words_of(arena, name, '_', toupper);
    return text_format(arena, "ARG_%.60s", *words ? words : "VALUE");
}

const char *name_unique(Arena *arena, TextList *taken, const char *name) {
    const char *stem = cut_to(arena, name, LABEL_LENGTH - ROOM_FOR_NUMBER);
    char separator = text_starts_with(name, "ARG_") ? '_' : '-';
    for (size_t number = 2; text_list_has(taken, name); number++)
        name = text_format(arena, "%s%c%zu", stem, separator, number);
    VECTOR_PUSH(arena, taken, name);
    return name;
}

const char *name_of_shared(Arena *arena, const char *library, const char *template) {
    return name_as_label(arena,
                         text_format(arena, "%s-%s", text_or(library, ""), text_or(template, "")));
}

const char *name_of_artifact(Arena *arena, const Json *parameters, const char *name) {
    return json_find(parameters, "name", name) ? text_format(arena, "%s-file", name) : name;
}

const char *name_of_global(Arena *arena, const char *variable) {
    return text_format(arena, "global-%s%s", strrchr(variable, '.') + 1,
                       text_contains(variable, ".artifacts.") ? "-file" : "");
}

const char *input_variable(Arena *arena, const char *sort, const char *name) {
    return text_format(arena, "inputs.%s.%s", sort, name);
}

const char *name_in(const Json *entry) {
    return text_or(json_get_string(entry, "name"), "");
}
