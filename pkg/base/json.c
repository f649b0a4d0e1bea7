#include "base/json.h"

#include "base/json_slice.h"
#include "base/json_survey.h"
#include "base/memory.h"
#include "base/number.h"

#define json_bool json_c_bool // json-c has a type of this name
#include <json-c/json.h>
#include <json-c/linkhash.h>
#undef json_bool

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What json-c 0.16 takes from the heap, to count against an arena's limit.
enum { OBJECT_BYTES = 790, LIST_BYTES = 150, SCALAR_BYTES = 80 };

// A tokener's stack is zeroed whole, so most texts get a short one first.
enum { USUAL_DEPTH = 32 };

enum { SCANNED_MEMBERS = 10 };

// json-c takes no const, not even where it changes nothing but a reference count.
static Json *raw(const Json *value) {
    return (Json *)value;
}

static void release(void *value) {
    json_object_put(value);
}

static Json *adopt(Arena *arena, Json *value, size_t bytes) {
    arena_adopt(arena, release, memory_require(value), bytes);
    return value;
}

static enum json_tokener_error parse_to_depth(Span text, int depth, Json **value, size_t *end) {
    json_tokener *tokener = memory_require(json_tokener_new_ex(depth));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    *value = json_tokener_parse_ex(tokener, text.data, (int)text.length);
    *end = json_tokener_get_parse_end(tokener);
    // A number or a literal is only known to have ended when something follows it.
    if (json_tokener_get_error(tokener) == json_tokener_continue)
        *value = json_tokener_parse_ex(tokener, "", 1);
    enum json_tokener_error result = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    return result;
}

bool json_parse(Arena *arena, Span text, Json **value, Error *error) {
    *value = NULL;
    if (!text.length || text.length >= INT_MAX / 2)
        return error_set(error, ERROR_INVALID, "not JSON: %s", text.length ? "too long" : "empty");
    JsonSurvey survey;
    if (!json_survey(arena, text, &survey, error))
        return false;
    // Paid first, so that a text too large for the arena is never made into a tree.
    arena_charge(arena, text.length + survey.objects * OBJECT_BYTES + survey.lists * LIST_BYTES +
                            survey.scalars * SCALAR_BYTES);
    text = survey.text;
    Json *parsed = NULL;
    size_t end = 0;
    enum json_tokener_error result = parse_to_depth(text, USUAL_DEPTH, &parsed, &end);
    if (result == json_tokener_error_depth)
        result = parse_to_depth(text, JSON_MAX_DEPTH, &parsed, &end);
    if (result != json_tokener_success)
        return error_set(error, ERROR_INVALID, "not JSON: %s at byte %zu",
                         json_tokener_error_desc(result), end);
    if (parsed)
        adopt(arena, parsed, 0);
    for (; end < text.length; end++)
        if (!text.data[end] || !strchr(" \t\r\n", text.data[end]))
            return error_set(error, ERROR_INVALID, "not JSON: more text at byte %zu", end);
    *value = parsed;
    return true;
}

Json *json_parse_or_null(Arena *arena, Span text) {
    Json *value = NULL;
    Error error;
    return json_parse(arena, text, &value, &error) ? value : NULL;
}

const char *json_parse_string(Arena *arena, Span value) {
    if (value.length < 2 || *value.data != '"')
        return NULL;
    if (memchr(value.data, '\\', value.length))
        return json_string(json_parse_or_null(arena, value));
    return text_from_span(arena, (Span){value.data + 1, value.length - 2});
}

const char *json_parse_string_at(Arena *arena, Span object, const char *key) {
    return json_parse_string(arena, json_slice_get(object, key));
}

static const char *encode(Arena *arena, const Json *value, int flags) {
    // json-c leaves its buffer on the value that it is given, so it gets a short-lived one.
    bool is_container = json_type_of(value) == JSON_OBJECT || json_type_of(value) == JSON_LIST;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Json *top = is_container ? json_shallow_copy(scratch, value) : raw(value);
    char *text =
        memory_strdup(json_object_to_json_string_ext(top, flags | JSON_C_TO_STRING_NOSLASHESCAPE));
    arena_free(scratch);
    arena_adopt(arena, free, text, strlen(memory_require(text)));
    return text;
}

