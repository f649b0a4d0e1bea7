// Cuts the body of a watch, which arrives in pieces of any size, into its events.
#pragma once

#include "base/buffer.h"

enum { LONGEST_FRAME_BYTES = 16 << 20 };

typedef enum {
    FRAME_NONE, // the data is used up
    FRAME_ADDED,
    FRAME_MODIFIED,
    FRAME_DELETED,
    FRAME_BOOKMARK,
    FRAME_ERROR,     // the object is a Status
    FRAME_MALFORMED, // nothing after it can be trusted
} FrameType;

// Zero is a fresh one.
typedef struct {
    Buffer line;
    bool is_line_spent;
} Frames;

// Takes the next event off `data`. The object lasts as long as the data, or until the next call.
FrameType frames_next(Frames *frames, Span *data, Span *object);
void frames_reset(Frames *frames);
