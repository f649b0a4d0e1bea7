// What the API server says about a pod outside its status: refusals and Events.
#include "pod/refusal.h"

#include "base/json_slice.h"
#include "base/quantity.h"
#include "pod/verdict.h"

#include <string.h>

enum { WORDS_MAX_BYTES = 600 };

// A 403 carries no cause, so only its text tells a wait from a denial.
static const struct {
    const char *words, *reason;
} PASSING_DENIALS[] = {
    {"exceeded quota: ", "QuotaExceeded"},
    {"status unknown for quota", "QuotaExceeded"},
    {"error looking up service account", "ServiceAccountMissing"},
    {"because it is being terminated", "NamespaceTerminating"},
    {"cannot create resource \"pods\"", "Forbidden"},
    {"cannot create resource \"workflows\"", "Forbidden"},
    {"cannot create resource \"services\"", "Forbidden"},
    {"cannot create resource \"persistentvolumeclaims\"", "Forbidden"},
    {"cannot set blockOwnerDeletion", "Forbidden"},
    {"Unauthorized", "Forbidden"},
    // The admission plugins of an API server that has just started.
    {"not yet ready to handle request", "ServerUnavailable"},
    {"caches not synchronized", "ServerUnavailable"},
};

static const char *one_line(Arena *arena, const char *text) {
    return text_head(arena, text_printable(arena, span_of(text)), WORDS_MAX_BYTES);
}

static const char *text_after(const char *text, const char *opening) {
    const char *found = strstr(text, opening);
    return found ? found + strlen(opening) : NULL;
}

// Reads a list such as "limits.cpu=2,pods=1" that follows `heading`.
static const Json *quota_amounts(Arena *arena, const char *message, const char *heading) {
    const char *list = text_or(text_after(message, heading), "");
    Span rest = {list, strcspn(list, " ")};
    Json *amounts = json_new_object(arena);
    Span amount;
    Span name;
    while (span_split(&rest, ',', &amount))
        if (span_split(&amount, '=', &name))
            json_set(amounts, text_from_span(arena, name), json_new_span(arena, amount));
    return amounts;
}

static bool exceeds_whole_quota(Arena *arena, const char *message) {
    const Json *limits = quota_amounts(arena, message, "limited: ");
    const Json *requests = quota_amounts(arena, message, "requested: ");
    for (JsonMember request = json_members(requests); json_next(&request);) {
        double requested = 0;
        double limit = 0;
        if (quantity_read(request.value, &requested) &&
            quantity_read(json_get(limits, request.key), &limit) && requested > limit)
            return true;
    }
    return false;
}

static const char *reason_to_wait(Arena *arena, ErrorKind error, const char *message) {
    if (error == ERROR_INVALID || error == ERROR_TOO_LARGE || error == ERROR_EXISTS)
        return NULL;
    if (error != ERROR_DENIED)
        return "ServerUnavailable";
    for (size_t i = 0; i < COUNT_OF(PASSING_DENIALS); i++)
        if (text_contains(message, PASSING_DENIALS[i].words))
            return exceeds_whole_quota(arena, message) ? NULL : PASSING_DENIALS[i].reason;
    return NULL;
}

Verdict pod_refusal(Arena *arena, ErrorKind error, const char *message) {
    message = text_or(message, "the API server gave no reason");
    // Without the pod's name, the items of a forEach share one message.
    const char *words = text_after(message, "\" is forbidden: ");
    words = text_or(words, text_after(message, "\" is invalid: "));
    words = text_or(words, text_after(message, "cannot be handled as a Pod: "));
    words = one_line(arena, text_or(words, message));

    const char *reason = reason_to_wait(arena, error, message);
    if (reason)
        return (Verdict){VERDICT_PENDING, reason, words};
    return (Verdict){VERDICT_HOPELESS,
                     pod_refusal_is_malformed(message) ? "InvalidSpec" : "Rejected", words};
}

bool pod_refusal_is_malformed(const char *message) {
    return text_contains(message, "cannot be handled as a Pod") ||
           text_contains(message, "strict decoding error");
}

const char *pod_refusal_shortage(Arena *arena, ErrorKind error, const char *message) {
    if (error != ERROR_DENIED)
        return NULL;
    const char *words = pod_refusal(arena, error, message).message;
    const char *usage = strstr(words, ", used: "); // of a quota, at the time of that refusal
    return usage ? text_from_span(arena, (Span){words, (size_t)(usage - words)}) : words;
}

static int64_t last_seen_ms(Arena *arena, Span event) {
    const char *time =
        json_parse_string_at(arena, json_slice_get(event, "series"), "lastObservedTime");
    time = text_or(time, json_parse_string_at(arena, event, "lastTimestamp"));
    return time_parse(text_or(time, json_parse_string_at(arena, event, "eventTime"))).unix_ms;
}

const char *pod_newest_warning(Arena *arena, Span event_list) {
    Span newest = {0};
    int64_t newest_ms = INT64_MIN;
    Span events = json_slice_get(event_list, "items");
    for (JsonSlice each = json_slice_open(events); json_slice_next(&each);) {
        int64_t seen_ms = last_seen_ms(arena, each.value);
        bool is_current =
            text_equal(json_parse_string_at(arena, each.value, "type"), "Warning") &&
            !text_equal(json_parse_string_at(arena, each.value, "reason"), "FailedScheduling");
        if (is_current && seen_ms >= newest_ms) {
            newest = each.value;
            newest_ms = seen_ms;
        }
    }
    if (!newest.length)
        return NULL;
    const char *message = text_or(json_parse_string_at(arena, newest, "message"),
                                  json_parse_string_at(arena, newest, "note"));
    const char *reason = text_or(json_parse_string_at(arena, newest, "reason"), "Warning");
    return one_line(arena, text_format(arena, "%s: %s", reason, text_or(message, "")));
}
