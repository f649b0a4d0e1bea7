#include "api/trace.h"

#include "api/names.h"

#include <string.h>

const char *object_traceparent(const Object *object) {
    static const size_t DIGITS[] = {2, 32, 16, 2}; // version, trace, parent, flags
    const char *value = object_annotation(object, ANNOTATION_TRACEPARENT);
    if (!value || text_starts_with(value, "ff"))
        return NULL;
    const char *at = value;
    for (size_t i = 0; i < COUNT_OF(DIGITS); i++) {
        bool is_id = DIGITS[i] > 2, is_last = i == COUNT_OF(DIGITS) - 1;
        if (strspn(at, "0123456789abcdef") != DIGITS[i] ||
            (is_id && strspn(at, "0") == DIGITS[i]) || at[DIGITS[i]] != (is_last ? '\0' : '-'))
            return NULL;
        at += DIGITS[i] + 1;
    }
    return value;
}
