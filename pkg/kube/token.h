// Bearer tokens, which go into a header as they are. No error quotes one.
#pragma once

#include "io/io.h"

bool header_value_is_safe(Span value); // it has no control character

// The file's content without the white space around it.
MUST_USE bool token_read(Io *io, Arena *arena, const char *path, const char **token, Error *error);
