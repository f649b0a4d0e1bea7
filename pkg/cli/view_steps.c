// The table of a run's steps, with its child runs, progress bars and timeline.
#include "api/names.h"
#include "api/phase.h"
#include "cli/objects.h"
#include "cli/outline.h"
#include "cli/view.h"

#include <inttypes.h>

enum {
    PHASE_WIDTH = 11,
    TIME_WIDTH = 8,
    COLUMNS_FOR_PHASE = 60,
    COLUMNS_FOR_TIMELINE = 72,
    COLUMNS_FOR_LONG_TIMELINE = 110,
    NARROWEST_NOTE = 20,
    NOTE_BYTES = 200,
    NAMES_LISTED = 8,
};

typedef struct {
    OutlineRow place; // its step is NULL for a heading and for an item's child run
    const char *name;
    const RunTree *run;
    const Json *status;
    bool is_heading, is_critical, is_shown;
} Row;

typedef struct {
    const View *view;
    Arena *arena;
    VECTOR(Row) rows;
    size_t name_width, timeline_width;
    bool has_phase;
    int64_t start_ms, span_ms;
} Table;

static int64_t end_ms(const View *view, const Json *status) {
    WallTime end = json_get_time(status, "finishedAt");
    return (time_is_set(end) ? end : view->now).unix_ms;
}

// Of `candidates`, or of all steps if that is NULL, the one that ran and ended last.
static const Step *last_to_end(const View *view, const RunTree *run,
                               const StepIndexes *candidates) {
    const Step *last = NULL;
    int64_t last_ms = 0;
    for (size_t i = 0; i < (candidates ? candidates->count : run->definition->main_count); i++) {
        const Step *step = &run->definition->steps[candidates ? candidates->items[i] : i];
        const Json *status = run_step_status(run, step->name);
        // A service ends after its dependents, but held them up only until it was ready.
        int64_t ms = step->kind == STEP_SERVICE ? json_get_time(status, "startedAt").unix_ms
                                                : end_ms(view, status);
        // One that was stopped ends after the failure that decided the run.
        if (text_equal(json_get_string(status, "phase"), "Aborted"))
            ms = json_get_time(status, "startedAt").unix_ms;
        if (status && (!last || ms >= last_ms)) {
            last = step;
            last_ms = ms;
        }
    }
    return last;
}

// The chain of steps that decided how long the run took, last step first.
static TextList critical_path(const View *view, const RunTree *run) {
    TextList path = {0};
    for (const Step *step = run->definition ? last_to_end(view, run, NULL) : NULL; step;
         step = last_to_end(view, run, &step->dependencies)) {
        if (json_get(run_step_status(run, step->name), "startedAt"))
            VECTOR_PUSH(view->page->arena, &path, step->name);
    }
    return path;
}

static void add_run(Table *table, const RunTree *run, const char *indent, bool is_critical);

static void add_children(Table *table, Row parent) {
    const RunTree *run = parent.run;
    VECTOR(const RunTree *) own = {0};
    for (size_t i = 0; i < run->children.count; i++) {
        if (text_equal(label_of(run->children.items[i]->object, LABEL_STEP), parent.name))
            VECTOR_PUSH(table->arena, &own, run->children.items[i]);
    }
    const char *indent = text_format(table->arena, "%s  ", parent.place.under);
    for (size_t i = 0; i < own.count; i++) {
        const RunTree *child = own.items[i];
        if (!parent.place.step->for_each) {
            add_run(table, child, indent, parent.is_critical);
            continue;
        }
        const char *index = text_or(label_of(child->object, LABEL_INDEX), "");
        Row row = {.place = outline_branch(table->view->page, indent, i + 1 == own.count),
                   .name = text_format(table->arena, "[%s]", index),
                   .status = child->status};
        VECTOR_PUSH(table->arena, &table->rows, row);
        add_run(table, child, text_format(table->arena, "%s  ", row.place.under), false);
    }
}

