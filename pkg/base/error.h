// The one error type: a kind to act on, and words for a person.
#pragma once

#include "base/check.h"

typedef enum {
    ERROR_NONE,
    ERROR_INVALID,   // the input is wrong, and sending it again will not help (400, 422)
    ERROR_DENIED,    // 401, 403
    ERROR_NOT_FOUND, // 404
    ERROR_EXISTS,    // 409 AlreadyExists
    ERROR_CONFLICT,  // any other 409
    ERROR_GONE,      // 410
    ERROR_TOO_LARGE, // 413, or etcd's refusal
    ERROR_THROTTLED, // 429
    ERROR_UNKNOWN,   // 5xx, a timeout or a lost connection: it may or may not have happened
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[1024];
} Error;

// Always false, for `return error_set(...)`. The arguments may include error->message.
bool error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);
