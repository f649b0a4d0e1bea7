#include "kube/token.h"

#include <ctype.h>

bool header_value_is_safe(Span value) {
    for (size_t i = 0; i < value.length; i++)
        if (iscntrl((unsigned char)value.data[i]))
            return false;
    return true;
}

bool token_read(Io *io, Arena *arena, const char *path, const char **token, Error *error) {
    Span text;
    if (!io->read_file(io, arena, path, &text, error))
        return false;
    while (text.length && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    while (text.length && isspace((unsigned char)*text.data))
        text = (Span){text.data + 1, text.length - 1};
    if (!text.length || !header_value_is_safe(text))
        return error_set(error, ERROR_INVALID, "%s must hold a token, on one line", path);
    *token = text_from_span(arena, text);
    return true;
}
