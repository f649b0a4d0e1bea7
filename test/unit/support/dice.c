#include "support/dice.h"

// SplitMix64.
static uint64_t dice_bits(Dice *dice) {
    uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

size_t dice_below(Dice *dice, size_t limit) {
    CHECK(limit);
    return dice_bits(dice) % limit;
}

const char *dice_text(Dice *dice, Arena *arena) {
    static const char *const PIECES[] = {
        "a", "name", "7", " ", "\"", "\\", "'", "\n", "\x1b",
        "{", "]",    ",", ":", "/",  "é",  "€", "𝄞",
    };
    Builder text = {.arena = arena};
    for (size_t count = dice_below(dice, 8); count; count--)
        builder_add(&text, DICE_PICK(dice, PIECES));
    return builder_text(&text);
}

static Json *dice_container(Dice *dice, Arena *arena, int depth, bool is_list) {
    Json *container = is_list ? json_new_list(arena) : json_new_object(arena);
    for (size_t count = dice_below(dice, 5); count; count--) {
        const Json *value = dice_json(dice, arena, depth - 1);
        if (is_list)
            json_append(container, value);
        else
            json_set(container, dice_text(dice, arena), value);
    }
    return container;
}

Json *dice_json(Dice *dice, Arena *arena, int depth) {
    JsonType type = (JsonType)dice_below(dice, depth > 0 ? JSON_OBJECT + 1 : JSON_LIST);
    int64_t number = (int64_t)dice_bits(dice);
    number /= INT64_C(1) << dice_below(dice, 63);
    switch (type) {
    case JSON_NULL:
        break;
    case JSON_BOOL:
        return json_new_bool(arena, number < 0);
    case JSON_INT:
        return json_new_int(arena, number);
    case JSON_NUMBER:
        return json_new_number(arena, (double)number / 1000);
    case JSON_STRING:
        return json_new_string(arena, dice_text(dice, arena));
    case JSON_LIST:
    case JSON_OBJECT:
        return dice_container(dice, arena, depth, type == JSON_LIST);
    }
    return NULL;
}
