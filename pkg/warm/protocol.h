// What the operator and the helper in a warm pod say to each other. The operator posts a call
// through pods/proxy, and the helper replies. Both are JSON, and a reader refuses a version that it
// does not know.
//
// The operator numbers the attempts that it gives to one pod. A call declares what the stored
// status says of that pod, so calls may be repeated, lost or overtaken. A number that has been
// given and is no longer open is closed for good: the pod forgets its result, and never runs it.
#pragma once

#include "file/job.h"
#include "file/report.h"

#define WARM_PATH "/attempts"

// On the pod: the hash of the token that its calls must carry. The token itself is only in the
// operator's memory, so an operator that takes over writes a new hash.
#define ANNOTATION_WARM_TOKEN_HASH "pawl.dev/token-hash"

#define WARM_SCRIPT_FILE HELPER_DIRECTORY "/script"

// In the helper's container.
#define WARM_POD_UID_VARIABLE "PAWL_POD_UID"
#define WARM_GRACE_VARIABLE "PAWL_GRACE_SECONDS"
#define SIGNAL_TOKEN_HASH "token-hash"

enum {
    WARM_PORT = 7295,
    WARM_MAX_OPEN = 4096,          // numbers, for one pod
    WARM_BATCH_BYTES = 256 * 1024, // a call or a reply takes no further entry once it has this many
    WARM_CALL_MAX_BYTES = 3 << 20,
    WARM_MAX_WAIT_MS = 25 * 1000,
    WARM_LOG_TAIL_BYTES = 2048, // as much of a log as the kubelet reports
};

typedef struct {
    int64_t first, last;
} WarmRange;

typedef VECTOR(WarmRange) WarmNumbers; // rising; each number is 1 or more

void warm_numbers_add(Arena *arena, WarmNumbers *numbers, int64_t number); // in any order
bool warm_numbers_have(const WarmNumbers *numbers, int64_t number);

typedef struct {
    int64_t number;
    const char *label; // starts each line of its log; see log_line.h

    // Both may hold $(NAME) and $$, as in a container. The variables are NAME=VALUE.
    TextList command, variables;
    const char *script;       // for WARM_SCRIPT_FILE, or NULL
    bool stops_all_processes; // the signal to stop is not for the command's first process alone
    int64_t timeout_ms;       // 0 for none
    bool is_decisive;         // if it fails, the pod returns all others until that is recorded

    const char *job; // from job_encode, or NULL. Its places are those of the pod's own job.
    TextList transient_paths; // outputs that the next attempt must not find
} WarmAttempt;

size_t warm_attempt_bytes(const WarmAttempt *attempt); // about what it takes in a call

typedef struct {
    const char *token, *pod_uid;
    int64_t next;  // every lower number has been given
    int64_t stamp; // of the newest batch; another that got the same numbers would have another
    WarmNumbers open;
    VECTOR(WarmAttempt) attempts; // any of the open ones; the pod passes over those that it has had

    WarmNumbers withdraw; // to be returned, unless they have started
    WarmNumbers stop;     // the same, but one that has started is stopped

    // The pod replies after `wait_ms`, or at the next call, or as soon as it has a result and
    // either at most `low_water` attempts are left to end or the result is `gather_ms` old. It also
    // replies when it lacks an attempt that it could start, or its running attempt meets trouble.
    int64_t wait_ms, gather_ms, low_water;
} WarmCall;

typedef enum {
    WARM_RETURNED,    // it has not started, and never will under this number
    WARM_EXITED,      // by itself, or it could not be started: the report says
    WARM_OOM_KILLED,  // one of its processes was
    WARM_TIMED_OUT,   // and was stopped
    WARM_STOPPED,     // by a call
    WARM_INTERRUPTED, // by the signal that stops the pod
    WARM_MAIN_ENDED,  // the whole container ended under it, and the pod's status will say why
} WarmOutcome;

// An attempt has one only once all its processes are gone.
typedef struct {
    int64_t number;
    WarmOutcome outcome;
    int exit_code; // -1 if it has none
    WallTime started_at, finished_at;
    const char *log_tail; // of a failure, or its termination message; one printable line, or NULL
    HelperReport report;  // `output_file` is $PAWL_OUTPUT, if the job names it
} WarmResult;

bool warm_result_is_success(const WarmResult *result); // as far as the pod can tell

typedef struct {
    int64_t number; // 0 if the pod is idle
    WallTime started_at;
    const char *trouble; // why it waits for its Store, or NULL
} WarmProgress;

typedef struct {
    VECTOR(WarmResult) results; // of open numbers, the lowest first
    WarmNumbers missing;        // open, but the pod has not been given their attempts
    WarmProgress running;
    int64_t stamp; // of the last batch whose numbers were all new to the pod
    bool is_spent; // it starts nothing more, and returns all that it is given
} WarmReply;

Json *warm_call_encode(Arena *arena, const WarmCall *call);
MUST_USE bool warm_call_decode(Arena *arena, Span text, WarmCall *call, Error *error);

// A pod keeps its results encoded. `reply->results` is passed over for these.
const char *warm_result_encode(Arena *arena, const WarmResult *result);
const char *warm_reply_encode(Arena *arena, const WarmReply *reply, const TextList *results);
MUST_USE bool warm_reply_decode(Arena *arena, Span text, WarmReply *reply, Error *error);

// `secret` is random, and never leaves the operator. Each pod has its own token.
const char *warm_token(Arena *arena, const char *secret, const char *namespace, const char *pod);
const char *warm_token_hash(Arena *arena, const char *token);

// A call starts with its token, so that a pod need keep no more than this of a stranger's.
enum { WARM_TOKEN_DIGITS = 64, WARM_CALL_START_BYTES = sizeof "{\"token\":\"" - 1 + 64 };
bool warm_call_has_token(Arena *arena, Span start, const char *token_hash);
