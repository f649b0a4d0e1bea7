// libFuzzer's entry points. PAWL_FUZZ_TARGET names the target.
#include "mutate.h"
#include "targets.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static const FuzzTarget *chosen_target(void) {
    const FuzzTarget *target = fuzz_target_named(getenv("PAWL_FUZZ_TARGET"));
    if (!target)
        panic("PAWL_FUZZ_TARGET names no target");
    return target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_run(chosen_target(), (Span){(const char *)data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    Dice dice = {seed};
    if (!chosen_target()->is_tree || dice_below(&dice, 4) == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Span next = mutate_document(&dice, arena, (Span){(const char *)data, size});
    if (next.length <= max_size) {
        memcpy(data, next.data, next.length);
        size = next.length;
    }
    arena_free(arena);
    return size;
}
