// How a request is spelt in HTTP, and what a reply means.
#pragma once

#include "kube/client.h"

// NULL if a name could stand for something else in a path, as "" and ".." do.
const char *wire_url(Arena *arena, const char *server, const KubeRequest *request);
const char *wire_method(const KubeRequest *request);
const char *wire_accept_header(const KubeRequest *request);
const char *wire_content_type_header(const KubeRequest *request);

KubeExchange wire_exchange(const KubeRequest *request); // its verb, kind and subresource

// The one place where an answer gets its ErrorKind.
KubeResponse wire_read(Arena *arena, const HttpResponse *reply, bool expects_json);
