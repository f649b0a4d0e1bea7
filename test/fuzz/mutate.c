#include "mutate.h"

#include "yaml/yaml.h"

static const char *const WORDS[] = {
    "0",
    "1",
    "-1",
    "9223372036854775807",
    "-9223372036854775808",
    "1e999",
    ".",
    ",",
    "-",
    " ",
    "\n",
    "'",
    "\"",
    "\\",
    "\x1b",
    "é",
    "[",
    "]",
    "{",
    "}",
    ":",
    "=",
    "*",
    "/",
    "null",
    "99999",
    "(",
    "\xff",
};

static const int64_t NUMBERS[] = {0,     1,       2,         3,         -1,       100,
                                  10000, 1000001, INT32_MAX, INT64_MAX, INT64_MIN};

static Span piece_of(Dice *dice, Span text) {
    size_t start = dice_below(dice, text.length + 1);
    size_t longest = (size_t)1 << dice_below(dice, 7);
    return (Span){text.data + start, dice_below(dice, MIN(text.length - start, longest) + 1)};
}

Span mutate_bytes(Dice *dice, Arena *arena, Span input) {
    Span gap = piece_of(dice, input);
    char byte = (char)dice_below(dice, 256);
    Span word = span_of(DICE_PICK(dice, WORDS));
    Span fillings[] = {{"", 0}, {&byte, 1}, word, piece_of(dice, input)};
    size_t before = (size_t)(gap.data - input.data);
    size_t after = before + gap.length * dice_below(dice, 2);
    Builder out = {.arena = arena};
    builder_add_span(&out, (Span){input.data, before});
    builder_add_span(&out, DICE_PICK(dice, fillings));
    builder_add_span(&out, (Span){input.data + after, input.length - after});
    return (Span){builder_text(&out), out.length};
}

typedef struct {
    Dice *dice;
    Arena *arena;
    VECTOR(const Json *) values; // all of the tree's, parents first
    size_t countdown;            // to the one that is to change
} Mutation;

static void gather(Mutation *mutation, const Json *value) {
    VECTOR_PUSH(mutation->arena, &mutation->values, value);
    for (size_t i = 0; json_type_of(value) == JSON_LIST && i < json_count(value); i++)
        gather(mutation, json_at(value, i));
    for (JsonMember member = json_members(value); json_next(&member);)
        gather(mutation, member.value);
}

static const Json *any_value(Mutation *mutation) {
    return mutation->values.items[dice_below(mutation->dice, mutation->values.count)];
}

// With an entry, or some members, from elsewhere in the tree.
static const Json *grown(Mutation *mutation, const Json *container) {
    Json *copy = json_shallow_copy(mutation->arena, container);
    if (json_type_of(copy) == JSON_LIST) {
        json_append(copy, json_at(copy, dice_below(mutation->dice, json_count(copy) + 1)));
        return copy;
    }
    for (int tries = 0; tries < 8 && json_count(copy) == json_count(container); tries++)
        for (JsonMember member = json_members(any_value(mutation)); json_next(&member);)
            if (dice_below(mutation->dice, 3) == 0)
                json_set(copy, member.key, member.value);
    return copy;
}

// Mostly of the same type, since the API server lets no other through.
static const Json *changed(Mutation *mutation, const Json *value) {
    Dice *dice = mutation->dice;
    Arena *arena = mutation->arena;
    switch (dice_below(dice, 8)) {
    case 0:
        return NULL;
    case 1:
        return dice_json(dice, arena, 2);
    case 2:
    case 3:
        for (int tries = 0; tries < 8; tries++) {
            const Json *other = any_value(mutation);
            if (json_type_of(other) == json_type_of(value))
                return other;
        }
        break;
    default:
        break;
    }
    if (json_string(value)) {
        Span text = mutate_bytes(dice, arena, json_span(value));
        return text_is_utf8(text) ? json_new_span(arena, text) : json_new_string(arena, "");
    }
    if (json_is_numeric(value))
        return json_new_int(arena, DICE_PICK(dice, NUMBERS));
    if (json_type_of(value) == JSON_BOOL)
        return json_new_bool(arena, !json_bool(value, false));
    return grown(mutation, value);
}

static const Json *rebuild(Mutation *mutation, const Json *value) {
    if (mutation->countdown-- == 0)
        return changed(mutation, value);
    if (!json_count(value))
        return value;
    bool is_list = json_type_of(value) == JSON_LIST;
    Json *copy = is_list ? json_new_list(mutation->arena) : json_new_object(mutation->arena);
    for (size_t i = 0; is_list && i < json_count(value); i++) {
        const Json *entry = rebuild(mutation, json_at(value, i));
        if (entry || !json_at(value, i))
            json_append(copy, entry);
    }
    for (JsonMember member = json_members(value); json_next(&member);)
        json_put(copy, member.key, rebuild(mutation, member.value));
    return copy;
}

const Json *mutate_tree(Dice *dice, Arena *arena, const Json *tree) {
    Mutation mutation = {dice, arena};
    gather(&mutation, tree);
    mutation.countdown = dice_below(dice, mutation.values.count);
    return rebuild(&mutation, tree);
}

Span mutate_document(Dice *dice, Arena *arena, Span input) {
    Json *tree = NULL;
    Error error;
    if (!yaml_read(arena, input, &tree, &error))
        return mutate_bytes(dice, arena, input);
    return span_of(json_encode(arena, mutate_tree(dice, arena, tree)));
}
