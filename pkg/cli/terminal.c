#include "cli/terminal.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { MAX_COLUMNS = 10000 };

static bool locale_is_utf8(void) {
    static const char *const NAMES[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const char *locale = getenv(NAMES[i]);
        if (!text_is_empty(locale))
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

Terminal terminal_probe(void) {
    // Kubernetes speaks UTF-8 whatever the user's locale is, so widths are measured in that.
    bool can_measure = setlocale(LC_CTYPE, "C.UTF-8") != NULL;
    bool is_terminal = isatty(STDOUT_FILENO);
    Terminal terminal = {.is_terminal = is_terminal,
                         .is_live = is_terminal && !text_equal(getenv("TERM"), "dumb"),
                         .has_unicode = can_measure && locale_is_utf8()};
    terminal.has_color = terminal.is_live && text_is_empty(getenv("NO_COLOR"));
    struct winsize size = {0};
    int64_t columns = 0;
    if (is_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col) {
        terminal.columns = size.ws_col;
        terminal.rows = size.ws_row;
    } else if (span_to_int(span_of(getenv("COLUMNS")), &columns) && columns > 0) {
        terminal.columns = (size_t)MIN(columns, MAX_COLUMNS);
    } else if (terminal.is_live) {
        terminal.columns = 80;
        terminal.rows = 24;
    }
    return terminal;
}

bool output_is_broken(void) {
    return fflush(stdout) != 0 || ferror(stdout);
}

static bool reorders_text(wchar_t code) {
    return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

Character take_character(Span *rest) {
    mbstate_t state = {0};
    wchar_t code = 0;
    size_t length = mbrtowc(&code, rest->data, rest->length, &state);
    bool is_valid = length > 0 && length <= rest->length;
    Span bytes = {rest->data, is_valid ? length : 1};
    *rest = (Span){rest->data + bytes.length, rest->length - bytes.length};
    if (is_valid && (code == '\n' || code == '\t' || code == '\r'))
        return (Character){span_of(" "), 1};
    int width = is_valid && !reorders_text(code) ? wcwidth(code) : -1;
    return width < 0 ? (Character){span_of("?"), 1} : (Character){bytes, (size_t)width};
}

// The length of the colour code that `text` starts with, or 0.
static size_t color_code_length(Span text) {
    if (text.length < 3 || text.data[0] != '\x1b' || text.data[1] != '[')
        return 0;
    size_t end = 2;
    while (end < text.length && text.data[end] && strchr("0123456789;", text.data[end]))
        end++;
    return end < text.length && text.data[end] == 'm' ? end + 1 : 0;
}

Span terminal_defuse(Arena *arena, Span line) {
    Builder out = {.arena = arena};
    while (line.length) {
        size_t code = color_code_length(line);
        if (code) {
            line = (Span){line.data + code, line.length - code};
            continue;
        }
        bool is_tab = line.data[0] == '\t';
        Span shown = take_character(&line).shown;
        builder_add_span(&out, is_tab ? span_of("\t") : shown);
    }
    return (Span){builder_text(&out), out.length};
}
