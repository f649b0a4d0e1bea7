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

EnvironmentRun:
  doc: The time from one start to its stop.
  fields:
    number: {type: integer, doc: The run's number.}
    startedAt: {type: Time, doc: When it started.}
    finishedAt: {type: Time, doc: When it ended.}
    reason: {type: string, doc: Why it ended.}
