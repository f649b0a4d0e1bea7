#include "kube/frames.h"

#include "base/json_slice.h"

static FrameType read_line(Span line, Span *object) {
    static const char *const TYPES[] = {
        [FRAME_ADDED] = "\"ADDED\"",     [FRAME_MODIFIED] = "\"MODIFIED\"",
        [FRAME_DELETED] = "\"DELETED\"", [FRAME_BOOKMARK] = "\"BOOKMARK\"",
        [FRAME_ERROR] = "\"ERROR\"",
    };
    Span name = json_slice_get(line, "type");
    *object = json_slice_get(line, "object");
    if (!object->length || *object->data != '{')
        return FRAME_MALFORMED;
    for (FrameType type = FRAME_ADDED; type <= FRAME_ERROR; type++)
        if (span_is(name, TYPES[type]))
            return type;
    return FRAME_MALFORMED;
}

FrameType frames_next(Frames *frames, Span *data, Span *object) {
    if (frames->is_line_spent)
        frames_reset(frames);
    for (Span line; span_split(data, '\n', &line);) {
        bool has_ended = data->data > line.data + line.length;
        if (frames->line.length + line.length > LONGEST_FRAME_BYTES)
            return FRAME_MALFORMED;
        if (!has_ended || frames->line.length) {
            buffer_add(&frames->line, line);
            line = buffer_span(&frames->line);
        }
        if (has_ended && line.length) {
            frames->is_line_spent = true;
            return read_line(line, object);
        }
    }
    return FRAME_NONE;
}

void frames_reset(Frames *frames) {
    buffer_clear(&frames->line);
    frames->is_line_spent = false;
}
