// Draws the views of pkg/view for a terminal. Nothing here reads an object.
#pragma once

#include "cli/canvas.h"
#include "view/object_views.h"

typedef struct {
    Canvas *canvas;
    WallTime now;
    const char *flags; // to add to a suggested command, such as " -n team"
    size_t max_lines;  // 0: no limit. Past it, quiet steps are left out first.
} Drawing;

void draw_run(const Drawing *drawing, const RunView *run);
void draw_runs(const Drawing *drawing, const RunSummaries *runs, size_t max_rows,
               bool shows_namespace);
// Those of `runs` that ended badly, and how to look into the oldest.
void draw_failed_runs(const Drawing *drawing, const RunSummaries *runs);
void draw_pipeline(const Drawing *drawing, const PipelineView *pipeline);
void draw_environment(const Drawing *drawing, const EnvironmentView *environment);
void draw_queue(const Drawing *drawing, const QueueView *queue);

// Their parts.
void draw_steps(const Drawing *drawing, const RunView *run, size_t max_rows);
void draw_heading(const Drawing *drawing, Heading heading, const char *detail);
void draw_advice(const Drawing *drawing, const Advice *advice);
void draw_fact(const Drawing *drawing, const char *label, Style style, const char *text); // if any

Style style_of(Health health);
const char *elapsed_text(Arena *arena, Interval interval);             // "" if it has not begun
const char *backfill_text(Arena *arena, const BackfillView *backfill); // NULL if there is none
const char *progress_text(Arena *arena, const RunSummary *run);        // "2/4", or NULL
