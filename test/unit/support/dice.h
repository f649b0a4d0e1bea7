// Seeded chance, for property tests: `Dice dice = {seed}` always rolls the same.
#pragma once

#include "base/json.h"

typedef struct {
    uint64_t state;
} Dice;

size_t dice_below(Dice *dice, size_t limit); // `limit` is not 0

#define DICE_PICK(dice, array) ((array)[dice_below((dice), COUNT_OF(array))])

// Valid UTF-8 without NUL, rich in what needs escaping.
const char *dice_text(Dice *dice, Arena *arena);
Json *dice_json(Dice *dice, Arena *arena, int depth);
