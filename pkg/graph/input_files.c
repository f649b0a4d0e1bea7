// A step's `inputFiles`.
#include "graph/compiler.h"

static const char *path_fault(Span path) {
    if (!path.length || path.data[0] != '/' || path.length > strlen(path.data))
        return "must be an absolute path, such as /data/input";
    if (path_is_within(path.data, "/pawl"))
        return "/pawl is Pawl's own; leave path out, or choose one elsewhere";
    Span rest = {path.data + 1, path.length - 1};
    bool is_plain = rest.length > 0;
    for (Span part; span_split(&rest, '/', &part);)
        is_plain &= part.length && !span_is(part, ".") && !span_is(part, "..");
    return is_plain && !strchr(path.data, ':')
               ? NULL
               : "must lead below /, with no colon and no empty, . or .. part";
}

static void check_path(Compiler *compiler, Draft *draft, const char *name, Map *taken) {
    FieldPath at = AT(draft, "inputFiles", name, "path");
    const Json *written = field_value(compiler, at);
    if (!json_string(written))
        return;
    Span path = json_span(written);
    const char *fault = path_fault(path);
    if (fault) {
        refuse(compiler, at, "%s", fault);
        return;
    }
    path.length -= path.data[path.length - 1] == '/';
    const char *key = text_from_span(compiler->arena, path);
    const char *rival = map_get(taken, key);
    if (rival)
        refuse(compiler, at, "is also the path of %s; change one", quoted(compiler, rival));
    else if (draft->step.mounts_workspace && text_equal(key, "/workspace"))
        refuse(compiler, at, "the workspace is mounted there; choose a path under it");
    map_put(taken, key, name);
}

// A value alone cannot tell no files from the text `[]`, nor a file that was left out from a
// mistake.
static FileExpectation expectation_of(const Compiler *compiler, const Draft *draft,
                                      const Expr *expr) {
    FileExpectation expects = EXPECTS_ANYTHING;
    for (size_t i = 0; expr && i < expr_path_count(expr); i++) {
        const char *const *parts = expr_path(expr, i)->parts;
        const Draft *source = text_equal(parts[0], "steps") && parts[3]
                                  ? map_get(&compiler->drafts_by_name, parts[1])
                                  : NULL;
        bool is_previous = text_equal(parts[0], "previous") && parts[1];
        source = is_previous ? draft : source;
        for (size_t at = 0; source && at < source->step.outputs.count; at++) {
            const Output *output = &source->step.outputs.items[at];
            bool may_lack = output->is_optional || is_previous ||
                            text_equal(parts[2], "partialOutputs") ||
                            text_equal(parts[2], "succeededOutputs");
            if (output->type == OUTPUT_FILE && text_equal(output->name, parts[is_previous ? 1 : 3]))
                expects = MAX(expects, may_lack ? EXPECTS_FILES_OR_NULL : EXPECTS_FILES);
        }
    }
    return expects;
}

void compile_input_files(Compiler *compiler, Draft *draft, unsigned sees) {
    FieldPath map = AT(draft, "inputFiles");
    check_names(compiler, map, NAMES_PLAIN);
    Map taken = {.arena = compiler->arena};
    for (JsonMember member = json_members(field_value(compiler, map)); json_next(&member);) {
        FieldPath at = path_member(map, member.key);
        if (json_type_of(member.value) == JSON_OBJECT)
            at = path_member(at, "value");
        const Expr *expr = compile_expression(compiler, at, sees);
        VECTOR_PUSH(compiler->arena, &draft->step.input_files,
                    (Binding){member.key, expr, expectation_of(compiler, draft, expr)});
        check_path(compiler, draft, member.key, &taken);
    }
}