static void add_run(Table *table, const RunTree *run, const char *indent, bool is_critical) {
    OutlineRow flat = {.lead = indent, .under = indent};
    if (!run->definition) {
        for (JsonMember step = json_members(json_get(run->status, "steps")); json_next(&step);)
            VECTOR_PUSH(table->arena, &table->rows, (Row){flat, step.key, run, step.value});
        return;
    }
    Map critical = {.arena = table->arena};
    TextList path = critical_path(table->view, run);
    for (size_t i = 0; is_critical && i < path.count; i++)
        map_put(&critical, path.items[i], path.items[i]);
    for (int of_finally = 0; of_finally <= 1; of_finally++) {
        Outline outline = outline_steps(table->view->page, run->definition, of_finally, indent);
        if (of_finally && outline.count)
            VECTOR_PUSH(table->arena, &table->rows, (Row){flat, "finally:", .is_heading = true});
        for (size_t i = 0; i < outline.count; i++) {
            const char *name = outline.items[i].step->name;
            Row row = {outline.items[i], name, run, run_step_status(run, name),
                       .is_critical = map_get(&critical, name) != NULL};
            VECTOR_PUSH(table->arena, &table->rows, row);
            if (row.place.step->kind == STEP_WORKFLOW)
                add_children(table, row);
        }
    }
}

static bool is_quiet(const Row *row) {
    const char *phase = json_get_string(row->status, "phase");
    return !phase || text_equal(phase, "Succeeded") || text_equal(phase, "Skipped");
}

// Shows the rows that need attention first, then those around the first of them.
static void choose_rows(Table *table, size_t max_rows) {
    Row *rows = table->rows.items;
    size_t count = table->rows.count;
    size_t focus = count;
    for (size_t i = 0; i < count && max_rows > 0; i++) {
        rows[i].is_shown = !is_quiet(&rows[i]);
        max_rows -= rows[i].is_shown;
        focus = rows[i].is_shown ? MIN(focus, i) : focus;
    }
    focus = focus == count ? 0 : focus;
    for (size_t step = 0; step < 2 * count && max_rows > 0; step++) {
        size_t at = step % 2 ? focus - (step + 1) / 2 : focus + step / 2; // may wrap past `count`
        if (at < count && !rows[at].is_shown) {
            rows[at].is_shown = true;
            max_rows--;
        }
    }
}

static const char *phase_glyph(const Page *page, const char *phase) {
    static const char *const GLYPHS[][2] = {
        [STEP_UNREACHED] = {"·", "."}, [STEP_WAITING] = {"◷", "?"},   [STEP_PENDING] = {"○", "o"},
        [STEP_RUNNING] = {"●", "*"},   [STEP_SUCCEEDED] = {"✓", "+"}, [STEP_FAILED] = {"✗", "x"},
        [STEP_SKIPPED] = {"-", "-"},   [STEP_ABORTED] = {"■", "!"},
    };
    StepPhase known = step_phase_named(phase);
    // An item's child run can be in a phase that no step has, such as Failing.
    const char *const *glyph = GLYPHS[phase && known == STEP_UNREACHED ? STEP_RUNNING : known];
    return page_glyph(page, glyph[0], glyph[1]);
}

static const char *repeated(Arena *arena, const char *text, size_t count) {
    Builder out = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        builder_add(&out, text);
    return builder_text(&out);
}

static void draw_timeline(const Table *table, const Row *row) {
    Page *page = table->view->page;
    int64_t width = (int64_t)table->timeline_width - 2;
    size_t end_column = page->column + table->timeline_width;
    WallTime start = json_get_time(row->status, "startedAt");
    if (time_is_set(start)) {
        int64_t from = (start.unix_ms - table->start_ms) * width / table->span_ms;
        int64_t to = (end_ms(table->view, row->status) - table->start_ms) * width / table->span_ms;
        from = MAX(0, MIN(from, width - 1));
        to = MAX(from + 1, MIN(to, width));
        const char *stroke =
            row->is_critical ? page_glyph(page, "━", "=") : page_glyph(page, "─", "-");
        page_skip(page, (size_t)from);
        page_add(page, row->is_critical ? STYLE_BOLD : STYLE_DIM,
                 repeated(table->arena, stroke, (size_t)(to - from)));
    }
    page_skip(page, end_column - page->column);
}

static void add_part(Builder *note, const char *text) {
    if (!text_is_empty(text))
        builder_format(note, "%s%s", note->length ? ", " : "", text);
}

