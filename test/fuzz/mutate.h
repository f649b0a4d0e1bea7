// Small random changes to an input.
#pragma once

#include "support/dice.h"

Span mutate_bytes(Dice *dice, Arena *arena, Span input);

// Replaces, drops or repeats one value somewhere in the tree, which itself stays as it is.
const Json *mutate_tree(Dice *dice, Arena *arena, const Json *tree);

// As mutate_tree, on YAML or JSON text. Other text gets mutate_bytes.
Span mutate_document(Dice *dice, Arena *arena, Span input);
