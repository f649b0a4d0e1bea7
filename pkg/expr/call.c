// What the built-in functions read their arguments and give their results with.
#include "expr/functions.h"

bool call_gives(Call *call, const Json *result) {
    call->result = result;
    return budget_build(call->evaluation, result);
}

bool call_gives_text(Call *call, Span text) {
    return call_gives(call, json_new_span(call->arena, text));
}

Span call_text(const Call *call, size_t position) {
    return json_span(call->arguments[position]);
}

const char *call_quote(const Call *call, size_t position) {
    const Json *value = call->arguments[position];
    return json_string(value) ? source_quote(&call->evaluation->source, json_span(value))
                              : json_type_name(value);
}
