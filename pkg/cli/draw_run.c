// The frame around a run's steps.
#include "cli/draw.h"
#include "view/store_view.h"

enum { OUTPUT_BYTES = 300, MAX_OUTPUTS_SHOWN = 20 };

static void draw_outputs(const Drawing *drawing, const Json *outputs) {
    Arena *arena = drawing->canvas->arena;
    size_t shown = 0;
    for (JsonMember member = json_members(outputs); json_next(&member); shown++) {
        if (shown == MAX_OUTPUTS_SHOWN) {
            draw_fact(drawing, "", STYLE_DIM, "and more; see -o yaml");
            break;
        }
        const char *value = text_head(arena, value_in_brief(arena, member.value), OUTPUT_BYTES);
        draw_fact(drawing, shown ? "" : "Outputs", STYLE_PLAIN,
                  text_format(arena, "%s = %s", member.key, value));
    }
}

static void draw_with_rows(const Drawing *drawing, const RunView *run, size_t max_rows) {
    Arena *arena = drawing->canvas->arena;
    const RunSummary *summary = &run->summary;
    const char *progress = progress_text(arena, summary);
    Builder detail = {.arena = arena};
    if (progress)
        builder_format(&detail, "%s steps  ", progress);
    builder_add(&detail, elapsed_text(arena, summary->activity.interval));
    draw_heading(drawing, summary->heading, builder_text(&detail));
    draw_fact(drawing, "Pipeline", STYLE_PLAIN, summary->pipeline);
    draw_fact(drawing, "Resumes", STYLE_PLAIN, run->resumes);
    draw_steps(drawing, run, max_rows);
    draw_outputs(drawing, summary->activity.outputs);
    draw_advice(drawing, &run->advice);
}

void draw_run(const Drawing *drawing, const RunView *run) {
    Canvas *canvas = drawing->canvas;
    Canvas blank = {.arena = canvas->arena, .terminal = canvas->terminal};
    size_t max_rows = drawing->max_lines ? drawing->max_lines : SIZE_MAX;
    for (;; max_rows--) {
        *canvas = blank;
        draw_with_rows(drawing, run, max_rows);
        if (!drawing->max_lines || canvas->lines <= drawing->max_lines || max_rows == 1)
            return;
        // A row takes up to four lines, so this drops no more rows than it must.
        max_rows -= MIN((canvas->lines - drawing->max_lines - 1) / 4, max_rows - 2);
    }
}
