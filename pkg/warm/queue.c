#include "warm/queue.h"

#include "base/memory.h"

#include <stdlib.h>

// Past these it takes no further attempt, and starts none. So its memory is bounded.
enum { WAITING_MAX_BYTES = 1 << 20, RESULTS_MAX_BYTES = 2 * WARM_BATCH_BYTES };

typedef enum { ENTRY_MISSING, ENTRY_WAITING, ENTRY_RUNNING, ENTRY_ENDED, ENTRY_STATES } EntryState;

// An open number.
typedef struct {
    int64_t number;
    EntryState state;
    void *held; // one allocation: its attempt while it waits, and its encoded result at the end
    size_t bytes;
    MonotonicTime ended_at;
    bool is_told;
} Entry;

struct WarmQueue {
    Entry *entries; // by number
    size_t count;
    size_t counts[ENTRY_STATES], bytes[ENTRY_STATES];
    int64_t next, stamp;

    WarmAttempt *running; // it outlives its entry if its number is closed
    WallTime started_at;
    char *trouble;
    bool wants_stop;

    bool is_spent;
    int64_t decisive_failure; // its number
    bool has_news;            // other than results
    MonotonicTime wait_ends_at, first_result_at;
    int64_t gather_ms, low_water;
};

WarmQueue *warm_queue_new(void) {
    return memory_alloc(sizeof(WarmQueue));
}

void warm_queue_free(WarmQueue *queue) {
    if (!queue)
        return;
    for (size_t i = 0; i < queue->count; i++)
        free(queue->entries[i].held);
    free(queue->entries);
    free(queue->running);
    free(queue->trouble);
    free(queue);
}

static int compare_number(const void *number, const void *entry) {
    int64_t a = *(const int64_t *)number, b = ((const Entry *)entry)->number;
    return (a > b) - (a < b);
}

static Entry *find(const WarmQueue *queue, int64_t number) {
    return queue->count
               ? bsearch(&number, queue->entries, queue->count, sizeof(Entry), compare_number)
               : NULL;
}

static void leave_state(WarmQueue *queue, Entry *entry) {
    queue->counts[entry->state]--;
    queue->bytes[entry->state] -= entry->bytes;
    free(entry->held);
}

static void change_state(WarmQueue *queue, Entry *entry, EntryState state, void *held,
                         size_t bytes) {
    leave_state(queue, entry);
    *entry = (Entry){entry->number, state, held, bytes};
    queue->counts[state]++;
    queue->bytes[state] += bytes;
}

static void end(WarmQueue *queue, Entry *entry, const WarmResult *result, MonotonicTime now) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const char *text = warm_result_encode(scratch, result);
    if (!queue->counts[ENTRY_ENDED])
        queue->first_result_at = now;
    change_state(queue, entry, ENTRY_ENDED, memory_strdup(text), strlen(text));
    entry->ended_at = now;
    arena_free(scratch);
}

static void give_back(WarmQueue *queue, Entry *entry, MonotonicTime now) {
    if (entry->state >= ENTRY_RUNNING)
        return;
    end(queue, entry, &(WarmResult){entry->number, WARM_RETURNED, -1}, now);
    queue->has_news = true;
}

static void give_back_all(WarmQueue *queue, MonotonicTime now) {
    for (size_t i = 0; i < queue->count; i++)
        give_back(queue, &queue->entries[i], now);
}

static const char *pack_text(char **room, const char *text) {
    char *copy = text ? memcpy(*room, text, strlen(text) + 1) : NULL;
    *room += text ? strlen(text) + 1 : 0;
    return copy;
}

static void keep_attempt(WarmQueue *queue, Entry *entry, const WarmAttempt *attempt) {
    size_t count =
        attempt->command.count + attempt->variables.count + attempt->transient_paths.count;
    size_t bytes = sizeof *attempt + count * sizeof(char *) + warm_attempt_bytes(attempt) +
                   span_of(attempt->label).length;
    WarmAttempt *copy = memory_resize(NULL, bytes);
    *copy = *attempt;
    const char **items = (const char **)(copy + 1);
    char *room = (char *)(items + count);
    TextList *lists[] = {&copy->command, &copy->variables, &copy->transient_paths};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t at = 0; at < lists[i]->count; at++)
            items[at] = pack_text(&room, lists[i]->items[at]);
        *lists[i] = (TextList){items, lists[i]->count, lists[i]->count};
        items += lists[i]->count;
    }
    copy->label = pack_text(&room, attempt->label);
    copy->script = pack_text(&room, attempt->script);
    copy->job = pack_text(&room, attempt->job);
    change_state(queue, entry, ENTRY_WAITING, copy, bytes);
}

static void close_numbers(WarmQueue *queue, const WarmCall *call, MonotonicTime now) {
    size_t kept = 0;
    queue->first_result_at = now;
    for (size_t i = 0; i < queue->count; i++) {
        Entry *entry = &queue->entries[i];
        if (entry->number < call->next && !warm_numbers_have(&call->open, entry->number)) {
            queue->wants_stop |= entry->state == ENTRY_RUNNING;
            leave_state(queue, entry);
            continue;
        }
        if (entry->state == ENTRY_ENDED)
            queue->first_result_at.ms = MIN(queue->first_result_at.ms, entry->ended_at.ms);
        queue->entries[kept++] = *entry;
    }
    queue->count = kept;
}