const char *json_encode(Arena *arena, const Json *value) {
    return encode(arena, value, JSON_C_TO_STRING_PLAIN);
}

const char *json_encode_pretty(Arena *arena, const Json *value) {
    return encode(arena, value, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

JsonType json_type_of(const Json *value) {
    static const JsonType TYPES[] = {
        [json_type_null] = JSON_NULL,     [json_type_boolean] = JSON_BOOL,
        [json_type_double] = JSON_NUMBER, [json_type_int] = JSON_INT,
        [json_type_object] = JSON_OBJECT, [json_type_array] = JSON_LIST,
        [json_type_string] = JSON_STRING,
    };
    return value ? TYPES[json_object_get_type(value)] : JSON_NULL;
}

const char *json_type_name(const Json *value) {
    static const char *const NAMES[] = {
        [JSON_NULL] = "null",        [JSON_BOOL] = "a bool",     [JSON_INT] = "a number",
        [JSON_NUMBER] = "a number",  [JSON_STRING] = "a string", [JSON_LIST] = "a list",
        [JSON_OBJECT] = "an object",
    };
    return NAMES[json_type_of(value)];
}

bool json_is_numeric(const Json *value) {
    return json_type_of(value) == JSON_INT || json_type_of(value) == JSON_NUMBER;
}

const char *json_string(const Json *value) {
    return json_type_of(value) == JSON_STRING ? json_object_get_string(raw(value)) : NULL;
}

Span json_span(const Json *value) {
    const char *text = json_string(value);
    return text ? (Span){text, (size_t)json_object_get_string_len(value)} : span_of("");
}

static bool is_whole(double number) {
    return fabs(number) <= NUMBER_LARGEST_EXACT && number == floor(number);
}

int64_t json_int(const Json *value, int64_t fallback) {
    if (json_type_of(value) == JSON_INT)
        return json_object_get_int64(value);
    double number = json_number(value, NAN);
    return is_whole(number) ? (int64_t)number : fallback;
}

bool json_is_whole(const Json *value) {
    return json_int(value, 0) == json_int(value, 1);
}

double json_number(const Json *value, double fallback) {
    return json_is_numeric(value) ? json_object_get_double(value) : fallback;
}

int json_compare_numbers(const Json *a, const Json *b) {
    if (json_type_of(a) == JSON_INT && json_type_of(b) == JSON_INT)
        return SIGN_OF_DIFFERENCE(json_int(a, 0), json_int(b, 0));
    double number = json_number(a, 0);
    int order = SIGN_OF_DIFFERENCE(number, json_number(b, 0));
    if (order || json_type_of(a) == json_type_of(b) || fabs(number) < NUMBER_LARGEST_EXACT)
        return order;
    if (json_type_of(a) == JSON_INT)
        return -json_compare_numbers(b, a);
    // Many ints round to this double. It equals the one that the API server would make of it.
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    int64_t whole = 0;
    bool fits = span_to_int(span_of(number_text(scratch, number)), &whole);
    arena_free(scratch);
    return fits ? SIGN_OF_DIFFERENCE(whole, json_int(b, 0)) : SIGN_OF_DIFFERENCE(number, 0);
}

bool json_bool(const Json *value, bool fallback) {
    return json_type_of(value) == JSON_BOOL ? json_object_get_boolean(value) != 0 : fallback;
}

size_t json_count(const Json *value) {
    if (json_type_of(value) == JSON_LIST)
        return json_object_array_length(value);
    return json_type_of(value) == JSON_OBJECT ? (size_t)json_object_object_length(value) : 0;
}

const Json *json_at(const Json *list, size_t index) {
    return json_type_of(list) == JSON_LIST ? json_object_array_get_idx(list, index) : NULL;
}

// Most objects are small and most keys asked for are absent, so a scan beats hashing the key.
static const struct lh_entry *find_member(const Json *object, const char *key) {
    struct lh_table *table = object && key ? json_object_get_object(object) : NULL;
    if (!table)
        return NULL;
    if (table->count > SCANNED_MEMBERS)
        return lh_table_lookup_entry(table, key);
    for (const struct lh_entry *entry = lh_table_head(table); entry; entry = lh_entry_next(entry)) {
        const char *name = lh_entry_k(entry);
        if (name[0] == key[0] && strcmp(name, key) == 0)
            return entry;
    }
    return NULL;
}

bool json_has(const Json *object, const char *key) {
    return find_member(object, key) != NULL;
}

const Json *json_get(const Json *object, const char *key) {
    const struct lh_entry *entry = find_member(object, key);
    return entry ? lh_entry_v(entry) : NULL;
}

const Json *json_path(const Json *object, const char *dotted_keys) {
    Span piece;
    for (Span rest = span_of(dotted_keys); object && span_split(&rest, '.', &piece);) {
        char key[128];
        CHECK(piece.length < sizeof key);
        memcpy(key, piece.data, piece.length);
        key[piece.length] = '\0';
        object = json_get(object, key);
    }
    return object;
}

const char *json_get_string(const Json *object, const char *key) {
    return json_string(json_get(object, key));
}

int64_t json_get_int(const Json *object, const char *key, int64_t fallback) {
    return json_int(json_get(object, key), fallback);
}

bool json_get_bool(const Json *object, const char *key) {
    return json_bool(json_get(object, key), false);
}

WallTime json_get_time(const Json *object, const char *key) {
    return time_parse(json_get_string(object, key));
}

TextList json_texts(Arena *arena, const Json *list) {
    TextList texts = {0};
    for (size_t i = 0; i < json_count(list); i++)
        VECTOR_PUSH(arena, &texts, text_or(json_string(json_at(list, i)), ""));
    return texts;
}

const Json *json_find(const Json *list, const char *key, const char *value) {
    for (size_t i = 0; i < json_count(list); i++) {
        const char *text = json_get_string(json_at(list, i), key);
        if (text && text_equal(text, value))
            return json_at(list, i);
    }
    return NULL;
}

JsonMember json_members(const Json *object) {
    bool is_object = json_type_of(object) == JSON_OBJECT;
    return (JsonMember){.next = is_object ? lh_table_head(json_object_get_object(object)) : NULL};
}

bool json_next(JsonMember *member) {
    const struct lh_entry *entry = member->next;
    if (entry)
        *member = (JsonMember){lh_entry_k(entry), lh_entry_v(entry), lh_entry_next(entry)};
    return entry != NULL;
}

Json *json_new_object(Arena *arena) {
    return adopt(arena, json_object_new_object(), OBJECT_BYTES);
}

Json *json_new_list(Arena *arena) {
    return adopt(arena, json_object_new_array_ext(4), LIST_BYTES);
}

Json *json_new_span(Arena *arena, Span text) {
    CHECK(text.length < INT_MAX);
    return adopt(arena, json_object_new_string_len(text.length ? text.data : "", (int)text.length),
                 SCALAR_BYTES + text.length);
}

Json *json_new_string(Arena *arena, const char *text) {
    return text ? json_new_span(arena, span_of(text)) : NULL;
}

Json *json_new_int(Arena *arena, int64_t value) {
    return adopt(arena, json_object_new_int64(value), SCALAR_BYTES);
}

Json *json_new_number(Arena *arena, double value) {
    CHECK(isfinite(value));
    if (is_whole(value))
        return json_new_int(arena, (int64_t)value);
    // The fewest digits that read back the same; json-c would print 0.1 as 0.10000000000000001.
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    return adopt(arena, json_object_new_double_s(value, text), SCALAR_BYTES);
}

Json *json_new_stored_number(Arena *arena, double value) {
    const char *text = number_text(arena, value);
    int64_t whole = 0;
    return span_to_int(span_of(text), &whole)
               ? json_new_int(arena, whole)
               : adopt(arena, json_object_new_double_s(value, text), SCALAR_BYTES);
}

Json *json_new_bool(Arena *arena, bool value) {
    return adopt(arena, json_object_new_boolean(value), SCALAR_BYTES);
}

// A new reference, for a second holder. No parent may then change the value in place.
static Json *share(const Json *value) {
    if (json_type_of(value) == JSON_OBJECT || json_type_of(value) == JSON_LIST)
        json_object_set_userdata(raw(value), NULL, NULL);
    return json_object_get(raw(value));
}

const Json *json_keep(Arena *arena, const Json *value) {
    return value ? adopt(arena, share(value), 0) : NULL;
}

// These two consume a reference to `value`.
static Json *append_take(Json *list, Json *value) {
    CHECK(json_type_of(list) == JSON_LIST);
    CHECK(json_object_array_add(list, value) == 0);
    return value;
}

static Json *set_take(Json *object, const char *key, Json *value) {
    CHECK(json_type_of(object) == JSON_OBJECT && key);
    CHECK(json_object_object_add(object, key, value) == 0);
    return value;
}

void json_append(Json *list, const Json *value) {
    append_take(list, share(value));
}

void json_set(Json *object, const char *key, const Json *value) {
    set_take(object, key, share(value));
}

void json_remove(Json *object, const char *key) {
    if (json_type_of(object) == JSON_OBJECT)
        json_object_object_del(object, key);
}

void json_set_int(Json *object, const char *key, int64_t value) {
    set_take(object, key, memory_require(json_object_new_int64(value)));
}

void json_set_bool(Json *object, const char *key, bool value) {
    set_take(object, key, memory_require(json_object_new_boolean(value)));
}

void json_put(Json *object, const char *key, const Json *value) {
    if (value)
        json_set(object, key, value);
    else
        json_remove(object, key);
}

void json_put_string(Json *object, const char *key, const char *text) {
    if (text_is_empty(text))
        json_remove(object, key);
    else
        set_take(object, key, memory_require(json_object_new_string(text)));
}

void json_put_count(Json *object, const char *key, int64_t count) {
    if (count)
        json_set_int(object, key, count);
    else
        json_remove(object, key);
}

void json_put_flag(Json *object, const char *key, bool is_set) {
    if (is_set)
        json_set_bool(object, key, true);
    else
        json_remove(object, key);
}

void json_put_time(Json *object, const char *key, WallTime time) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    json_put_string(object, key, time_format(scratch, time));
    arena_free(scratch);
}

static Json *fill_with_members(Json *copy, const Json *container) {
    if (json_type_of(container) == JSON_LIST && json_type_of(copy) == JSON_LIST)
        for (size_t i = 0; i < json_count(container); i++)
            json_append(copy, json_at(container, i));
    if (json_type_of(copy) == JSON_OBJECT)
        for (JsonMember member = json_members(container); json_next(&member);)
            json_set(copy, member.key, member.value);
    return copy;
}

Json *json_shallow_copy(Arena *arena, const Json *container) {
    bool is_list = json_type_of(container) == JSON_LIST;
    return fill_with_members(is_list ? json_new_list(arena) : json_new_object(arena), container);
}

// A container that was made for one parent has that parent as its userdata, until it is shared.
static Json *edit(Json *object, const char *key, JsonType type) {
    Json *member = raw(json_get(object, key));
    if (json_type_of(member) == type && json_object_get_userdata(member) == object)
        return member;
    Json *own = type == JSON_LIST ? json_object_new_array_ext(4) : json_object_new_object();
    json_object_set_userdata(memory_require(own), object, NULL);
    return set_take(object, key, fill_with_members(own, member));
}

Json *json_edit_object(Json *object, const char *key) {
    return edit(object, key, JSON_OBJECT);
}

Json *json_edit_list(Json *object, const char *key) {
    return edit(object, key, JSON_LIST);
}

Json *json_append_object(Json *list) {
    return append_take(list, memory_require(json_object_new_object()));
}

void json_add_texts(Arena *arena, Json *object, const char *key, const TextList *texts) {
    Json *list = json_edit_list(object, key);
    for (size_t i = 0; i < texts->count; i++)
        json_append(list, json_new_string(arena, texts->items[i]));
}
