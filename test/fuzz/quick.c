// fuzz_quick TARGET SEEDS [RUNS]: tries a target on each seed, then on mutations that are the same
// every time. An input that fails is printed.
#include "mutate.h"
#include "targets.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SEPARATOR "\n%%\n"

typedef VECTOR(Span) Seeds;

// For the signal handler: a panic and a sanitizer's report both end in abort().
static Span under_way;

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

const char *__asan_default_options(void) {
    return "abort_on_error=1";
}

const char *__ubsan_default_options(void) {
    return "abort_on_error=1";
}

static void show_input(int number) {
    static const char HEADING[] = "\nThe input was:\n";
    if (write(STDERR_FILENO, HEADING, sizeof HEADING - 1) > 0 &&
        write(STDERR_FILENO, under_way.data, under_way.length) < 0)
        _exit(2);
    _exit(128 + number);
}

static Seeds read_seeds(Arena *arena, const char *path) {
    Builder text = {.arena = arena};
    FILE *file = fopen(path, "r");
    CHECK(file);
    for (int byte = getc(file); byte != EOF; byte = getc(file))
        builder_add_char(&text, (char)byte);
    (void)fclose(file);
    builder_add(&text, &SEPARATOR[1]);

    Seeds seeds = {0};
    const char *start = builder_text(&text);
    for (const char *end = NULL; (end = strstr(start, SEPARATOR)); start = end + strlen(SEPARATOR))
        VECTOR_PUSH(arena, &seeds, (Span){start, (size_t)(end - start)});
    CHECK(seeds.count);
    return seeds;
}

static void try_mutation(const FuzzTarget *target, Span input, Dice dice) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    for (size_t changes = 1 + dice_below(&dice, 3); changes; changes--)
        input = (target->is_tree ? mutate_document : mutate_bytes)(&dice, arena, input);
    fuzz_run(target, under_way = input);
    under_way = span_of("");
    arena_free(arena);
}

int main(int count, char **arguments) {
    const FuzzTarget *target = count == 3 || count == 4 ? fuzz_target_named(arguments[1]) : NULL;
    int64_t runs = target ? target->quick_runs : 0;
    if (!target || (count == 4 && !span_to_int(span_of(arguments[3]), &runs))) {
        (void)fputs("usage: fuzz_quick TARGET SEEDS [RUNS]\n", stderr);
        return 2;
    }
    (void)signal(SIGABRT, show_input);
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Seeds seeds = read_seeds(arena, arguments[2]);
    for (size_t i = 0; i < seeds.count; i++)
        fuzz_run(target, under_way = seeds.items[i]);
    for (int64_t run = 0; seeds.count && run < runs; run++)
        try_mutation(target, seeds.items[(size_t)run % seeds.count], (Dice){(uint64_t)run});
    arena_free(arena);
    return 0;
}
