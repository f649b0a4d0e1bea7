EnvironmentStatus:
  doc: The state that the roles have reached.
  include: [Status]
  fields:
    phase: {type: string, doc: "Standby, Deployed, Configured, Running or Error."}
    reason: {type: string, doc: "What went wrong or is awaited, in one word."}
    message: {type: string, doc: "What went wrong or is awaited, in a sentence."}
    ready: {type: string, doc: "Replicas ready and wanted, such as `8/9`."}
    runNumber: {type: integer, doc: The newest run's number. None is used twice.}
    runs: {type: list of EnvironmentRun, doc: The last 20 runs.}
    transition:
      doc: The transition under way.
      fields:
        name: {type: string, doc: "deploy, configure, start, stop, reset or destroy."}
        id: {type: integer, doc: The `id` that its commands carry.}
        stage: {type: string, doc: "Before or After while hooks run, Roles in between."}
    error:
      doc: The failure that led to Error. An edit of the spec clears it.
      fields:
        reason: {type: string, doc: The cause in one word.}
        message: {type: string, doc: "The replica or hook, the transition, and what it said."}
        generation: {type: integer, doc: The generation of the spec at the time.}
    roles: {type: list of EnvironmentRole, doc: The roles that are deployed.}
    hookRuns: {type: list of HookRun, doc: The last 100 runs of hooks. Older ones are deleted.}
    frozenRoles: {type: string, doc: The roles as they were deployed. For Pawl's own use.}
    frozenParams: {type: string, doc: The params as they were configured. For Pawl's own use.}
    state: {type: string, doc: Counters and times. For Pawl's own use.}

EnvironmentRun:
  doc: The time from one start to its stop.
  fields:
    number: {type: integer, doc: The run's number.}
    startedAt: {type: Time, doc: When it started.}
    finishedAt: {type: Time, doc: When it ended.}
    reason: {type: string, doc: Why it ended.}

EnvironmentRole:
  doc: How a role's replicas are doing.
  fields:
    name: {type: string, doc: The role.}
    replicas: {type: integer, doc: How many it has.}
    ready: {type: integer, doc: How many of their pods are ready.}
    failures: {type: integer, doc: How often one has failed since the role was deployed.}
    lastFailure: {type: string, doc: The newest of those failures.}
    state: {type: string, doc: What each replica has acknowledged. For Pawl's own use.}

HookRun:
  doc: One run of a hook.
  fields:
    hook: {type: string, doc: The hook.}
    workflow: {type: string, doc: The child run.}
    uid: {type: string, doc: That run's UID.}
    runNumber: {type: integer, doc: The Environment's run number at the time.}
    startedAt: {type: Time, doc: When it began.}
    phase: {type: string, doc: "Succeeded, Failed or Aborted, once it has ended."}
    message: {type: string, doc: Why it failed.}
