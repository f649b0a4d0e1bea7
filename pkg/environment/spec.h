// An Environment's spec: its check, and the roles as they are frozen at `deploy`.
#pragma once

#include "graph/definition.h"
#include "plan/snapshot.h"

enum {
    ENVIRONMENT_MAX_ROLES = 100,
    // Params and peers travel in each pod's annotations, which hold 256 KiB.
    ENVIRONMENT_MAX_REPLICAS = 2000,
    ENVIRONMENT_MAX_PARAMS_BYTES = 128 * 1024,
};

// Adds every fault that shows without a cluster. `name` is the Environment's own, or NULL.
void environment_check(Arena *arena, const char *name, const Json *spec, const Settings *settings,
                       Problems *problems);

// Compiles an expression that may read only what `scope` has. NULL if a problem was added.
const Expr *environment_expression(Arena *arena, const Json *source, const Json *scope,
                                   const char *field, Problems *problems);

// Evaluates a map of expressions into an object. NULL if a problem was added.
Json *environment_inputs(Arena *arena, const Json *sources, const Json *scope, const char *field,
                         Problems *problems);

// spec.roles with each role's inputs evaluated. If this changes, so must the pods.
const Json *environment_roles(Arena *arena, const Json *spec, Problems *problems);

int64_t role_replicas(const Json *role);

// Which roles each one comes after, directly or not. A role in a cycle comes after itself.
typedef struct {
    uint64_t bits[ENVIRONMENT_MAX_ROLES][(ENVIRONMENT_MAX_ROLES + 63) / 64];
} RoleOrder;

const RoleOrder *role_order(Arena *arena, const Json *roles);
bool role_comes_after(const RoleOrder *order, size_t later, size_t earlier);
