// Which waiting ticket goes next.
#include "queue/ledger.h"

#include <string.h>

// Claims that could take a slot, as a binary heap with the most deserving first.
typedef VECTOR(Claim *) Contenders;

static int64_t priority_of(const Claim *claim) {
    return ((const RunDigest *)claim->run->digest)->priority;
}

static bool goes_before(const Claim *a, const Claim *b) {
    if (priority_of(a) != priority_of(b))
        return priority_of(a) > priority_of(b);
    if (a->granted.count != b->granted.count)
        return a->granted.count < b->granted.count;
    if (a->run->created_at.unix_ms != b->run->created_at.unix_ms)
        return a->run->created_at.unix_ms < b->run->created_at.unix_ms;
    return strcmp(a->workflow, b->workflow) < 0;
}

static void sink(Contenders *heap, size_t at) {
    Claim **claims = heap->items;
    for (size_t child = 2 * at + 1; child < heap->count; at = child, child = 2 * at + 1) {
        if (child + 1 < heap->count && goes_before(claims[child + 1], claims[child]))
            child++;
        if (!goes_before(claims[child], claims[at]))
            return;
        Claim *parent = claims[at];
        claims[at] = claims[child];
        claims[child] = parent;
    }
}

static bool can_take(const Claim *claim, int64_t slots) {
    return claim->run && claim->served < claim->wanted.count && claim->line->used < slots;
}

void ledger_share(Ledger *ledger, int64_t slots) {
    Contenders heap = {0};
    for (size_t i = 0; i < ledger->claims.count; i++)
        if (can_take(ledger->claims.items[i], slots))
            VECTOR_PUSH(ledger->arena, &heap, ledger->claims.items[i]);
    for (size_t i = heap.count / 2; i--;)
        sink(&heap, i);

    for (; heap.count; sink(&heap, 0)) {
        Claim *claim = heap.items[0];
        if (!can_take(claim, slots)) {
            heap.items[0] = heap.items[--heap.count];
            continue;
        }
        const char *id = claim->wanted.items[claim->served];
        // All wait for the one whose turn it is, or smaller entries could starve it.
        if (ledger->holder_bytes + ledger_cost_bytes(claim, id) > LEDGER_MAX_HOLDER_BYTES) {
            ledger->is_full = true;
            return;
        }
        ledger_grant(ledger, claim, id);
        claim->served++;
        ledger->waiting--;
        ledger->has_new_grants = true;
    }
}
