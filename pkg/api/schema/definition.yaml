Definition:
  doc: A graph of steps, and how to run it.
  fields:
    steps:
      type: list of Step
      max: 2500
      doc: The graph. For a larger one, use `forEach` or child runs.
    finally:
      type: list of Step
      max: 2500
      doc: >-
        Steps that run after `steps` have ended, however they ended. Their expressions also see
        `run.outcome`, `run.reason`, `run.message` and `run.failedSteps`. One that fails turns a
        success into a failure.
    finallyTimeout:
      type: Duration
      default: 1h
      doc: Wall time for `finally` as a whole.
    params:
      type: map of any
      doc: Name to JSON value. Expressions read them as `params.NAME`.
    requiredParams:
      type: list of string
      doc: The params that must not be empty or null.
    outputs:
      type: map of Expression
      doc: Name to expression. These are the run's results.
    defaults:
      type: StepSettings
      doc: >-
        Fields that every pod step inherits, in inline child runs too, unless it says
        `inherit: false`. Maps merge, and lists merge by Kubernetes' own keys.
    templates:
      type: map of StepTemplateSpec
      opaque: true
      doc: Name to template, for the `uses` of this definition and of its inline child runs.
    metadata:
      doc: Labels and annotations for the run, its child runs and its pods.
      fields:
        labels:
          type: map of string
          max: 64
          doc: Key to value. Keys under `pawl.dev/` are refused.
        annotations:
          type: map of string
          max: 64
          doc: Key to text; 16 KiB in all.
    parallelism:
      type: integer
      min: 1
      max: 1000000
      doc: The most pods and child runs at once, services aside. By default, no limit.
    failurePolicy:
      type: FailurePolicy
      default: FailFast
    timeout:
      type: Duration
      doc: Wall time for `steps` as a whole.
    computed:
      doc: Settings with expressions over `params` for values. Each wins over its plain field.
      fields:
        timeout:
          type: intOrString
          format: expression
          doc: An expression for `timeout`. A number is seconds.
        parallelism: {type: intOrString, format: expression, doc: An expression for `parallelism`.}
        claimName: {type: string, doc: An expression for `workspace.claimName`.}
    workspace: {type: Workspace}
    store:
      type: Name
      max: 63
      default: default
      doc: >-
        The Store for files and logs, in inline child runs too. Without this field or a Store named
        `default`, files pass through the workspace.
    keepPods:
      type: string
      enum: [Auto, All, Failed, None]
      default: Auto
      doc: >-
        Which finished pods stay, with their logs. `Auto` keeps at most 1,000 and deletes the oldest
        successes first. `All` is refused past 10,000 pods.
    ttl:
      type: Duration
      doc: Deletes the run this long after it ends. By default, never.
    queue:
      type: Name
      max: 63
      doc: A Queue. The run waits for one of its slots and holds it to the end.
    queueKey:
      # An update rule can only compare a field that has a type.
      type: intOrString
      format: expression
      doc: An expression. The Queue's `slots` apply to each of its values separately.
    priority:
      type: integer
      min: -1000000000
      max: 1000000000
      default: 0
      doc: In a Queue, a higher priority goes first.

Workspace:
  doc: >-
    A volume at `/workspace`, in inline child runs too. Give `size` for a claim that is deleted
    with the run, or `claimName` for one that exists.
  fields:
    size: {type: Quantity, doc: The size of the run's own PersistentVolumeClaim.}
    storageClassName: {type: string, doc: The StorageClass of the run's own claim.}
    accessModes:
      type: list of AccessMode
      min: 1
      max: 4
      default: [ReadWriteOnce]
      doc: The claim's access modes. `ReadWriteOnce` keeps the run's pods on one node.
    claimName: {type: Name, doc: An existing PersistentVolumeClaim.}
    fsGroup:
      type: integer
      orFalse: true
      min: 0
      max: 2147483647
      doc: >-
        The group that the kubelet gives the claim's files, so that any user can write to them,
        or `false` for none. By default 65532 for a claim that Pawl made, and none for any other.

AccessMode:
  doc: How a volume can be mounted.
  type: string
  enum: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod]

ChildRun:
  doc: >-
    A child run, whose outputs are the step's: `pipeline`, or an inline definition with the fields
    of a Workflow's spec. Runs nest at most 16 deep.
  opaque: true
  include: [Definition]
  fields:
    pipeline:
      type: Name
      max: 63
      doc: In place of `steps`, the Pipeline whose template to run.
    from:
      type: string
      doc: >-
        In place of `steps`, an expression that gives the definition. Fields beside it win over that
        definition's own.
    workspace:
      type: Workspace
      orWord: inherit
      doc: A workspace of its own, or `inherit` to lend it that of the step's run.
