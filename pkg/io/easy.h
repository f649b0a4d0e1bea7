// A request as the options of a libcurl handle. Nothing outside this package includes it.
#pragma once

#include "io/io.h"

#include <curl/curl.h>

// Sets all but the callbacks. The arena must outlive the handle. False if the URL is malformed.
MUST_USE bool easy_configure(CURL *easy, Arena *arena, const HttpRequest *request);
