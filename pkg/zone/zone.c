#include "zone/zone.h"

#include "base/map.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ZONE_DIRECTORY "/usr/share/zoneinfo/"
#define SYSTEM_ZONE ":/etc/localtime"

enum { ZONE_NAME_MAX_LENGTH = 64 };

typedef struct {
    TimeZones lookup;
    Io *io;
    Map settings; // each zone found so far, to its value for TZ
} Zones;

// Every part of a real name begins with a capital. That rules out "..", absolute paths, and the
// directory's other contents, such as "localtime" and "right/".
static bool is_zone_name(const char *name) {
    bool starts_part = true;
    for (const char *at = name; *at; at++) {
        unsigned char character = (unsigned char)*at;
        if (starts_part ? !isupper(character) : !isalnum(character) && !strchr("/_+-", character))
            return false;
        starts_part = character == '/';
    }
    return !starts_part && strlen(name) <= ZONE_NAME_MAX_LENGTH;
}

// The C library takes a zone that it cannot find for UTC, so the file is looked at first.
static const char *setting_for(Zones *zones, const char *name) {
    const char *setting = map_get(&zones->settings, name);
    if (setting || !is_zone_name(name))
        return setting;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const char *path = text_format(scratch, ZONE_DIRECTORY "%s", name);
    Span content;
    Error error;
    if (zones->io->read_file(zones->io, scratch, path, &content, &error) &&
        text_starts_with(content.data, "TZif")) {
        setting = text_format(zones->settings.arena, ":%s", path);
        map_put(&zones->settings, text_copy(zones->settings.arena, name), setting);
    }
    arena_free(scratch);
    return setting;
}

static void select_zone(const char *setting) {
    if (text_equal(getenv("TZ"), setting))
        return;
    CHECK(setenv("TZ", setting, true) == 0);
    tzset();
}

static bool offset(TimeZones *lookup, const char *zone, WallTime time, int64_t *offset_ms) {
    const char *setting = setting_for((Zones *)lookup, zone);
    if (!setting)
        return false;
    select_zone(setting);
    time_t seconds = time.unix_ms / SECOND_MS;
    struct tm local;
    // A time without an abbreviation means that the file could not be loaded this time.
    if (!localtime_r(&seconds, &local) || text_is_empty(local.tm_zone)) {
        select_zone(SYSTEM_ZONE);
        return false;
    }
    *offset_ms = local.tm_gmtoff * SECOND_MS;
    return true;
}

TimeZones *zones_new(Arena *arena, Io *io) {
    // Adding a variable may move the environment under another thread; replacing one does not.
    CHECK(setenv("TZ", SYSTEM_ZONE, false) == 0);
    tzset();
    Zones *zones = ARENA_NEW(arena, Zones);
    *zones = (Zones){{offset}, io, {.arena = arena}};
    return &zones->lookup;
}