static const char *loud_note(const Table *table, const Row *row) {
    Arena *arena = table->arena;
    Builder note = {.arena = arena};
    int64_t attempts = json_get_int(row->status, "attempts", 0);
    if (attempts > 1 && !json_get(row->status, "items"))
        add_part(&note, text_format(arena, "attempt %" PRId64, attempts));
    if (row->place.step && run_waits_at_gate(row->run, row->place.step))
        add_part(&note, text_or(row->place.step->gate_message, "needs approval"));
    else
        add_part(&note, view_cause(table->view, row->status));
    const Json *endpoints = json_get(row->status, "endpoints");
    for (size_t i = 0; i < json_count(endpoints); i++)
        add_part(&note, text_or(json_get_string(json_at(endpoints, i), "url"),
                                json_get_string(json_at(endpoints, i), "address")));
    return builder_text(&note);
}

// What a step gave, or else what it joins, which the tree cannot show.
static const char *quiet_note(const Table *table, const Row *row) {
    Arena *arena = table->arena;
    Builder note = {.arena = arena};
    for (JsonMember output = json_members(json_get(row->status, "outputs"));
         note.length < NOTE_BYTES && json_next(&output);) {
        if (output.value)
            add_part(&note,
                     text_format(arena, "%s=%s", output.key, json_encode(arena, output.value)));
    }
    const Step *step = row->place.step;
    if (note.length || !step || step->dependencies.count < 2)
        return builder_text(&note);
    for (size_t i = 0; i < MIN(step->dependencies.count, (size_t)NAMES_LISTED); i++)
        add_part(&note, row->run->definition->steps[step->dependencies.items[i]].name);
    return text_format(arena, "after %s%s", builder_text(&note),
                       step->dependencies.count > NAMES_LISTED ? ", ..." : "");
}

static void start_line_under(Page *page, const Row *row) {
    page_add(page, STYLE_DIM, row->place.under);
    page_skip(page, 2);
}

static const char *progress_text(const Table *table, const Row *row, int64_t ended, int64_t total) {
    Arena *arena = table->arena;
    Builder text = {.arena = arena};
    builder_format(&text, "%" PRId64 "/%" PRId64, ended, total);
    int64_t failed = json_int(json_path(row->status, "items.failed"), 0);
    if (failed)
        builder_format(&text, ", %" PRId64 " failed", failed);
    WallTime start = json_get_time(row->status, "startedAt");
    double seconds = (double)(end_ms(table->view, row->status) - start.unix_ms) / SECOND_MS;
    if (!time_is_set(start) || seconds < 1 || ended == 0)
        return builder_text(&text);
    double rate = (double)ended / seconds;
    if (ended < total && !json_get(row->status, "finishedAt")) {
        int64_t left_s = (int64_t)MIN((double)(total - ended) / rate + 1, (double)INT32_MAX);
        builder_format(&text, ", %s left", duration_format(arena, left_s * SECOND_MS));
    }
    if (rate < 0.1)
        builder_format(&text, ", %.2g/min", rate * 60);
    else
        builder_format(&text, ", %.*f/s", rate < 10, rate);
    return builder_text(&text);
}

static void draw_progress(const Table *table, const Row *row) {
    Page *page = table->view->page;
    const Json *items = json_get(row->status, "items");
    int64_t total = MIN(json_get_int(items, "total", 0), INT32_MAX);
    if (total <= 0)
        return;
    int64_t succeeded = MAX(0, MIN(json_get_int(items, "succeeded", 0), total));
    int64_t failed = MAX(0, MIN(json_get_int(items, "failed", 0), total - succeeded));
    int64_t width = table->has_phase ? 20 : 8;
    size_t good = (size_t)(succeeded * width / total);
    size_t done = (size_t)((succeeded + failed) * width / total);
    start_line_under(page, row);
    page_add(page, STYLE_GOOD, repeated(table->arena, page_glyph(page, "█", "#"), good));
    page_add(page, STYLE_BAD, repeated(table->arena, page_glyph(page, "▓", "x"), done - good));
    page_add(page, STYLE_DIM,
             repeated(table->arena, page_glyph(page, "░", "."), (size_t)width - done));
    page_skip(page, 1);
    page_add(page, STYLE_PLAIN, progress_text(table, row, succeeded + failed, total));
    page_end_line(page);
}

