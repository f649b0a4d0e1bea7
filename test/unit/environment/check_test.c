#include "environment/spec.h"
#include "support/unit.h"

#define ROLE(name, more) "{'name':'" name "','image':'i','script':'s'" more "}"
#define ROLES(list) "'roles':[" list "]"
#define ONE_ROLE ROLES(ROLE("a", ""))
#define STEPS "'steps':[{'name':'s','sleep':'1s'}]"
#define HOOK(more) "{'name':'h','at':'AfterStop'," more "}"

static const char *check(Arena *arena, const char *name, const char *members) {
    Problems problems = {0};
    environment_check(arena, name, json_literal(arena, text_format(arena, "{%s}", members)),
                      &(Settings){.max_items = 100}, &problems);
    return problems.count ? problems_summary(arena, &problems) : "";
}

static void accepts_what_can_work(void **state) {
    static const char *const SPECS[] = {
        ONE_ROLE,
        ROLES(ROLE("a", ",'after':['b']") "," ROLE("b", ",'replicas':0")),
        "'params':{'x':1}," ROLES(ROLE("a", ",'inputs':{'X':'params.x','Y':'params.y ?? 2'}")),
        ONE_ROLE ",'hooks':[" HOOK("'inputs':{'at':'peers.a[0]'},'workflow':{" STEPS "}") "]",
        ONE_ROLE ",'hooks':[" HOOK("'workflow':{'pipeline':'p'}") "]",
    };
    for (size_t i = 0; i < COUNT_OF(SPECS); i++)
        assert_string_equal(check(*state, "rig", SPECS[i]), "");
}

static void names_the_field_of_each_fault(void **state) {
    static const struct {
        const char *spec, *words;
    } CASES[] = {
        {ROLES(ROLE("a", ",'after':['a']")), "spec.roles[0].after: a cycle among a,"},
        {ROLES(ROLE("z", "") "," ROLE("a", ",'after':['c']") "," ROLE(
             "b", ",'after':['a']") "," ROLE("c", ",'after':['b','z']")),
         "spec.roles[1].after: a cycle among a, b, c,"},
        {ROLES(ROLE("a", "") "," ROLE("a", "")), "spec.roles[1].name: \"a\" is used twice"},
        {ROLES(ROLE("a", ",'after':['b']")), "spec.roles[0].after[0]: no role is named \"b\""},
        {ROLES(ROLE("a", ",'inputs':{'X':'runNumber'}")),
         "inputs.X: the scope has no \"runNumber\""},
        {ROLES(ROLE("a", ",'inputs':{'X':'null'}")), "spec.roles[0]"},
        {ROLES(ROLE("a", ",'inputs':{'PAWL_ROLE':'1'}")), "inputs.PAWL_ROLE: must be"},
        {ROLES(ROLE("a", ",'control':{'port':80,'path':'/../x'}")), "control.path: must begin"},
        {ROLES(ROLE("a", ",'replicas':1000") "," ROLE("b", ",'replicas':1000") "," ROLE("c", "")),
         "spec.roles: 2001 replicas"},
        {ONE_ROLE ",'runFor':'0s'", "spec.runFor: must be longer than zero"},
        {ONE_ROLE ",'hooks':[{'name':'h','at':'Later','workflow':{" STEPS "}}]", "hooks[0].at"},
        {ONE_ROLE ",'hooks':[" HOOK("'inputs':{'x':'peers.b'},'workflow':{" STEPS "}") "]",
         "spec.hooks[0].inputs.x: peers has no \"b\""},
        {ONE_ROLE ",'hooks':[" HOOK("'workflow':{'steps':[{'name':'s'}]}") "]",
         "spec.hooks[0].workflow.steps[0]"},
        {"'roles':[7,null],'hooks':{}", "spec.roles[0]"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(check(*state, "rig", CASES[i].spec), CASES[i].words);
    assert_contains(check(*state, "1st", ONE_ROLE), "metadata.name: must begin with a letter");
}

static void the_order_holds_across_all_roles(void **state) {
    Arena *arena = *state;
    Json *roles = json_new_list(arena);
    for (int i = 0; i < ENVIRONMENT_MAX_ROLES; i++)
        json_append(roles, json_literal(arena, text_format(arena, "{'name':'r%d','after':['r%d']}",
                                                           i, i + 1)));
    const RoleOrder *order = role_order(arena, roles);
    for (size_t role = 0; role < ENVIRONMENT_MAX_ROLES; role++)
        for (size_t other = 0; other < ENVIRONMENT_MAX_ROLES; other++)
            assert_int_equal(role_comes_after(order, role, other), role < other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(accepts_what_can_work),
        ARENA_TEST(names_the_field_of_each_fault),
        ARENA_TEST(the_order_holds_across_all_roles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
