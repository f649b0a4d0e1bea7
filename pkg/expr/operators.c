#include "expr/operators.h"

#include "base/number.h"
#include "expr/expr.h"
#include "file/reference.h"

#include <float.h>
#include <math.h>
#include <string.h>

// The memory that a copy of a file's value takes, against the length of its text.
enum { COPY_BYTES_PER_BYTE = 8 };

typedef struct {
    Evaluation *evaluation;
    Arena *arena;
    TokenKind symbol;
    const Json *left, *right;
} Operation;

static bool both_are(const Operation *operation, JsonType type) {
    return json_type_of(operation->left) == type && json_type_of(operation->right) == type;
}

static bool both_are_numbers(const Operation *operation) {
    return json_is_numeric(operation->left) && json_is_numeric(operation->right);
}

static const Json *fail_types(const Operation *operation, const char *needs) {
    const char *hint = "";
    if (!operation->left || !operation->right)
        hint = "; give a default with ??";
    else if (operation->symbol != TOKEN_IN &&
             !json_string(operation->left) != !json_string(operation->right))
        hint = "; convert with string() or int()";
    EVALUATION_FAIL(operation->evaluation, "%s needs %s, not %s and %s%s",
                    token_spelling(operation->symbol), needs, json_type_name(operation->left),
                    json_type_name(operation->right), hint);
    return NULL;
}

static const Json *fail(const Operation *operation, const char *message) {
    EVALUATION_FAIL(operation->evaluation, "%s", message);
    return NULL;
}

static bool changes_as_double(Arena *arena, const Json *number) {
    return json_type_of(number) == JSON_INT && !number_holds_int(arena, json_int(number, 0));
}

// Whether doubles give `result` with wrong digits before the point. A long whole number may still
// be scaled down, as from nanoseconds to seconds, while the rounding stays in the fraction.
static bool loses_digits(const Operation *operation, double a, double b, double result) {
    TokenKind symbol = operation->symbol;
    if (symbol == TOKEN_REMAINDER)
        return MAX(fabs(a), fabs(b)) >= NUMBER_LARGEST_EXACT;
    if (!changes_as_double(operation->arena, operation->left) &&
        !changes_as_double(operation->arena, operation->right))
        return false;
    if (symbol == TOKEN_PLUS || symbol == TOKEN_MINUS)
        return true;
    bool is_near_whole = fabs(result - round(result)) <= 2 * DBL_EPSILON * fabs(result);
    return result != 0 && is_near_whole;
}

static const Json *calculate_fractions(const Operation *operation, double a, double b) {
    double result = 0;
    switch (operation->symbol) {
    case TOKEN_PLUS:
        result = a + b;
        break;
    case TOKEN_MINUS:
        result = a - b;
        break;
    case TOKEN_TIMES:
        result = a * b;
        break;
    case TOKEN_DIVIDE:
        result = a / b;
        break;
    default:
        result = fmod(a, b);
        result += result != 0 && (result < 0) != (b < 0) ? b : 0;
    }
    bool scales = operation->symbol == TOKEN_TIMES || operation->symbol == TOKEN_DIVIDE;
    if (!isfinite(result))
        return fail(operation, "the result is too large");
    if (scales && result == 0 && a != 0 && b != 0)
        return fail(operation, "the result is too small to tell from 0");
    if (loses_digits(operation, a, b, result))
        return fail(operation, "the result cannot be kept exactly; past 2^53, keep to whole "
                               "numbers, as in (a - a % b) / b");
    return json_new_number(operation->arena, result);
}

static const Json *calculate_wholes(const Operation *operation, int64_t a, int64_t b) {
    int64_t result = 0;
    bool overflows = false;
    switch (operation->symbol) {
    case TOKEN_PLUS:
        overflows = __builtin_add_overflow(a, b, &result);
        break;
    case TOKEN_MINUS:
        overflows = __builtin_sub_overflow(a, b, &result);
        break;
    case TOKEN_TIMES:
        overflows = __builtin_mul_overflow(a, b, &result);
        break;
    case TOKEN_DIVIDE:
        if (b == -1) // the processor traps on INT64_MIN / -1
            overflows = __builtin_sub_overflow(0, a, &result);
        else if (a % b)
            return calculate_fractions(operation, (double)a, (double)b);
        else
            result = a / b;
        break;
    default:
        result = b == -1 ? 0 : a % b;
        result += result && (result < 0) != (b < 0) ? b : 0;
    }
    return overflows ? fail(operation, "the result does not fit in 64 bits")
                     : json_new_int(operation->arena, result);
}

static const Json *calculate(const Operation *operation, const char *needs) {
    const Json *left = operation->left;
    const Json *right = operation->right;
    if (!both_are_numbers(operation))
        return fail_types(operation, needs);
    bool divides = operation->symbol == TOKEN_DIVIDE || operation->symbol == TOKEN_REMAINDER;
    if (divides && json_number(right, 0) == 0)
        return fail(operation, "division by zero");
    if (json_is_whole(left) && json_is_whole(right))
        return calculate_wholes(operation, json_int(left, 0), json_int(right, 0));
    return calculate_fractions(operation, json_number(left, 0), json_number(right, 0));
}

