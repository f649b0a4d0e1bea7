// The comments of Argo's file that go on into the converted one. Each result is whole lines, or "".
#pragma once

#include "argo/convert.h"
#include "yaml/yaml.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

// Those at the top of a document, less any that names Argo's schema for editors.
const char *argo_comments_at_top(Arena *arena, Span file, const YamlDocument *document);

// Those directly above the template that a product comes from, and the product's notes.
const char *argo_comments_of(Arena *arena, Span file, const YamlDocument *document,
                             const ArgoProduct *product);
