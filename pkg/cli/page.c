#include "cli/page.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { NARROWEST_WRAP = 24, WRAP_INDENT = 4, MAX_COLUMNS = 10000 };

static const char *const STYLE_CODES[] = {
    [STYLE_BOLD] = "\x1b[1m", [STYLE_DIM] = "\x1b[2m",   [STYLE_GOOD] = "\x1b[32m",
    [STYLE_BAD] = "\x1b[31m", [STYLE_WARN] = "\x1b[33m", [STYLE_ACTIVE] = "\x1b[36m",
};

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

typedef struct {
    Span shown; // the character, or a harmless stand-in
    size_t width;
} Character;

static bool reorders_text(wchar_t code) {
    return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

static Character take_character(Span *rest) {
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

static size_t span_width(Span text) {
    size_t width = 0;
    while (text.length)
        width += take_character(&text).width;
    return width;
}

size_t display_width(const char *text) {
    return span_width(span_of(text));
}

// The longest start of `text` that fits in `width`.
static Span fitting(Span text, size_t width) {
    Span rest = text;
    for (size_t used = 0; rest.length;) {
        Span after = rest;
        used += take_character(&after).width;
        if (used > width)
            break;
        rest = after;
    }
    return (Span){text.data, text.length - rest.length};
}

const char *page_glyph(const Page *page, const char *unicode, const char *ascii) {
    return page->terminal.has_unicode ? unicode : ascii;
}

size_t page_room(const Page *page) {
    size_t columns = page->terminal.columns;
    return columns ? columns - MIN(columns, page->column) : SIZE_MAX;
}

static void put(Page *page, Style style, Span text) {
    if (!text.length)
        return;
    page->text.arena = page->arena;
    for (; page->spaces_owed; page->spaces_owed--)
        builder_add_char(&page->text, ' ');
    const char *code = page->terminal.has_color ? STYLE_CODES[style] : NULL;
    builder_add(&page->text, text_or(code, ""));
    while (text.length) {
        Character character = take_character(&text);
        builder_add_span(&page->text, character.shown);
        page->column += character.width;
    }
    builder_add(&page->text, code ? "\x1b[0m" : "");
}

static void put_within(Page *page, Style style, const char *text, size_t width) {
    Span whole = span_of(text);
    width = MIN(width, page_room(page));
    if (fitting(whole, width).length == whole.length) {
        put(page, style, whole);
    } else if (width > 0) {
        put(page, style, fitting(whole, width - 1));
        put(page, style, span_of(page_glyph(page, "…", "~")));
    }
}

void page_add(Page *page, Style style, const char *text) {
    put_within(page, style, text, SIZE_MAX);
}

void page_skip(Page *page, size_t columns) {
    columns = MIN(columns, page_room(page));
    page->spaces_owed += columns;
    page->column += columns;
}

void page_cell(Page *page, Style style, const char *text, size_t width) {
    size_t end = page->column + width;
    put_within(page, style, text, width ? width - 1 : 0);
    page_skip(page, end - page->column);
}

void page_end_line(Page *page) {
    page->text.arena = page->arena;
    builder_add_char(&page->text, '\n');
    page->column = 0;
    page->spaces_owed = 0;
    page->lines++;
}

// `joint` ends each line that is broken at a space.
static void wrap(Page *page, Style style, const char *text, const char *joint) {
    size_t indent = page->column;
    if (indent > WRAP_INDENT && page_room(page) < MIN(NARROWEST_WRAP, display_width(text))) {
        page_end_line(page);
        indent = page->terminal.columns > NARROWEST_WRAP ? WRAP_INDENT : 0;
    }
    Span rest = span_of(text);
    do {
        page_skip(page, indent - page->column);
        Span line = fitting(rest, page_room(page));
        const char *space = NULL;
        if (line.length < rest.length)
            space = memrchr(rest.data, ' ', line.length + 1 - MIN(line.length, strlen(joint)));
        if (space)
            line.length = (size_t)(space - rest.data);
        put(page, style, line);
        page_add(page, style, space ? joint : "");
        page_end_line(page);
        size_t taken = line.length + (space != NULL);
        rest = (Span){rest.data + taken, taken ? rest.length - taken : 0};
    } while (rest.length);
}

void page_wrap(Page *page, Style style, const char *text) {
    wrap(page, style, text, "");
}

void page_command(Page *page, Style style, const char *text) {
    wrap(page, style, text, " \\");
}

void page_heading(Page *page, const char *text) {
    page_end_line(page);
    page_wrap(page, STYLE_BOLD, text);
}

void page_table(Page *page, const TextList *cells, size_t columns) {
    enum { GAP = 2 };
    size_t *widths = ARENA_ARRAY(page->arena, size_t, columns);
    size_t widest = page->terminal.columns ? page->terminal.columns / 2 : SIZE_MAX;
    for (size_t i = 0; i < cells->count; i++) {
        size_t width = display_width(cells->items[i]) + GAP;
        widths[i % columns] = MAX(widths[i % columns], MIN(width, widest));
    }
    for (size_t i = 0; i < cells->count; i++) {
        Style style = i < columns ? STYLE_DIM : STYLE_PLAIN;
        if ((i + 1) % columns) {
            page_cell(page, style, cells->items[i], widths[i % columns]);
        } else {
            page_add(page, style, cells->items[i]);
            page_end_line(page);
        }
    }
}

void page_print(const Page *page) {
    fputs(builder_text(&page->text), stdout);
    fflush(stdout);
}

void display_show(Display *display, const Page *page, bool is_last) {
    const Terminal *terminal = &page->terminal;
    // A resized terminal has rewrapped the old lines, so where they begin is not known.
    if (display->lines && (terminal->columns != display->terminal.columns ||
                           terminal->rows != display->terminal.rows))
        fputs("\x1b[H", stdout);
    else if (display->lines)
        printf("\r\x1b[%zuA", display->lines);
    *display = (Display){.terminal = *terminal};

    size_t most = is_last || terminal->rows < 2 ? SIZE_MAX : terminal->rows - 1;
    Span line;
    for (Span rest = span_of(builder_text(&page->text));
         display->lines < most && span_split(&rest, '\n', &line); display->lines++)
        printf("\x1b[2K%.*s\n", (int)line.length, line.data);
    fputs("\x1b[J", stdout);
    fflush(stdout);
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
