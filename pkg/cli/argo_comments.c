#include "cli/argo_comments.h"

#include <string.h>

const char *argo_comments_at_top(Arena *arena, Span file, const YamlDocument *document) {
    size_t line = yaml_locate(document, "kind").line;
    Builder heading = {.arena = arena};
    bool is_at_top = true;
    size_t number = 1;
    Span each;
    Span rest = file;
    if (text_starts_with(rest.data, BYTE_ORDER_MARK))
        rest = (Span){rest.data + 3, rest.length - 3};
    for (; number < line && span_split(&rest, '\n', &each); number++) {
        each.length = MIN(each.length, strcspn(each.data, "\r"));
        const char *text = text_from_span(arena, each);
        if (text_starts_with(text, "---") && !is_at_top) {
            heading.length = 0;
            is_at_top = true;
        } else if (*text == '#' && is_at_top && !text_contains(text, "yaml-language-server:")) {
            builder_format(&heading, "%s\n", text_printable(arena, each));
        } else if (*text && *text != '#' && !text_starts_with(text, "---")) {
            is_at_top = false;
        }
    }
    return text_from_span(arena, (Span){builder_text(&heading), heading.length});
}

// A line that is further in than the entry belongs to the one before, perhaps to its script.
static void add_comments_above(Builder *out, Span file, YamlPosition entry) {
    Span each;
    for (size_t number = 1; number < entry.line && span_split(&file, '\n', &each); number++) {
        size_t indent = strspn(each.data, " ");
        if (each.data[indent] == '#' && indent < entry.column)
            builder_format(out, "%s\n", text_printable(out->arena, each));
        else
            out->length = 0;
    }
}

const char *argo_comments_of(Arena *arena, Span file, const YamlDocument *document,
                             const ArgoProduct *product) {
    Builder out = {.arena = arena};
    if (product->template_field)
        add_comments_above(&out, file, yaml_locate(document, product->template_field));
    Span line;
    for (size_t i = 0; i < product->notes.count; i++)
        for (Span rest = span_of(product->notes.items[i]); span_split(&rest, '\n', &line);)
            if (line.length)
                builder_format(&out, "# %s\n", text_printable(arena, line));
    return text_from_span(arena, (Span){builder_text(&out), out.length});
}
