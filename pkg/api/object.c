#include "api/object.h"

#include "api/backup.h"
#include "api/names.h"
#include "base/hash.h"
#include "base/json_slice.h"

#include <ctype.h>
#include <string.h>

#define APPLY "\"Apply\"" // a manager's operation

enum { NAME_HASH_DIGITS = 16 };

bool key_is_reserved(const char *key) {
    return text_starts_with(key, "pawl.dev/") || text_equal(key, ANNOTATION_TRACEPARENT) ||
           text_equal(key, LABEL_VELERO_RESTORE);
}

static void decode_labels(Arena *arena, Arena *scratch, Span map, bool keeps_all, Labels *labels) {
    for (JsonSlice each = json_slice_open(map); json_slice_next(&each);) {
        const char *key = text_from_span(scratch, each.key);
        if (keeps_all || key_is_reserved(key))
            VECTOR_PUSH(arena, labels,
                        (Label){text_copy(arena, key), json_parse_string(arena, each.value)});
    }
}

static Reference decode_owner(Arena *arena, Arena *scratch, Span references) {
    for (JsonSlice each = json_slice_open(references); json_slice_next(&each);) {
        if (!span_is(json_slice_get(each.value, "controller"), "true"))
            continue;
        Reference owner = {kind_named(json_parse_string_at(scratch, each.value, "apiVersion"),
                                      json_parse_string_at(scratch, each.value, "kind")),
                           json_parse_string_at(arena, each.value, "name"),
                           json_parse_string_at(arena, each.value, "uid")};
        if (owner.kind != KIND_NONE && owner.name && owner.uid)
            return owner;
    }
    return (Reference){0};
}

static void decode_metadata(Arena *arena, Arena *scratch, Span metadata, Object *object) {
    for (JsonSlice each = json_slice_open(metadata); json_slice_next(&each);) {
        if (span_is(each.key, "name"))
            object->name = json_parse_string(arena, each.value);
        else if (span_is(each.key, "namespace"))
            object->namespace = json_parse_string(arena, each.value);
        else if (span_is(each.key, "uid"))
            object->uid = json_parse_string(arena, each.value);
        else if (span_is(each.key, "resourceVersion"))
            object->resource_version = json_parse_string(arena, each.value);
        else if (span_is(each.key, "generateName"))
            object->has_generated_name = true;
        else if (span_is(each.key, "managedFields"))
            object->has_applier = memmem(each.value.data, each.value.length, APPLY, strlen(APPLY));
        else if (span_is(each.key, "generation") && !span_to_int(each.value, &object->generation))
            object->generation = 0;
        else if (span_is(each.key, "creationTimestamp"))
            object->created_at = time_parse(json_parse_string(scratch, each.value));
        else if (span_is(each.key, "deletionTimestamp"))
            object->deletion_at = time_parse(json_parse_string(scratch, each.value));
        else if (span_is(each.key, "deletionGracePeriodSeconds") &&
                 !span_to_int(each.value, &object->deletion_grace_s))
            object->deletion_grace_s = 0;
        else if (span_is(each.key, "ownerReferences"))
            object->owner = decode_owner(arena, scratch, each.value);
        else if (span_is(each.key, "labels"))
            decode_labels(arena, scratch, each.value, object->kind == KIND_WORKFLOW,
                          &object->labels);
        else if (span_is(each.key, "annotations"))
            decode_labels(arena, scratch, each.value, false, &object->annotations);
        else if (span_is(each.key, "finalizers"))
            for (JsonSlice name = json_slice_open(each.value); json_slice_next(&name);)
                VECTOR_PUSH(arena, &object->finalizers, json_parse_string(arena, name.value));
    }
}

static Span own(Arena *arena, Span text) {
    return (Span){text.length ? text_from_span(arena, text) : "", text.length};
}

const Object *object_decode(Arena *arena, Kind kind, Span text, DigestFunction *digest) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Object *object = ARENA_NEW(arena, Object);
    object->kind = kind;
    for (JsonSlice each = json_slice_open(text); json_slice_next(&each);) {
        if (span_is(each.key, "metadata"))
            decode_metadata(arena, scratch, each.value, object);
        else if (span_is(each.key, "spec"))
            object->spec = each.value;
        else if (span_is(each.key, "status"))
            object->status = each.value;
    }
    bool is_named = object->name && object->uid;
    if (is_named) {
        object_link(arena, object, object->owner);
        if (digest)
            digest(arena, scratch, object);
        object->spec = own(arena, object->spec);
        object->status = own(arena, object->status);
    }
    arena_free(scratch);
    return is_named ? object : NULL;
}

