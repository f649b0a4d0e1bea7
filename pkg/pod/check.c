#include "pod/check.h"

#include "pod/build.h"
#include "pod/digest.h"

void pod_check_fields(Arena *arena, const Json *fields, const char *field,
                      const char *restart_policy, Problems *problems) {
    const Json *main = json_find(json_path(fields, "pod.spec.containers"), "name", MAIN_CONTAINER);
    const char *policy = json_string(json_path(fields, "pod.spec.restartPolicy"));
    bool has_script = json_get(fields, "script") != NULL;
    size_t before = problems->count;
    if (text_is_empty(text_or(json_get_string(fields, "image"), json_get_string(main, "image"))))
        problems_add(arena, problems, field_member(arena, field, "image"), "is required");
    if (has_script && (json_get(fields, "command") || json_get(fields, "args")))
        problems_add(arena, problems, field_member(arena, field, "script"),
                     "cannot stand beside command or args; remove one");
    if (!has_script && json_get(fields, "interpreter"))
        problems_add(arena, problems, field_member(arena, field, "interpreter"),
                     "needs script beside it; or use command");
    if (policy && !text_equal(policy, restart_policy))
        problems_add(arena, problems, text_format(arena, "%s.pod.spec.restartPolicy", field),
                     "must be %s; remove it", restart_policy);
    PodRecipe recipe = {json_new_object(arena), fields, restart_policy};
    const char *reason = NULL;
    Error error;
    if (problems->count == before && !pod_build(arena, &recipe, &reason, &error))
        problems_add(arena, problems, field, "%s", error.message);
}
