// Redraws a page in place.
#pragma once

#include "cli/page.h"

typedef struct {
    Terminal terminal;
    size_t lines;
} Display;

// Only the last page of a display may be taller than the terminal; any other is cut to fit.
void display_show(Display *display, const Page *page, bool is_last);
