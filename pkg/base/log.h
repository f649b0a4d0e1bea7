// Structured log lines. Where they go, and the time, come from whoever makes the Logger.
#pragma once

#include "base/text.h"
#include "base/time.h"

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR } LogLevel;
typedef enum { LOG_TEXT, LOG_JSON } LogFormat;

extern const char *const LOG_FORMAT_NAMES[2];

typedef struct {
    LogLevel level;
    LogFormat format;
    void *context;
    WallTime (*now)(void *context);
    void (*write)(void *context, Span line); // the line ends in a newline
} Logger;

// LOG(logger, LOG_INFO, "message", "key", "value", ...). A pair whose value is NULL is left out.
// Values are escaped, so no text can start a line of its own or act on a terminal.
#define LOG(logger, level, ...)                                     \
    log_line((logger), (level), (const char *const[]){__VA_ARGS__}, \
             sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

void log_line(const Logger *logger, LogLevel level, const char *const *words, size_t count);
