PipelineStatus:
  doc: What the Pipeline is doing.
  include: [Status]
  fields:
    phase: {type: string, doc: "Starting, Restarting, Running, Standby, Crashing, Paused or Failed."}
    reason: {type: string, doc: The cause of the phase in one word.}
    message: {type: string, doc: The cause of the phase in a sentence.}
    active: {type: integer, doc: Runs that have not ended.}
    lastRun:
      doc: The run that ended last.
      fields:
        name: {type: string, doc: Its name.}
        phase: {type: string, doc: How it ended.}
        finishedAt: {type: Time, doc: When it ended.}
    nextTick: {type: Time, doc: When a cron trigger fires next.}
    workers: {type: string, doc: "Workers ready and wanted, such as `1/2`."}
