#include "pod/retry.h"

#include <math.h>
#include <string.h>

static bool has_exit_code(const Json *codes, const Verdict *verdict) {
    for (size_t i = 0; verdict->has_exit_code && i < json_count(codes); i++)
        if (json_int(json_at(codes, i), INT64_MIN) == verdict->exit_code)
            return true;
    return false;
}

// The verdict's message holds only the end of what the container said.
static bool has_words(const char *words, const Verdict *verdict) {
    Span said = verdict->termination_message;
    return text_contains(verdict->message, words) ||
           (said.length && memmem(said.data, said.length, words, strlen(words)));
}

static bool rule_matches(const RetryRule *rule, const Verdict *verdict) {
    return (!rule->exit_codes || has_exit_code(rule->exit_codes, verdict)) &&
           (!rule->reason || text_equal(rule->reason, verdict->reason)) &&
           (!rule->message_contains || has_words(rule->message_contains, verdict));
}

VerdictKind retry_charge(const Retry *retry, const Verdict *verdict) {
    static const VerdictKind CHARGES[] = {
        [RETRY_FAIL] = VERDICT_HOPELESS,
        [RETRY_RETRY] = VERDICT_FAILED,
        [RETRY_DISRUPTION] = VERDICT_DISRUPTED,
    };
    if (verdict->kind == VERDICT_HOPELESS)
        return VERDICT_HOPELESS;
    for (size_t i = 0; i < retry->rules.count; i++) {
        const RetryRule *rule = &retry->rules.items[i];
        // A closing rule with no condition is about the step's own failures, not the cluster's.
        bool applies = verdict->kind == VERDICT_FAILED || rule->reason || rule->message_contains;
        if (applies && rule_matches(rule, verdict))
            return CHARGES[rule->action];
    }
    return verdict->kind;
}

int64_t retry_delay_ms(const Retry *retry, int64_t failures) {
    if (!retry->delay_ms)
        return 0;
    double delay_ms = (double)retry->delay_ms * pow(retry->factor, (double)MAX(failures - 1, 0));
    return (int64_t)MIN(delay_ms, (double)retry->max_delay_ms);
}
