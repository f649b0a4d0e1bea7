#include "warm/protocol.h"

#include "base/hash.h"
#include "base/packed.h"

#define CALL_START "{\"token\":\""
#define SAME_IMAGE "--helper-image must name the operator's own image"
#define LATEST_MS INT64_C(253402300799000) // the end of the year 9999

enum { VERSION = 1, ATTEMPT_FRAME_BYTES = 64, TROUBLE_MAX_BYTES = 900, LARGEST_EXIT_CODE = 255 };

static const char *const OUTCOME_NAMES[] = {
    [WARM_RETURNED] = "Returned",    [WARM_EXITED] = "Exited",   [WARM_OOM_KILLED] = "OOMKilled",
    [WARM_TIMED_OUT] = "TimedOut",   [WARM_STOPPED] = "Stopped", [WARM_INTERRUPTED] = "Interrupted",
    [WARM_MAIN_ENDED] = "MainEnded",
};

// The first range that ends at or after `number`.
static size_t range_for(const WarmNumbers *numbers, int64_t number) {
    size_t low = 0;
    for (size_t high = numbers->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (numbers->items[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool warm_numbers_have(const WarmNumbers *numbers, int64_t number) {
    size_t at = range_for(numbers, number);
    return at < numbers->count && numbers->items[at].first <= number;
}

void warm_numbers_add(Arena *arena, WarmNumbers *numbers, int64_t number) {
    if (warm_numbers_have(numbers, number))
        return;
    size_t at = range_for(numbers, number);
    if (at && numbers->items[at - 1].last == number - 1) {
        numbers->items[at - 1].last = number;
        return;
    }
    size_t later = numbers->count - at;
    VECTOR_PUSH(arena, numbers, (WarmRange){0});
    memmove(numbers->items + at + 1, numbers->items + at, later * sizeof(WarmRange));
    numbers->items[at] = (WarmRange){number, number};
}

// As "1-40,45-45".
static void put_numbers(Arena *arena, Json *fields, const char *key, const WarmNumbers *numbers) {
    Builder text = {.arena = arena};
    for (size_t i = 0; i < numbers->count; i++) {
        builder_add(&text, i ? "," : "");
        builder_add_int(&text, numbers->items[i].first);
        builder_add_char(&text, '-');
        builder_add_int(&text, numbers->items[i].last);
    }
    json_put_string(fields, key, builder_text(&text));
}

static bool read_numbers(Arena *arena, const Json *fields, const char *key, WarmNumbers *numbers) {
    int64_t last = 0, count = 0;
    for (Span rest = json_span(json_get(fields, key)); rest.length;) {
        int64_t first = packed_take_int(&rest, '-');
        if (first <= last)
            return false;
        last = packed_take_int(&rest, ',');
        count += last - first + 1;
        if (last < first || count > WARM_MAX_OPEN)
            return false;
        VECTOR_PUSH(arena, numbers, (WarmRange){first, last});
    }
    return true;
}

static size_t bytes_of(const TextList *texts) {
    size_t bytes = 0;
    for (size_t i = 0; i < texts->count; i++)
        bytes += strlen(texts->items[i]) + sizeof "\"\"";
    return bytes;
}

size_t warm_attempt_bytes(const WarmAttempt *attempt) {
    return ATTEMPT_FRAME_BYTES + bytes_of(&attempt->command) + bytes_of(&attempt->variables) +
           bytes_of(&attempt->transient_paths) + span_of(attempt->script).length +
           span_of(attempt->job).length;
}

static void put_texts(Arena *arena, Json *fields, const char *key, const TextList *texts) {
    if (!texts->count)
        return;
    Json *list = json_new_list(arena);
    for (size_t i = 0; i < texts->count; i++)
        json_append(list, json_new_string(arena, texts->items[i]));
    json_set(fields, key, list);
}

static bool have_same_command(const WarmAttempt *a, const WarmAttempt *b) {
    bool is_same = a->command.count == b->command.count && text_equal(a->script, b->script) &&
                   a->stops_all_processes == b->stops_all_processes;
    for (size_t i = 0; is_same && i < a->command.count; i++)
        is_same = text_equal(a->command.items[i], b->command.items[i]);
    return is_same;
}

// An attempt with no command has that of the one before it, as items mostly do.
static void encode_attempt(Arena *arena, Json *fields, const WarmAttempt *attempt,
                           const WarmAttempt *before) {
    json_set_int(fields, "number", attempt->number);
    json_put_string(fields, "label", attempt->label);
    if (!before || !have_same_command(attempt, before)) {
        put_texts(arena, fields, "command", &attempt->command);
        json_put_string(fields, "script", attempt->script);
        json_set_bool(fields, "stopsAll", attempt->stops_all_processes);
    }
    put_texts(arena, fields, "variables", &attempt->variables);
    json_put_count(fields, "timeoutMs", attempt->timeout_ms);
    if (attempt->is_decisive)
        json_set_bool(fields, "decisive", true);
    json_put_string(fields, "job", attempt->job);
    put_texts(arena, fields, "transient", &attempt->transient_paths);
}

static int64_t count_at(const Json *fields, const char *key, int64_t most) {
    int64_t count = json_get_int(fields, key, 0);
    return MIN(MAX(count, 0), most);
}

static WarmAttempt decode_attempt(Arena *arena, const Json *fields, WarmAttempt before) {
    WarmAttempt attempt = before;
    if (json_has(fields, "command")) {
        attempt.command = json_texts(arena, json_get(fields, "command"));
        attempt.script = json_get_string(fields, "script");
        attempt.stops_all_processes = json_get_bool(fields, "stopsAll");
    }
    attempt.number = count_at(fields, "number", PACKED_MAX);
    attempt.label = text_or(json_get_string(fields, "label"), "");
    attempt.variables = json_texts(arena, json_get(fields, "variables"));
    attempt.timeout_ms = count_at(fields, "timeoutMs", PACKED_MAX);
    attempt.is_decisive = json_get_bool(fields, "decisive");
    attempt.job = json_get_string(fields, "job");
    attempt.transient_paths = json_texts(arena, json_get(fields, "transient"));
    return attempt;
}

Json *warm_call_encode(Arena *arena, const WarmCall *call) {
    Json *fields = json_new_object(arena);
    json_put_string(fields, "token", call->token);
    json_set_int(fields, "version", VERSION);
    json_put_string(fields, "pod", call->pod_uid);
    json_put_count(fields, "next", call->next);
    json_put_count(fields, "stamp", call->stamp);
    put_numbers(arena, fields, "open", &call->open);
    put_numbers(arena, fields, "withdraw", &call->withdraw);
    put_numbers(arena, fields, "stop", &call->stop);
    json_put_count(fields, "waitMs", call->wait_ms);
    json_put_count(fields, "gatherMs", call->gather_ms);
    json_put_count(fields, "lowWater", call->low_water);
    Json *attempts = json_edit_list(fields, "attempts");
    for (size_t i = 0; i < call->attempts.count; i++)
        encode_attempt(arena, json_append_object(attempts), &call->attempts.items[i],
                       i ? &call->attempts.items[i - 1] : NULL);
    return fields;
}

bool warm_call_decode(Arena *arena, Span text, WarmCall *call, Error *error) {
    const Json *fields = json_parse_or_null(arena, text);
    *call = (WarmCall){
        .token = json_get_string(fields, "token"),
        .pod_uid = json_get_string(fields, "pod"),
        .next = count_at(fields, "next", PACKED_MAX),
        .stamp = count_at(fields, "stamp", PACKED_MAX),
        .wait_ms = count_at(fields, "waitMs", WARM_MAX_WAIT_MS),
        .gather_ms = count_at(fields, "gatherMs", WARM_MAX_WAIT_MS),
        .low_water = count_at(fields, "lowWater", WARM_MAX_OPEN),
    };
    if (json_get_int(fields, "version", 0) != VERSION)
        return error_set(error, ERROR_INVALID,
                         "this pawl-helper cannot read the call; " SAME_IMAGE);
    if (!read_numbers(arena, fields, "open", &call->open) ||
        !read_numbers(arena, fields, "withdraw", &call->withdraw) ||
        !read_numbers(arena, fields, "stop", &call->stop) ||
        (call->open.count && call->open.items[call->open.count - 1].last >= call->next))
        return error_set(error, ERROR_INVALID, "the call's numbers are out of order, or too many");
    const Json *attempts = json_get(fields, "attempts");
    WarmAttempt attempt = {0};
    for (size_t i = 0; i < json_count(attempts); i++) {
        attempt = decode_attempt(arena, json_at(attempts, i), attempt);
        if (!attempt.command.count)
            return error_set(error, ERROR_INVALID, "an attempt of the call has no command");
        VECTOR_PUSH(arena, &call->attempts, attempt);
    }
    return true;
}

bool warm_result_is_success(const WarmResult *result) {
    return result->outcome == WARM_EXITED && result->exit_code == 0 && !result->report.reason;
}

static void add_int(Builder *text, const char *before, int64_t value) {
    builder_add(text, before);
    builder_add_int(text, value);
}

// [number, outcome, exit code, start, duration, log tail, report], less what is empty at its end.
// An object for each result would cost more than the rest of a short attempt's way back.
const char *warm_result_encode(Arena *arena, const WarmResult *result) {
    const HelperReport *report = &result->report;
    bool has_report =
        report->reason || report->warning || report->output_file || json_count(report->outputs);
    Builder text = {.arena = arena};
    add_int(&text, "[", result->number);
    builder_add(&text, ",\"");
    builder_add(&text, OUTCOME_NAMES[result->outcome]);
    add_int(&text, "\",", result->exit_code);
    add_int(&text, ",", result->started_at.unix_ms);
    add_int(&text, ",", MAX(result->finished_at.unix_ms - result->started_at.unix_ms, 0));
    if (result->log_tail || has_report)
        builder_format(&text, ",%s", json_encode(arena, json_new_string(arena, result->log_tail)));
    if (has_report) {
        HelperReport done = *report;
        done.stage = REPORT_DONE;
        builder_format(&text, ",%s", report_encode(arena, &done));
    }
    builder_add_char(&text, ']');
    return builder_text(&text);
}

static bool decode_result(Arena *arena, const Json *list, WarmResult *result) {
    enum { NUMBER, OUTCOME, EXIT_CODE, START, DURATION, LOG_TAIL, REPORT };
    int outcome =
        text_index(json_string(json_at(list, OUTCOME)), OUTCOME_NAMES, COUNT_OF(OUTCOME_NAMES));
    int64_t exit_code = json_int(json_at(list, EXIT_CODE), INT64_MAX);
    int64_t start_ms = json_int(json_at(list, START), -1);
    int64_t duration_ms = json_int(json_at(list, DURATION), -1);
    if (outcome < 0 || exit_code < -1 || exit_code > LARGEST_EXIT_CODE || start_ms < 0 ||
        start_ms > LATEST_MS || duration_ms < 0 || duration_ms > LATEST_MS - start_ms)
        return false;
    *result = (WarmResult){json_int(json_at(list, NUMBER), 0),
                           (WarmOutcome)outcome,
                           (int)exit_code,
                           {start_ms},
                           {start_ms + duration_ms},
                           .report = {REPORT_DONE, .has_run = exit_code >= 0}};
    Span tail = json_span(json_at(list, LOG_TAIL));
    if (tail.length)
        result->log_tail = text_tail(arena, text_printable(arena, tail), WARM_LOG_TAIL_BYTES);
    if (json_at(list, REPORT))
        result->report = report_decode(arena, json_at(list, REPORT));
    return result->number > 0 && result->report.stage == REPORT_DONE;
}

const char *warm_reply_encode(Arena *arena, const WarmReply *reply, const TextList *results) {
    Json *fields = json_new_object(arena);
    json_set_int(fields, "version", VERSION);
    put_numbers(arena, fields, "missing", &reply->missing);
    json_put_count(fields, "running", reply->running.number);
    json_put_count(fields, "startedAt", reply->running.started_at.unix_ms);
    json_put_string(fields, "trouble", reply->running.trouble);
    json_put_count(fields, "stamp", reply->stamp);
    json_set_bool(fields, "spent", reply->is_spent);
    Span head = span_of(json_encode(arena, fields));
    Builder text = {.arena = arena};
    builder_add_span(&text, (Span){head.data, head.length - strlen("}")});
    builder_add(&text, ",\"results\":[");
    for (size_t i = 0; i < results->count; i++) {
        builder_add(&text, i ? "," : "");
        builder_add(&text, results->items[i]);
    }
    builder_add(&text, "]}");
    return builder_text(&text);
}

bool warm_reply_decode(Arena *arena, Span text, WarmReply *reply, Error *error) {
    const Json *fields = json_parse_or_null(arena, text);
    *reply = (WarmReply){.running = {count_at(fields, "running", PACKED_MAX),
                                     {count_at(fields, "startedAt", LATEST_MS)}},
                         .stamp = count_at(fields, "stamp", PACKED_MAX),
                         .is_spent = json_get_bool(fields, "spent")};
    Span trouble = json_span(json_get(fields, "trouble"));
    if (trouble.length)
        reply->running.trouble =
            text_head(arena, text_printable(arena, trouble), TROUBLE_MAX_BYTES);
    bool is_read = json_get_int(fields, "version", 0) == VERSION &&
                   read_numbers(arena, fields, "missing", &reply->missing);
    const Json *results = json_get(fields, "results");
    for (size_t i = 0; is_read && i < json_count(results); i++) {
        WarmResult result = {0};
        is_read = decode_result(arena, json_at(results, i), &result) &&
                  (!i || result.number > reply->results.items[i - 1].number);
        VECTOR_PUSH(arena, &reply->results, result);
    }
    return is_read ||
           error_set(error, ERROR_INVALID, "the warm pod's reply cannot be read; " SAME_IMAGE);
}

const char *warm_token(Arena *arena, const char *secret, const char *namespace, const char *pod) {
    return hash_hex(arena, span_of(text_format(arena, "%s/%s/%s", namespace, pod, secret)),
                    WARM_TOKEN_DIGITS);
}

const char *warm_token_hash(Arena *arena, const char *token) {
    return hash_hex(arena, span_of(token), WARM_TOKEN_DIGITS);
}

// The hash is public, so the time that the comparison takes gives nothing away.
bool warm_call_has_token(Arena *arena, Span start, const char *token_hash) {
    if (start.length < WARM_CALL_START_BYTES ||
        !span_is((Span){start.data, strlen(CALL_START)}, CALL_START))
        return false;
    Span token = {start.data + strlen(CALL_START), WARM_TOKEN_DIGITS};
    return text_equal(hash_hex(arena, token, WARM_TOKEN_DIGITS), token_hash);
}
