#include "runtime/trees.h"

#include <utlist.h>

enum {
    POOL_BUDGET_BYTES = 24 << 20,
    MEMO_LIMIT_BYTES = 256 << 20,
    TREE_BYTES_PER_TEXT_BYTE = 20,
    IDLE_MS = 60 * 1000,
};

void trees_empty_memo(Trees *trees) {
    arena_free(trees->memo.arena);
    trees->memo = (Memo){0};
    trees->spec = NULL;
}

const Json *trees_spec(Trees *trees, const Object *object) {
    if (trees->memo.arena && trees->generation == object->generation)
        return trees->spec;
    trees_empty_memo(trees);
    trees->memo.arena = arena_new(MEMO_LIMIT_BYTES);
    trees->generation = object->generation;
    Json *spec = NULL;
    Error error;
    if (object->spec.length && !json_parse(trees->memo.arena, object->spec, &spec, &error))
        panic("the spec cannot be read: %s", error.message);
    trees->spec = spec;
    return spec;
}

void trees_adopt_status(Trees *trees, const Record *record, const Json *status) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    trees->status = json_keep(arena, status);
    arena_free(trees->status_arena);
    trees->status_arena = arena;
    trees->status_version = record->version;
    trees->status_bytes = record->object->status.length * TREE_BYTES_PER_TEXT_BYTE;
}

bool trees_status(Trees *trees, const Record *record, const Json **status, Error *error) {
    bool is_readable = true;
    if (!trees->status_arena || !record->version || trees->status_version != record->version) {
        Arena *scratch = arena_new(ARENA_UNLIMITED);
        Span text = record->object->status;
        Json *parsed = NULL;
        is_readable = !text.length || json_parse(scratch, text, &parsed, error);
        if (is_readable)
            trees_adopt_status(trees, record, parsed);
        arena_free(scratch);
    }
    *status = is_readable ? trees->status : NULL;
    return is_readable;
}

static void leave_pool(TreePool *pool, Trees *trees) {
    if (trees->prev)
        DL_DELETE(pool->oldest_first, trees);
    pool->bytes -= trees->counted_bytes;
}

void tree_pool_drop(TreePool *pool, Trees *trees) {
    leave_pool(pool, trees);
    trees_empty_memo(trees);
    arena_free(trees->status_arena);
    *trees = (Trees){0};
}

void tree_pool_touch(TreePool *pool, Trees *trees, MonotonicTime now) {
    leave_pool(pool, trees);
    trees->used_at = now;
    trees->counted_bytes =
        trees->status_bytes + (trees->memo.arena ? arena_used_bytes(trees->memo.arena) : 0);
    pool->bytes += trees->counted_bytes;
    DL_APPEND(pool->oldest_first, trees);
    while (pool->bytes > POOL_BUDGET_BYTES && pool->oldest_first != trees)
        tree_pool_drop(pool, pool->oldest_first);
}

void tree_pool_drop_idle(TreePool *pool, MonotonicTime now) {
    while (pool->oldest_first && now.ms - pool->oldest_first->used_at.ms > IDLE_MS)
        tree_pool_drop(pool, pool->oldest_first);
}
