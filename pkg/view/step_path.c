#include "view/step_path.h"

bool step_path_take(Span *rest, PathPart *part) {
    Span text = {0};
    span_split(rest, '/', &text);
    bool has_index = text.length && memchr(text.data, '[', text.length);
    *part = (PathPart){.index = NO_INDEX};
    span_split(&text, '[', &part->name);
    return !has_index ||
           (text.length && text.data[text.length - 1] == ']' &&
            span_to_int((Span){text.data, text.length - 1}, &part->index) && part->index >= 0);
}

Span step_path_top(const char *path) {
    Span rest = span_of(path);
    PathPart part;
    step_path_take(&rest, &part);
    return part.name;
}
