// JSON values: the only code that touches json-c.
//
// JSON null is a NULL pointer. Every reader accepts NULL and any type, and answers as if the value
// were absent. A value lives as long as the arena that made it or any container that holds it, so
// nothing here is freed by hand. Containers share their members: change only what you made.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"

typedef struct json_object Json;

typedef enum {
    JSON_NULL,
    JSON_BOOL,
    JSON_INT,
    JSON_NUMBER,
    JSON_STRING,
    JSON_LIST,
    JSON_OBJECT,
} JsonType;

// Text must hold exactly one value, nested at most JSON_MAX_DEPTH deep. Every number is finite; a
// whole one past 64 bits becomes a JSON_NUMBER.
enum { JSON_MAX_DEPTH = 512 };
MUST_USE bool json_parse(Arena *arena, Span text, Json **value, Error *error);
Json *json_parse_or_null(Arena *arena, Span text);

// The text of a string, or of an object's member that is one, with no tree built around it. NULL
// for any other value.
const char *json_parse_string(Arena *arena, Span value);
const char *json_parse_string_at(Arena *arena, Span object, const char *key);

const char *json_encode(Arena *arena, const Json *value);        // compact
const char *json_encode_sorted(Arena *arena, const Json *value); // for hashes: can never change
const char *json_encode_pretty(Arena *arena, const Json *value);

// The value as the API server gives it back: keys in order, and numbers as number_text has them.
const Json *json_as_stored(Arena *arena, const Json *value);

// A value as a pod gets it: a string as it is, and the rest as compact JSON that is the same
// before and after the API server stores it.
Span json_as_text(Arena *arena, const Json *value);

// The first number in JSON text that would not keep its value (see number_is_kept); empty if none.
Span json_find_inexact(Arena *arena, Span text);

JsonType json_type_of(const Json *value);
const char *json_type_name(const Json *value); // "a string", "null": for messages
bool json_is_numeric(const Json *value);
bool json_is_whole(const Json *value);                  // true for 2.0 as for 2
bool json_equal(const Json *a, const Json *b);          // 1.0 equals 1; key order does not matter
int json_compare_numbers(const Json *a, const Json *b); // -1, 0 or 1; exact for all 64 bits
bool json_is_deeper_than(const Json *value, int depth);

const char *json_string(const Json *value);            // NULL unless a string
Span json_span(const Json *value);                     // the same, with any NUL it holds
int64_t json_int(const Json *value, int64_t fallback); // also takes a whole number such as 2.0
double json_number(const Json *value, double fallback);
bool json_bool(const Json *value, bool fallback);

size_t json_count(const Json *value); // of a list or an object
const Json *json_at(const Json *list, size_t index);
bool json_has(const Json *object, const char *key); // true for a member that is null
const Json *json_get(const Json *object, const char *key);
const Json *json_path(const Json *object, const char *dotted_keys);
const char *json_get_string(const Json *object, const char *key);
int64_t json_get_int(const Json *object, const char *key, int64_t fallback);
bool json_get_bool(const Json *object, const char *key); // false if absent
WallTime json_get_time(const Json *object, const char *key);

TextList json_texts(Arena *arena, const Json *list); // "" for an entry that is not a string

// The first object in `list` whose member `key` is the string `value`.
const Json *json_find(const Json *list, const char *key, const char *value);

// for (JsonMember member = json_members(object); json_next(&member);) in the order of insertion.
typedef struct {
    const char *key;
    const Json *value;
    const void *next;
} JsonMember;

JsonMember json_members(const Json *object);
bool json_next(JsonMember *member);

Json *json_new_object(Arena *arena);
Json *json_new_list(Arena *arena);
Json *json_new_string(Arena *arena, const char *text); // NULL gives null
Json *json_new_span(Arena *arena, Span text);
Json *json_new_int(Arena *arena, int64_t value);
Json *json_new_number(Arena *arena, double value);        // finite; a whole one becomes an int
Json *json_new_stored_number(Arena *arena, double value); // as the API server gives it back
Json *json_new_bool(Arena *arena, bool value);

// A new object or list with the same members; NULL gives an empty object.
Json *json_shallow_copy(Arena *arena, const Json *container);
const Json *json_keep(Arena *arena, const Json *value); // makes it last as long as `arena` too

// Objects merge member by member, and a null member of `over` removes one. Lists whose entries all
// have a `name` merge by that name. Anything else is replaced. The result shares with both.
const Json *json_overlay(Arena *arena, const Json *base, const Json *over);

void json_append(Json *list, const Json *value);
void json_set(Json *object, const char *key, const Json *value); // NULL stores null
void json_remove(Json *object, const char *key);
void json_set_int(Json *object, const char *key, int64_t value);
void json_set_bool(Json *object, const char *key, bool value);

// These leave the member out, or remove it, when there is nothing to say: NULL, "", 0, false,
// no time.
void json_put(Json *object, const char *key, const Json *value);
void json_put_string(Json *object, const char *key, const char *text);
void json_put_count(Json *object, const char *key, int64_t count);
void json_put_flag(Json *object, const char *key, bool is_set);
void json_put_time(Json *object, const char *key, WallTime time);

// The member `key`, made the parent's own so that it can be changed: created if absent, copied
// (one level) if shared. Use the result before the parent is next copied or encoded.
Json *json_edit_object(Json *object, const char *key);
Json *json_edit_list(Json *object, const char *key);
Json *json_append_object(Json *list);

// Appends to the list `key`, which is created if it is absent.
void json_add_texts(Arena *arena, Json *object, const char *key, const TextList *texts);