static const char *look_up(const Labels *labels, const char *key) {
    for (size_t i = 0; i < labels->count; i++)
        if (text_equal(labels->items[i].key, key))
            return labels->items[i].value;
    return NULL;
}

const char *object_label(const Object *object, const char *key) {
    return look_up(&object->labels, key);
}

const char *object_annotation(const Object *object, const char *key) {
    return look_up(&object->annotations, key);
}

bool object_has_finalizer(const Object *object, const char *finalizer) {
    return text_list_has(&object->finalizers, finalizer);
}

bool object_is_deleting(const Object *object) {
    return time_is_set(object->deletion_at);
}

bool object_is_completed(const Object *object) {
    return text_equal(object_label(object, LABEL_COMPLETED), "true");
}

bool object_is_completed_by_pawl(const Object *object) {
    return object_is_completed(object) &&
           text_equal(object_annotation(object, ANNOTATION_COMPLETED_UID), object->uid);
}

bool object_is_owned_by(const Object *object, const Object *owner) {
    return text_equal(object->owner.uid, owner->uid);
}

uint32_t object_uid_tag(const Object *object) {
    return (uint32_t)(hash_quick(span_of(object->uid)) % 999999 + 1);
}

void object_link(Arena *arena, Object *object, Reference target) {
    if (target.kind == KIND_NONE || text_is_empty(target.name))
        return;
    for (size_t i = 0; i < object->links.count; i++) {
        Reference *link = &object->links.items[i];
        if (link->kind != target.kind || !text_equal(link->name, target.name))
            continue;
        if (!text_equal(link->uid, target.uid))
            link->uid = NULL; // one link that covers both
        return;
    }
    target.name = text_copy(arena, target.name);
    target.uid = text_copy(arena, target.uid);
    VECTOR_PUSH(arena, &object->links, target);
}

Json *object_new(Arena *arena, Kind kind, const char *namespace, const char *name) {
    Json *manifest = json_new_object(arena);
    json_put_string(manifest, "apiVersion", kind_info(kind)->api_version);
    json_put_string(manifest, "kind", kind_info(kind)->name);
    Json *metadata = json_edit_object(manifest, "metadata");
    json_put_string(metadata, "name", name);
    json_put_string(metadata, "namespace", namespace);
    return manifest;
}

void object_set_owner(Json *manifest, const Object *owner) {
    Json *metadata = json_edit_object(manifest, "metadata");
    Json *reference = json_append_object(json_edit_list(metadata, "ownerReferences"));
    json_put_string(reference, "apiVersion", kind_info(owner->kind)->api_version);
    json_put_string(reference, "kind", kind_info(owner->kind)->name);
    json_put_string(reference, "name", owner->name);
    json_put_string(reference, "uid", owner->uid);
    json_set_bool(reference, "controller", true);
    json_set_bool(reference, "blockOwnerDeletion", true);
}

Json *object_new_owned(Arena *arena, Kind kind, const char *name, const Object *owner) {
    Json *manifest = object_new(arena, kind, owner->namespace, name);
    object_set_owner(manifest, owner);
    object_set_label(manifest, LABEL_COMPLETED, "false");
    return manifest;
}

static void set_in_metadata(Json *manifest, const char *map, const char *key, const char *value) {
    if (!text_is_empty(value))
        json_put_string(json_edit_object(json_edit_object(manifest, "metadata"), map), key, value);
}

void object_set_label(Json *manifest, const char *key, const char *value) {
    set_in_metadata(manifest, "labels", key, value);
}

void object_set_annotation(Json *manifest, const char *key, const char *value) {
    set_in_metadata(manifest, "annotations", key, value);
}

void object_add_finalizer(Json *manifest, const char *finalizer) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    json_append(json_edit_list(json_edit_object(manifest, "metadata"), "finalizers"),
                json_new_string(scratch, finalizer));
    arena_free(scratch);
}

const Json *object_untracked(Arena *arena, const Object *object) {
    if (object->has_applier)
        return NULL;
    Json *managers = json_new_list(arena);
    json_append_object(managers);
    return managers;
}

const char *object_name_for(Arena *arena, const char *readable, const char *identity) {
    Builder name = {.arena = arena};
    // A Service's name must begin with a letter.
    if (!islower((unsigned char)*readable))
        builder_add_char(&name, 'p');
    for (; *readable && name.length < NAME_MAX_LENGTH - NAME_HASH_DIGITS - 1; readable++) {
        bool is_allowed = islower((unsigned char)*readable) || isdigit((unsigned char)*readable);
        builder_add_span(&name, (Span){is_allowed ? readable : "-", 1});
    }
    builder_add_char(&name, '-');
    builder_add(&name, hash_hex(arena, span_of(identity), NAME_HASH_DIGITS));
    return builder_text(&name);
}
