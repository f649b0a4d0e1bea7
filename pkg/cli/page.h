// Text laid out for a terminal. Whatever is added is only ever shown: no byte of it can act on the
// terminal or pass its right edge.
#pragma once

#include "cli/terminal.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_BAD,
    STYLE_WARN,
    STYLE_ACTIVE,
} Style;

// `Page page = {.arena = arena, .terminal = terminal}`.
typedef struct {
    Arena *arena;
    Terminal terminal;
    Builder text;
    size_t column, spaces_owed, lines;
} Page;

size_t display_width(const char *text);
const char *page_glyph(const Page *page, const char *unicode, const char *ascii);
size_t page_room(const Page *page); // the columns left on this line

void page_add(Page *page, Style style, const char *text); // cut at the edge
void page_skip(Page *page, size_t columns);
// Cut or padded to `width`, of which the last column is always blank.
void page_cell(Page *page, Style style, const char *text, size_t width);
void page_end_line(Page *page);

// Goes on over as many lines as it needs, under where it began, and ends the last.
void page_wrap(Page *page, Style style, const char *text);
void page_command(Page *page, Style style, const char *text); // so that a shell takes it whole
void page_heading(Page *page, const char *text);              // after a blank line

// `cells` holds rows of `columns` texts each, the first being the heading.
void page_table(Page *page, const TextList *cells, size_t columns);

void page_print(const Page *page);