static void draw_row(const Table *table, const Row *row) {
    Page *page = table->view->page;
    const char *phase = json_get_string(row->status, "phase");
    Style style = phase_style(phase);
    page_add(page, STYLE_DIM, row->place.lead);
    if (row->is_heading) {
        page_add(page, STYLE_DIM, row->name);
        page_end_line(page);
        return;
    }
    page_cell(page, style, phase_glyph(page, phase), 2);
    page_cell(page, phase ? STYLE_PLAIN : STYLE_DIM, row->name,
              MAX(table->name_width, page->column + 4) - page->column);
    if (table->has_phase)
        page_cell(page, style, phase, PHASE_WIDTH);
    page_cell(page, STYLE_PLAIN, view_elapsed(table->view, row->status), TIME_WIDTH);
    if (table->timeline_width)
        draw_timeline(table, row);

    const char *note = text_head(table->arena, loud_note(table, row), NOTE_BYTES);
    if (page_room(page) < MIN(display_width(note), (size_t)NARROWEST_NOTE)) {
        page_end_line(page);
        start_line_under(page, row);
    }
    if (*note)
        page_add(page, is_quiet(row) ? STYLE_DIM : style, note);
    else
        page_add(page, STYLE_DIM, text_head(table->arena, quiet_note(table, row), NOTE_BYTES));
    page_end_line(page);
    draw_progress(table, row);
}

static void measure(Table *table, const RunTree *tree) {
    size_t columns = table->view->page->terminal.columns;
    columns = columns ? columns : COLUMNS_FOR_LONG_TIMELINE;
    table->has_phase = columns >= COLUMNS_FOR_PHASE;
    if (columns >= COLUMNS_FOR_TIMELINE)
        table->timeline_width = columns >= COLUMNS_FOR_LONG_TIMELINE ? 26 : 16;
    for (size_t i = 0; i < table->rows.count; i++) {
        const Row *row = &table->rows.items[i];
        size_t width = display_width(row->place.lead) + 2 + display_width(row->name) + 2;
        table->name_width = MAX(table->name_width, row->is_shown ? width : 0);
    }
    size_t others = TIME_WIDTH + (table->has_phase ? PHASE_WIDTH : 0) + table->timeline_width;
    if (table->view->page->terminal.columns)
        table->name_width = MIN(table->name_width, columns - MIN(columns, others));
    table->name_width = MAX(table->name_width, sizeof "STEP ");
    table->start_ms = json_get_time(tree->status, "startedAt").unix_ms;
    table->span_ms = MAX(end_ms(table->view, tree->status) - table->start_ms, SECOND_MS);
}

static void draw_heading(const Table *table) {
    Page *page = table->view->page;
    page_end_line(page);
    page_cell(page, STYLE_DIM, "STEP", table->name_width);
    page_cell(page, STYLE_DIM, "PHASE", table->has_phase ? PHASE_WIDTH : 0);
    page_cell(page, STYLE_DIM, "TIME", TIME_WIDTH);
    page_cell(page, STYLE_DIM, "TIMELINE", table->timeline_width);
    page_end_line(page);
}

static void draw_critical_path(const View *view, const RunTree *tree) {
    TextList path = critical_path(view, tree);
    Builder text = {.arena = view->page->arena};
    for (size_t i = path.count; path.count > 1 && i-- > 0;) {
        bool is_listed = i < NAMES_LISTED / 2 || path.count - i <= NAMES_LISTED / 2;
        if (is_listed || i == NAMES_LISTED / 2)
            builder_format(&text, "%s%s", is_listed ? path.items[i] : "...", i ? " > " : "");
    }
    view_fact(view, "Critical", STYLE_PLAIN, builder_text(&text));
}

void view_steps(const View *view, const RunTree *tree, size_t max_rows) {
    Page *page = view->page;
    Table table = {.view = view, .arena = page->arena};
    add_run(&table, tree, "", true);
    if (table.rows.count == 0)
        return;
    choose_rows(&table, max_rows);
    measure(&table, tree);
    draw_heading(&table);
    size_t hidden = 0;
    for (size_t i = 0; i < table.rows.count; i++) {
        if (table.rows.items[i].is_shown)
            draw_row(&table, &table.rows.items[i]);
        else
            hidden++;
    }
    if (hidden)
        page_wrap(page, STYLE_DIM, text_format(page->arena, "and %zu more", hidden));
    page_end_line(page);
    draw_critical_path(view, tree);
}
