Pipeline:
  doc: >-
    A standing definition that starts runs on a schedule or after another Pipeline's success, and
    keeps workers for them. With no triggers it is a reusable template.
  include: [Object]
  fields:
    spec: {type: PipelineSpec, required: true}
    status: {type: PipelineStatus}
  resource:
    plural: pipelines
    shortNames: [ppl]
    selectable: [.status.phase]
    columns:
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Active, type: integer, jsonPath: .status.active}
    - {name: Last, type: string, jsonPath: .status.lastRun.phase}
    - {name: Next, type: string, jsonPath: .status.nextTick}
    - {name: Workers, type: string, jsonPath: .status.workers.ready}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message}

PipelineSpec:
  doc: What to run, and when. An edit lets running work finish.
  fields:
    template:
      type: Definition
      doc: The definition of each run.
    triggers:
      type: list of Trigger
      max: 64
      doc: What starts a run. Each firing starts exactly one.
    concurrency:
      doc: >-
        Limits the runs at once. Runs started with a Workflow's `spec.pipeline` count, and always
        wait. Child runs do not count.
      fields:
        limit: {type: integer, min: 1, max: 1000, default: 1, doc: The most runs at once.}
        policy:
          type: string
          enum: [Wait, Skip, Replace]
          default: Wait
          doc: >-
            What a firing does at the limit: wait (at most 100 do), start no run, or cancel the
            oldest run.
    history:
      doc: How many finished, triggered runs are kept.
      fields:
        succeeded: {type: integer, min: 0, max: 1000, default: 5, doc: Runs that succeeded.}
        failed: {type: integer, min: 0, max: 1000, default: 5, doc: Runs that did not.}
    suspend:
      type: boolean
      doc: No trigger fires. Workers go to zero when running work has ended.
    workers:
      type: Workers

Trigger:
  doc: One cause of runs, either `cron` or `upstream`.
  fields:
    cron:
      doc: Fires on a schedule. A local time that a clock change skips or repeats fires once.
      fields:
        schedule:
          type: string
          required: true
          doc: Five fields as in a CronJob, such as `30 2 * * *`; or `@daily` or `@every 90s`.
        timeZone: {type: string, default: UTC, doc: "A zone's name, such as `Europe/Berlin`."}
        catchUp:
          type: integer
          min: 0
          max: 100
          default: 1
          doc: How many of the newest missed ticks still run.
    upstream:
      doc: Fires on each success of another Pipeline.
      fields:
        pipeline: {type: Name, max: 63, required: true, doc: That Pipeline.}
    params:
      type: map of Expression
      doc: >-
        Param name to expression. A tick gives `trigger.date` in its zone and `trigger.time` in
        RFC 3339; an upstream run gives `trigger.outputs`.

Workers:
  doc: >-
    Long-lived pods behind a Service. They start when a run needs them, and the run reads the
    Service's host name as `workers.address`. With no template they stay up.
  include: [Container]
  fields:
    replicas:
      type: integer
      min: 1
      max: 10000
      default: 1
      doc: How many pods. One starts first, and the rest once it is ready.
    port: {type: Port, doc: The port that the pods and the Service listen on.}
    standbyAfter: {type: Duration, default: 5m, doc: Scales them to zero after this long idle.}
