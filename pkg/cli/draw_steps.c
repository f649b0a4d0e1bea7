// The table of a run's steps, with its child runs, progress bars and timeline.
#include "cli/draw.h"
#include "cli/outline.h"
#include "view/store_view.h"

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
    const GraphView *graph;
    const Activity *activity; // NULL for a heading
    bool is_shown;
} Row;

typedef struct {
    Canvas *canvas;
    Arena *arena;
    VECTOR(Row) rows;
    size_t name_width, timeline_width;
    bool has_phase;
    int64_t start_ms, span_ms;
} Table;

static void add_run(Table *table, const RunView *run, const char *indent);

static void add_children(Table *table, OutlineRow parent) {
    const StepView *step = parent.step;
    const char *indent = text_format(table->arena, "%s  ", parent.under);
    for (size_t i = 0; i < step->children.count; i++) {
        const RunView *child = step->children.items[i];
        if (!step->has_for_each) {
            add_run(table, child, indent);
            continue;
        }
        Row row = {.place = outline_branch(table->canvas, indent, i + 1 == step->children.count),
                   .name = text_format(table->arena, "[%s]%s%s", text_or(child->item, ""),
                                       child->turn ? "@" : "", text_or(child->turn, "")),
                   .activity = &child->summary.activity};
        VECTOR_PUSH(table->arena, &table->rows, row);
        add_run(table, child, text_format(table->arena, "%s  ", row.place.under));
    }
}

static void add_step(Table *table, const GraphView *graph, OutlineRow place) {
    VECTOR_PUSH(table->arena, &table->rows,
                (Row){place, place.step->name, graph, &place.step->activity});
    add_children(table, place);
}

static void add_run(Table *table, const RunView *run, const char *indent) {
    const GraphView *graph = &run->graph;
    for (size_t i = 0; !graph->has_edges && i < graph->count; i++)
        add_step(table, graph, (OutlineRow){&graph->steps[i], indent, indent});
    for (int of_finally = 0; graph->has_edges && of_finally <= 1; of_finally++) {
        Outline outline = outline_steps(table->canvas, graph, of_finally, indent);
        if (of_finally && outline.count)
            VECTOR_PUSH(table->arena, &table->rows, (Row){{NULL, indent, indent}, "finally:"});
        for (size_t i = 0; i < outline.count; i++)
            add_step(table, graph, outline.items[i]);
    }
}