// A number below `next` is never opened again, which is why no attempt runs twice.
static void open_numbers(WarmQueue *queue, const WarmCall *call) {
    if (call->open.count && call->open.items[0].first >= queue->next)
        queue->stamp = call->stamp;
    for (size_t i = 0; i < call->open.count; i++) {
        int64_t first = MAX(call->open.items[i].first, queue->next),
                last = call->open.items[i].last;
        if (first > last)
            continue;
        size_t added = (size_t)(last - first + 1);
        queue->entries = memory_resize(queue->entries, (queue->count + added) * sizeof(Entry));
        for (int64_t number = first; number <= last; number++)
            queue->entries[queue->count++] = (Entry){number, ENTRY_MISSING};
        queue->counts[ENTRY_MISSING] += added;
    }
    queue->next = MAX(queue->next, call->next);
}

static bool has_room(const WarmQueue *queue) {
    return queue->bytes[ENTRY_WAITING] < WAITING_MAX_BYTES;
}

void warm_queue_take_call(WarmQueue *queue, const WarmCall *call, MonotonicTime now) {
    close_numbers(queue, call, now);
    open_numbers(queue, call);
    bool takes_none = queue->is_spent || find(queue, queue->decisive_failure);
    for (size_t i = 0; i < queue->count; i++) {
        Entry *entry = &queue->entries[i];
        bool is_stopped = warm_numbers_have(&call->stop, entry->number);
        if (takes_none || is_stopped || warm_numbers_have(&call->withdraw, entry->number))
            give_back(queue, entry, now);
        queue->wants_stop |= is_stopped && entry->state == ENTRY_RUNNING;
    }
    for (size_t i = 0; i < call->attempts.count && has_room(queue); i++) {
        Entry *entry = find(queue, call->attempts.items[i].number);
        if (entry && entry->state == ENTRY_MISSING)
            keep_attempt(queue, entry, &call->attempts.items[i]);
    }
    queue->wait_ends_at = (MonotonicTime){now.ms + call->wait_ms};
    queue->gather_ms = call->gather_ms;
    queue->low_water = call->low_water;
}

MonotonicTime warm_queue_reply_due(const WarmQueue *queue) {
    const size_t *counts = queue->counts;
    bool is_low = (int64_t)(counts[ENTRY_WAITING] + counts[ENTRY_RUNNING]) <= queue->low_water;
    if (queue->has_news || queue->bytes[ENTRY_ENDED] >= WARM_BATCH_BYTES ||
        (is_low && (counts[ENTRY_ENDED] || (counts[ENTRY_MISSING] && has_room(queue)))))
        return (MonotonicTime){0};
    if (!counts[ENTRY_ENDED])
        return queue->wait_ends_at;
    return (MonotonicTime){
        MIN(queue->wait_ends_at.ms, queue->first_result_at.ms + queue->gather_ms)};
}

const char *warm_queue_reply(WarmQueue *queue, Arena *arena) {
    WarmReply reply = {.stamp = queue->stamp, .is_spent = queue->is_spent};
    if (queue->running)
        reply.running = (WarmProgress){queue->running->number, queue->started_at, queue->trouble};
    TextList results = {0};
    size_t bytes = 0;
    for (size_t i = 0; i < queue->count; i++) {
        Entry *entry = &queue->entries[i];
        if (entry->state == ENTRY_MISSING)
            warm_numbers_add(arena, &reply.missing, entry->number);
        if (entry->state != ENTRY_ENDED || bytes >= WARM_BATCH_BYTES)
            continue;
        VECTOR_PUSH(arena, &results, entry->held);
        bytes += entry->bytes;
        entry->is_told = true;
    }
    queue->has_news = false;
    return warm_reply_encode(arena, &reply, &results);
}

const WarmAttempt *warm_queue_start(WarmQueue *queue, WallTime now) {
    if (queue->running || !queue->counts[ENTRY_WAITING] ||
        queue->bytes[ENTRY_ENDED] >= RESULTS_MAX_BYTES)
        return NULL;
    Entry *entry = queue->entries;
    while (entry->state != ENTRY_WAITING)
        entry++;
    queue->running = entry->held;
    queue->started_at = now;
    entry->held = NULL;
    change_state(queue, entry, ENTRY_RUNNING, NULL, 0);
    return queue->running;
}

bool warm_queue_wants_stop(const WarmQueue *queue) {
    return queue->wants_stop;
}

void warm_queue_note_trouble(WarmQueue *queue, const char *trouble) {
    queue->has_news |= !trouble != !queue->trouble;
    free(queue->trouble);
    queue->trouble = memory_strdup(trouble);
}

void warm_queue_finish(WarmQueue *queue, const WarmResult *result, MonotonicTime now) {
    CHECK(queue->running && queue->running->number == result->number);
    Entry *entry = find(queue, result->number);
    if (entry)
        end(queue, entry, result, now);
    if (queue->running->is_decisive && !queue->wants_stop && !warm_result_is_success(result)) {
        queue->decisive_failure = result->number;
        give_back_all(queue, now);
    }
    queue->has_news |= queue->wants_stop;
    queue->wants_stop = false;
    warm_queue_note_trouble(queue, NULL);
    free(queue->running);
    queue->running = NULL;
}

void warm_queue_spend(WarmQueue *queue, MonotonicTime now) {
    queue->has_news |= !queue->is_spent;
    queue->is_spent = true;
    give_back_all(queue, now);
}

bool warm_queue_has_untold_results(const WarmQueue *queue) {
    for (size_t i = 0; i < queue->count; i++)
        if (queue->entries[i].state == ENTRY_ENDED && !queue->entries[i].is_told)
            return true;
    return false;
}
