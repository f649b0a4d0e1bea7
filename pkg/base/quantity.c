#include "base/quantity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 40 };

static const struct {
    const char *suffix;
    double worth;
} SUFFIXES[] = {
    {"", 1},        {"n", 1e-9},    {"u", 1e-6},    {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},
    {"G", 1e9},     {"T", 1e12},    {"P", 1e15},    {"E", 1e18},    {"Ki", 0x1p10}, {"Mi", 0x1p20},
    {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Ei", 0x1p60},
};

static double suffix_worth(const char *suffix) {
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        if (text_equal(suffix, SUFFIXES[i].suffix))
            return SUFFIXES[i].worth;
    int64_t exponent = 0;
    if ((*suffix == 'e' || *suffix == 'E') &&
        span_to_int(span_of(suffix + (suffix[1] == '+' && suffix[2] != '-' ? 2 : 1)), &exponent))
        return pow(10, (double)exponent);
    return NAN;
}

bool quantity_read(const Json *quantity, double *amount) {
    const char *text = json_string(quantity);
    if (!text) {
        *amount = json_number(quantity, -1);
        return *amount >= 0;
    }
    text += *text == '+';
    size_t length = strspn(text, "0123456789.");
    if (!length || length > LONGEST_NUMBER)
        return false;
    char number[LONGEST_NUMBER + 1] = {0};
    memcpy(number, text, length);
    char *end = NULL;
    *amount = strtod(number, &end) * suffix_worth(text + length);
    return !*end && isfinite(*amount);
}