static const Json *add(const Operation *operation) {
    Json *joined = NULL;
    if (both_are(operation, JSON_STRING)) {
        Span left = json_span(operation->left);
        Span right = json_span(operation->right);
        char *text = arena_alloc(operation->arena, left.length + right.length, 1);
        memcpy(mempcpy(text, left.data, left.length), right.data, right.length);
        joined = json_new_span(operation->arena, (Span){text, left.length + right.length});
    } else if (both_are(operation, JSON_LIST)) {
        joined = json_shallow_copy(operation->arena, operation->left);
        for (size_t i = 0; i < json_count(operation->right); i++)
            json_append(joined, json_at(operation->right, i));
    } else {
        return calculate(operation, "two numbers, two strings or two lists");
    }
    return budget_build(operation->evaluation, joined) ? joined : NULL;
}

int order_of(const Json *left, const Json *right) {
    if (!json_string(left))
        return json_compare_numbers(left, right);
    Span a = json_span(left);
    Span b = json_span(right);
    int order = memcmp(a.data, b.data, MIN(a.length, b.length));
    return order ? SIGN_OF_DIFFERENCE(order, 0) : SIGN_OF_DIFFERENCE(a.length, b.length);
}

static const Json *compare(const Operation *operation) {
    if (!both_are(operation, JSON_STRING) && !both_are_numbers(operation))
        return fail_types(operation, "two numbers or two strings");
    int order = order_of(operation->left, operation->right);
    TokenKind symbol = operation->symbol;
    bool takes_equal = symbol == TOKEN_AT_MOST || symbol == TOKEN_AT_LEAST;
    bool takes_less = symbol == TOKEN_AT_MOST || symbol == TOKEN_LESS;
    return json_new_bool(operation->arena, order ? (order < 0) == takes_less : takes_equal);
}

bool has_key(const Json *object, Span key) {
    return strlen(key.data) == key.length && json_has(object, key.data);
}

// Two files are equal if their content is, wherever each is stored.
static bool reduce_files(Evaluation *evaluation, const Json **left, const Json **right) {
    if (!holds_file_reference(*right))
        return true;
    size_t bytes = expr_value_work(*left) + expr_value_work(*right);
    if (!budget_spend(evaluation, bytes * COPY_BYTES_PER_BYTE))
        return false;
    *left = file_identities(evaluation->source.arena, *left);
    *right = file_identities(evaluation->source.arena, *right);
    return true;
}

bool find_in_list(Evaluation *evaluation, const Json *list, const Json *wanted, int64_t *position) {
    if (!reduce_files(evaluation, &wanted, &list))
        return false;
    *position = -1;
    for (size_t i = 0; i < json_count(list) && *position < 0; i++)
        if (json_equal(json_at(list, i), wanted))
            *position = (int64_t)i;
    return true;
}

static const Json *search(const Operation *operation) {
    const Json *whole = operation->right;
    Span part = json_span(operation->left);
    bool is_found = false;
    int64_t position = -1;
    if (json_type_of(whole) == JSON_LIST)
        return find_in_list(operation->evaluation, whole, operation->left, &position)
                   ? json_new_bool(operation->arena, position >= 0)
                   : NULL;
    if (json_type_of(whole) == JSON_OBJECT && json_string(operation->left))
        is_found = has_key(whole, part);
    else if (both_are(operation, JSON_STRING))
        is_found = memmem(json_span(whole).data, json_span(whole).length, part.data, part.length);
    else
        return fail_types(operation, "a value and a list, or a string and an object or a string");
    return json_new_bool(operation->arena, is_found);
}

// NULL on an error: none of these operators gives null.
static const Json *apply(const Operation *operation) {
    switch (operation->symbol) {
    case TOKEN_PLUS:
        return add(operation);
    case TOKEN_MINUS:
    case TOKEN_TIMES:
    case TOKEN_DIVIDE:
    case TOKEN_REMAINDER:
        return calculate(operation, "two numbers");
    default:
        break;
    }
    // A comparison looks at no more of its left side than there is of its right; a key is hashed.
    bool looks_up = operation->symbol == TOKEN_IN && json_type_of(operation->right) == JSON_OBJECT;
    if (!budget_read(operation->evaluation, looks_up ? operation->left : operation->right))
        return NULL;
    if (operation->symbol == TOKEN_IN)
        return search(operation);
    if (operation->symbol != TOKEN_EQUAL && operation->symbol != TOKEN_UNEQUAL)
        return compare(operation);
    const Json *left = operation->left;
    const Json *right = operation->right;
    if (!reduce_files(operation->evaluation, &left, &right))
        return NULL;
    bool is_equal = json_equal(right, left);
    return json_new_bool(operation->arena, is_equal == (operation->symbol == TOKEN_EQUAL));
}

bool operator_apply(Evaluation *evaluation, TokenKind symbol, const Json *left, const Json *right,
                    const Json **result) {
    *result = apply(&(Operation){evaluation, evaluation->source.arena, symbol, left, right});
    return *result != NULL;
}