static bool is_quiet(const Row *row) {
    Health health = row->activity ? row->activity->phase.health : HEALTH_IDLE;
    return health == HEALTH_IDLE || health == HEALTH_GOOD;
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

static const char *phase_glyph(const Canvas *canvas, const char *phase) {
    static const char *const GLYPHS[][2] = {
        [STEP_UNREACHED] = {"·", "."}, [STEP_WAITING] = {"◷", "?"},   [STEP_PENDING] = {"○", "o"},
        [STEP_RUNNING] = {"●", "*"},   [STEP_SUCCEEDED] = {"✓", "+"}, [STEP_FAILED] = {"✗", "x"},
        [STEP_SKIPPED] = {"-", "-"},   [STEP_ABORTED] = {"■", "!"},
    };
    StepPhase known = step_phase_named(phase);
    // An item's child run can be in a phase that no step has, such as Failing.
    const char *const *glyph = GLYPHS[phase && known == STEP_UNREACHED ? STEP_RUNNING : known];
    return canvas_glyph(canvas, glyph[0], glyph[1]);
}

static const char *repeated(Arena *arena, const char *text, size_t count) {
    Builder out = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        builder_add(&out, text);
    return builder_text(&out);
}

static void draw_timeline(const Table *table, const Row *row) {
    Canvas *canvas = table->canvas;
    int64_t width = (int64_t)table->timeline_width - 2;
    size_t end_column = canvas->column + table->timeline_width;
    Interval interval = row->activity->interval;
    bool is_critical = row->place.step && row->place.step->is_critical;
    if (time_is_set(interval.start)) {
        int64_t from = (interval.start.unix_ms - table->start_ms) * width / table->span_ms;
        int64_t to = (interval.end.unix_ms - table->start_ms) * width / table->span_ms;
        from = MAX(0, MIN(from, width - 1));
        to = MAX(from + 1, MIN(to, width));
        const char *stroke =
            is_critical ? canvas_glyph(canvas, "━", "=") : canvas_glyph(canvas, "─", "-");
        canvas_skip(canvas, (size_t)from);
        canvas_add(canvas, is_critical ? STYLE_BOLD : STYLE_DIM,
                   repeated(table->arena, stroke, (size_t)(to - from)));
    }
    canvas_skip(canvas, end_column - canvas->column);
}

static void add_part(Builder *note, const char *text) {
    if (!text_is_empty(text))
        builder_format(note, "%s%s", note->length ? ", " : "", text);
}

static void add_outputs(Arena *arena, Builder *note, const Json *outputs) {
    for (JsonMember output = json_members(outputs);
         note->length < NOTE_BYTES && json_next(&output);)
        if (output.value)
            add_part(note,
                     text_format(arena, "%s=%s", output.key, value_in_brief(arena, output.value)));
}

static const char *loud_note(const Table *table, const Row *row) {
    Arena *arena = table->arena;
    Builder note = {.arena = arena};
    const StepView *step = row->place.step;
    if (!step)
        return row->activity->cause;
    // The name of the cache's entry would take the room of the results.
    if (step->is_cached) {
        add_part(&note, "cached");
        add_outputs(arena, &note, step->activity.outputs);
        return builder_text(&note);
    }
    if (step->turn >= 0 && step->phase != STEP_SUCCEEDED)
        add_part(&note, text_format(arena, "turn %" PRId64, step->turn));
    if (step->attempts > 1 && !step->items)
        add_part(&note, text_format(arena, "attempt %" PRId64, step->attempts));
    if (step->warm_pods)
        add_part(&note, step->warm_pods == 1
                            ? "in a warm pod"
                            : text_format(arena, "in %" PRId64 " warm pods", step->warm_pods));
    add_part(&note, step->awaits_signal ? text_or(step->question, "needs approval")
                                        : step->activity.cause);
    for (size_t i = 0; i < step->addresses.count; i++)
        add_part(&note, step->addresses.items[i]);
    return builder_text(&note);
}

// What a step gave, or else what it joins, which the tree cannot show.
static const char *quiet_note(const Table *table, const Row *row) {
    Arena *arena = table->arena;
    Builder note = {.arena = arena};
    const StepView *step = row->place.step;
    if (step && step->turn >= 0)
        builder_format(&note, "%" PRId64 " turn%s", step->turn + 1, step->turn ? "s" : "");
    add_outputs(arena, &note, row->activity->outputs);
    if (note.length || !step)
        return builder_text(&note);
    if (step->dependencies.count < 2)
        return step->template ? text_format(arena, "uses %s", step->template) : "";
    for (size_t i = 0; i < MIN(step->dependencies.count, (size_t)NAMES_LISTED); i++)
        add_part(&note, row->graph->steps[step->dependencies.items[i]].name);
    return text_format(arena, "after %s%s", builder_text(&note),
                       step->dependencies.count > NAMES_LISTED ? ", ..." : "");
}

static void start_line_under(Canvas *canvas, const Row *row) {
    canvas_add(canvas, STYLE_DIM, row->place.under);
    canvas_skip(canvas, 2);
}

static const char *items_text(Arena *arena, const ItemsView *items) {
    Builder text = {.arena = arena};
    builder_format(&text, "%" PRId64 "/%" PRId64, items->succeeded + items->failed + items->skipped,
                   items->total);
    if (items->failed)
        builder_format(&text, ", %" PRId64 " failed", items->failed);
    if (items->skipped)
        builder_format(&text, ", %" PRId64 " skipped", items->skipped);
    if (items->left_ms)
        builder_format(&text, ", %s left", duration_format(arena, items->left_ms));
    double rate = items->per_second;
    if (rate <= 0)
        return builder_text(&text);
    if (rate < 0.1)
        builder_format(&text, ", %.2g/min", rate * 60);
    else
        builder_format(&text, ", %.*f/s", rate < 10, rate);
    return builder_text(&text);
}

static void draw_slow_item(const Table *table, const Row *row, const SlowItem *item) {
    Builder text = {.arena = table->arena};
    builder_format(&text, "item %" PRId64 " has run for %s", item->index,
                   elapsed_text(table->arena, item->interval));
    if (item->value)
        builder_format(&text, ": %s", text_head(table->arena, item->value, NOTE_BYTES));
    start_line_under(table->canvas, row);
    canvas_add(table->canvas, STYLE_PLAIN, builder_text(&text));
    canvas_end_line(table->canvas);
}

static void draw_progress(const Table *table, const Row *row) {
    Canvas *canvas = table->canvas;
    const ItemsView *items = row->place.step ? row->place.step->items : NULL;
    if (!items || items->total == 0)
        return;
    int64_t width = table->has_phase ? 20 : 8;
    size_t good = (size_t)(items->succeeded * width / items->total);
    size_t done = (size_t)((items->succeeded + items->failed) * width / items->total);
    start_line_under(canvas, row);
    canvas_add(canvas, STYLE_GOOD, repeated(table->arena, canvas_glyph(canvas, "█", "#"), good));
    canvas_add(canvas, STYLE_BAD,
               repeated(table->arena, canvas_glyph(canvas, "▓", "x"), done - good));
    canvas_add(canvas, STYLE_DIM,
               repeated(table->arena, canvas_glyph(canvas, "░", "."), (size_t)width - done));
    canvas_skip(canvas, 1);
    canvas_add(canvas, STYLE_PLAIN, items_text(table->arena, items));
    canvas_end_line(canvas);
    if (items->slowest)
        draw_slow_item(table, row, items->slowest);
}

static void draw_row(const Table *table, const Row *row) {
    Canvas *canvas = table->canvas;
    canvas_add(canvas, STYLE_DIM, row->place.lead);
    if (!row->activity) {
        canvas_add(canvas, STYLE_DIM, row->name);
        canvas_end_line(canvas);
        return;
    }
    const char *phase = row->activity->phase.name;
    Style style = style_of(row->activity->phase.health);
    canvas_cell(canvas, style, phase_glyph(canvas, phase), 2);
    canvas_cell(canvas, phase ? STYLE_PLAIN : STYLE_DIM, row->name,
                MAX(table->name_width, canvas->column + 4) - canvas->column);
    if (table->has_phase)
        canvas_cell(canvas, style, phase, PHASE_WIDTH);
    canvas_cell(canvas, STYLE_PLAIN, elapsed_text(table->arena, row->activity->interval),
                TIME_WIDTH);
    if (table->timeline_width)
        draw_timeline(table, row);

    const char *note = text_head(table->arena, loud_note(table, row), NOTE_BYTES);
    if (canvas_room(canvas) < MIN(display_width(note), (size_t)NARROWEST_NOTE)) {
        canvas_end_line(canvas);
        start_line_under(canvas, row);
    }
    if (*note)
        canvas_add(canvas, is_quiet(row) ? STYLE_DIM : style, note);
    else
        canvas_add(canvas, STYLE_DIM, text_head(table->arena, quiet_note(table, row), NOTE_BYTES));
    canvas_end_line(canvas);
    draw_progress(table, row);
}

static void measure(Table *table, Interval whole) {
    size_t columns = table->canvas->terminal.columns;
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
    if (table->canvas->terminal.columns)
        table->name_width = MIN(table->name_width, columns - MIN(columns, others));
    table->name_width = MAX(table->name_width, sizeof "STEP ");
    table->start_ms = whole.start.unix_ms;
    table->span_ms = MAX(whole.end.unix_ms - table->start_ms, SECOND_MS);
}

static void draw_column_names(const Table *table) {
    Canvas *canvas = table->canvas;
    canvas_end_line(canvas);
    canvas_cell(canvas, STYLE_DIM, "STEP", table->name_width);
    canvas_cell(canvas, STYLE_DIM, "PHASE", table->has_phase ? PHASE_WIDTH : 0);
    canvas_cell(canvas, STYLE_DIM, "TIME", TIME_WIDTH);
    canvas_cell(canvas, STYLE_DIM, "TIMELINE", table->timeline_width);
    canvas_end_line(canvas);
}

static void draw_critical_path(const Drawing *drawing, const TextList *path) {
    Builder text = {.arena = drawing->canvas->arena};
    for (size_t i = 0; path->count > 1 && i < path->count; i++) {
        size_t after = path->count - 1 - i;
        bool is_listed = i < NAMES_LISTED / 2 || after < NAMES_LISTED / 2;
        if (is_listed || after == NAMES_LISTED / 2)
            builder_format(&text, "%s%s", is_listed ? path->items[i] : "...", after ? " > " : "");
    }
    draw_fact(drawing, "Critical", STYLE_PLAIN, builder_text(&text));
}

void draw_steps(const Drawing *drawing, const RunView *run, size_t max_rows) {
    Canvas *canvas = drawing->canvas;
    Table table = {.canvas = canvas, .arena = canvas->arena};
    add_run(&table, run, "");
    if (table.rows.count == 0)
        return;
    choose_rows(&table, max_rows);
    measure(&table, run->summary.activity.interval);
    draw_column_names(&table);
    size_t hidden = 0;
    for (size_t i = 0; i < table.rows.count; i++) {
        if (table.rows.items[i].is_shown)
            draw_row(&table, &table.rows.items[i]);
        else
            hidden++;
    }
    if (hidden)
        canvas_wrap(canvas, STYLE_DIM, text_format(canvas->arena, "and %zu more", hidden));
    canvas_end_line(canvas);
    draw_critical_path(drawing, &run->critical_path);
}
