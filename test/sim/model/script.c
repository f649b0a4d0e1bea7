#include "model/script.h"

#include <ctype.h>

enum { SIGTERM_EXIT_CODE = 143, TERM_MS = 20 };

typedef struct {
    Arena *arena;
    const Json *container;
    int64_t failures;
    Script script;
    Builder message;
} Shell;

const char *script_variable(const Json *container, const char *name) {
    return json_get_string(json_find(json_get(container, "env"), "name", name), "value");
}

static const char *expand(const Shell *shell, Span text) {
    Builder out = {.arena = shell->arena};
    for (size_t at = 0; at < text.length;) {
        if (text.data[at++] != '$') {
            builder_add_char(&out, text.data[at - 1]);
            continue;
        }
        while (at < text.length && text.data[at] == '$') // doubled for the kubelet's sake
            at++;
        Span name = {text.data + at, 0};
        for (; at < text.length && (isalnum((unsigned char)text.data[at]) || text.data[at] == '_');
             at++)
            name.length++;
        builder_add(&out, script_variable(shell->container, text_from_span(shell->arena, name)));
    }
    return builder_text(&out);
}

static const char *word(const Shell *shell, Span *line) {
    Span piece = span_of("");
    while (!piece.length && span_split(line, ' ', &piece))
        continue;
    return expand(shell, piece);
}

static int64_t integer(const char *text) {
    int64_t value = 0;
    return span_to_int(span_of(text), &value) ? value : 0;
}

static int64_t duration(const char *text) {
    int64_t duration_ms = 0;
    if (text_is_empty(text))
        return FOR_EVER;
    return duration_parse(text, &duration_ms) ? duration_ms : integer(text) * SECOND_MS;
}

static bool is_true(const Shell *shell, Span *line) {
    const char *left = word(shell, line);
    const char *relation = word(shell, line);
    const char *right = word(shell, line);
    if (text_equal(relation, "<"))
        return integer(left) < integer(right);
    int64_t divisor = integer(right);
    if (text_equal(relation, "%"))
        return divisor > 0 && integer(left) % divisor == 0;
    return text_equal(left, right) == text_equal(relation, "=");
}

// False once the container has ended.
static bool run_command(Shell *shell, Span line) {
    Script *script = &shell->script;
    const char *command = word(shell, &line);
    for (; text_equal(command, "if"); command = word(shell, &line))
        if (!is_true(shell, &line))
            return true;
    if (text_equal(command, "output")) {
        builder_format(&shell->message, "%s\n", expand(shell, line));
        return true;
    }
    const char *argument = word(shell, &line);
    if (text_equal(command, "sleep") || text_equal(command, "serve")) {
        script->run_ms = MIN(script->run_ms + duration(argument), FOR_EVER);
    } else if (text_equal(command, "exit")) {
        script->exit_code = (int)integer(argument);
        return false;
    } else if (text_equal(command, "flaky")) {
        script->exit_code = shell->failures < integer(argument);
    } else if (text_equal(command, "oom")) {
        script->is_oom_killed = true;
        script->exit_code = 137;
    } else if (text_equal(command, "fill")) {
        for (int64_t left = integer(argument); left > 0; left--)
            builder_add_char(&shell->message, 'x');
    } else if (text_equal(command, "ready")) {
        script->ready_ms = duration(argument);
    } else if (text_equal(command, "trap")) {
        script->term_ms = duration(argument);
        script->term_exit_code = (int)integer(word(shell, &line));
    } else if (text_equal(command, "stall")) {
        script->stall_reason = argument;
        script->stall_ms = duration(word(shell, &line));
    } else if (text_equal(command, "unschedulable")) {
        script->unschedulable_ms = duration(argument);
    }
    return script->exit_code == 0;
}

Script script_read(Arena *arena, const Json *container, int64_t failures) {
    Shell shell = {arena,
                   container,
                   failures,
                   {.term_ms = TERM_MS, .term_exit_code = SIGTERM_EXIT_CODE},
                   {.arena = arena}};
    const Json *words = json_get(container, json_has(container, "args") ? "args" : "command");
    Span rest = json_span(json_at(words, json_count(words) - 1));
    for (Span line; span_split(&rest, ';', &line) && run_command(&shell, line);)
        continue;
    shell.script.message = builder_text(&shell.message);
    return shell.script;
}
