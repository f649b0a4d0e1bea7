Step:
  doc: >-
    One node of the graph. It is exactly one of a pod (`image` with `script` or `command`), a
    `service`, a `gate`, a `sleep`, an `object` and a child `workflow`.
  include: [StepSettings]
  fields:
    name:
      identity: step
      type: Label
      required: true
      doc: The step's name, a DNS label that is unique in the run.
    uses:
      identity: none
      type: string
      max: 71
      pattern: '^(cluster/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
      doc: >-
        A template to take fields from: an entry of `templates`, or else the StepTemplate of that
        name. `cluster/NAME` is a ClusterStepTemplate. The step's own fields win over the
        template's, and those over `defaults`.
    with:
      identity: none
      type: map of Expression
      doc: Beside `uses`, the template's param to an expression.
    after:
      identity: step
      type: list of string
      doc: The steps that must end first. Naming a step in an expression adds it too.
    when:
      identity: step
      type: Expression
      doc: An expression. False skips the step.
    afterSkip:
      identity: step
      type: string
      enum: [Skip, Run]
      default: Skip
      doc: What to do when a dependency was skipped. `Run` joins branches and passes optional steps.
    allowFailure:
      identity: step
      type: boolean
      doc: A failure neither fails the run nor holds back dependents.
    inherit:
      identity: step
      type: boolean
      default: true
      doc: False keeps `defaults` away from this step.
    forEach:
      identity: none
      type: ForEach
    repeat:
      identity: none
      type: Repeat
    service:
      identity: step
      type: boolean
      doc: >-
        Keeps the pod running for its direct dependents, which start once it is ready and read its
        IP as `steps.NAME.address`. Ending before they do is a failure.
    gate:
      identity: step
      doc: >-
        Waits for `spec.signals.NAME`. A signal that does not approve fails the step as `Rejected`.
        The signal's `value` is the step's output `value`.
      fields:
        message: {type: string, doc: The question that the run's status shows.}
    sleep:
      identity: step
      type: Duration
      doc: Waits this long, with no pod.
    object:
      identity: result
      type: ObjectStep
    workflow:
      identity: step
      type: ChildRun

StepSettings:
  doc: The fields of a step that `defaults` can hold too.
  include: [Container]
  fields:
    inputs:
      identity: result
      type: map of Expression
      doc: >-
        Name to expression. A pod gets them as environment variables: strings as they are, the rest
        as JSON. A child run gets them as params.
    paste:
      identity: result
      type: list of string
      max: 1000
      doc: >-
        Names of `inputs` whose values replace `{{NAME}}` in `script`, in one pass. Whoever chooses
        such a value can run code, so lint warns.
    inputFiles:
      identity: result
      type: map of InputFile
      doc: >-
        Name to expression. Each arrives as `/pawl/inputs/NAME`: a file as it was stored, several as
        a directory, and any other value as text, of which there may be 240 KiB in all.
    outputs:
      identity: result
      type: map of Output
      doc: >-
        Name to type. The step writes a `file` to `/pawl/outputs/NAME`. It writes other values as
        `name=value` lines, `name[]=text` lines or one JSON object to the file `$PAWL_OUTPUT`,
        which holds under 4 KiB.
    warm:
      identity: none
      type: boolean
      doc: >-
        Runs each attempt as a process in a pod that the run keeps, and shares between steps and
        items with the same pod settings. It needs `script` or `command`.
    largeOutputs:
      identity: step
      type: boolean
      doc: >-
        Raises the limit of `$PAWL_OUTPUT` to 256 KiB. Under an operator without `--helper-image`,
        the image needs `sh` and `cat`.
    computed:
      identity: step
      type: Computed
    timeout:
      identity: step
      type: Duration
      doc: >-
        The limit for each attempt, from the container's start. For a gate or a child run, the
        longest wait.
    startTimeout:
      identity: step
      type: Duration
      doc: >-
        How long a pod on a node may take to start. By default 5m for an image or configuration
        error, and 15m for any other cause.
    scheduleTimeout:
      identity: step
      type: Duration
      doc: How long a pod may wait for a node. By default, for ever.
    retry:
      identity: step
      type: Retry
    cache:
      identity: step
      doc: >-
        Reuses the outputs of an earlier success in the namespace with the same image, command, pod
        settings, inputs, declared outputs, index and version. What a step leaves on a volume is
        not cached, so it may not mount the run's own workspace. A child run is reused as a whole.
        `false` opts out of an inherited cache.
      orFalse: true
      fields:
        version: {type: intOrString, doc: Change it to leave earlier results behind.}
        ttl: {type: Duration, doc: "How long a result is kept. By default, for ever."}
        ignore:
          type: list of string
          max: 1000
          doc: Names of `inputs` and `inputFiles`, or `index`, that are left out of the key.
    expose:
      identity: step
      type: list of Exposure
      max: 32
      doc: Ports that get a Service while the step runs.
    workspace:
      identity: step
      type: boolean
      default: true
      doc: False leaves the run's workspace unmounted.
    queue:
      identity: step
      type: Name
      max: 63
      doc: A Queue. Each attempt, or child run, holds one of its slots while it runs.
    queueKey:
      identity: step
      type: Expression
      doc: An expression. The Queue's `slots` apply to each of its values separately.

Computed:
  doc: Settings with expressions for values. Each wins over the step's plain field.
  fields:
    image:
      identity: result
      type: Expression
      doc: An expression for the image.
    resources:
      identity: result
      doc: Expressions for the container's resources.
      fields:
        requests: {type: map of Expression, doc: Resource name to expression.}
        limits: {type: map of Expression, doc: Resource name to expression.}
    nodeSelector:
      identity: result
      type: map of Expression
      doc: Node label to expression.
    pod:
      identity: result
      doc: Merged into `pod`. It has the same shape, and each leaf is an expression.
      fields:
        metadata: {type: any, doc: The pod's labels and annotations.}
        spec: {type: any, doc: Any part of a pod's spec.}
    timeout:
      identity: step
      type: Expression
      doc: An expression for `timeout`. A number is seconds.
    retryLimit:
      identity: step
      type: Expression
      doc: An expression for `retry.limit`.
    parallelism:
      identity: step
      type: Expression
      doc: An expression for `forEach.parallelism`.
    sleep:
      identity: result
      type: Expression
      doc: An expression for `sleep`, which the step then needs no more. A number is seconds.
    gateMessage:
      identity: step
      type: Expression
      doc: An expression for `gate.message`.

Repeat:
  doc: >-
    Runs a pod or `workflow` step, or each of its items, again and again. Expressions see
    `iteration`, from 0, and `previous`, the last turn's outputs. The step's outputs are those of
    its final turn.
  fields:
    until:
      type: Expression
      required: true
      doc: An expression that also sees the turn's `outputs`. True ends the step.
    limit:
      type: integer
      min: 1
      max: 1000000
      default: 100
      doc: The most turns. If `until` is still false then, the step fails as `RepeatLimit`.
    delay: {type: Duration, default: 0s, doc: The wait between two turns.}

InputFile:
  doc: A file that a step gets. An expression alone stands for `value`.
  shorthand: value
  fields:
    value: {type: Expression, required: true, doc: "An expression for a file, files or text."}
    path:
      type: string
      max: 1024
      doc: An absolute path at which it is mounted, as well as under `/pawl/inputs`.
    mode:
      type: integer
      min: 0
      max: 511
      doc: "The permission bits of a file, such as `0755`. The step's user does not own it."

Output:
  doc: A result of a step. A type alone stands for `type`.
  shorthand: type
  fields:
    type: {type: OutputType, required: true}
    from:
      type: string
      enum: [stdout]
      doc: Takes it from the standard output. Any type but `file` loses one final newline.
    path:
      type: string
      max: 1024
      doc: Takes it from this path. Any type but `file` loses one final newline.
    optional: {type: boolean, doc: A missing or null output is null.}
    default: {type: any, doc: The value of a missing or null output.}
    to:
      type: Expression
      doc: >-
        An expression for a key in the Store. A `file` is stored under that too, where `retention`
        leaves it alone.

OutputType:
  doc: The type of an output. A `file` may be a directory.
  type: string
  enum: [string, int, number, bool, list, object, file]

FailurePolicy:
  doc: >-
    `FailFast` stops running work at the first failure. `Drain` lets running work end, and starts no
    other. `Finish` goes on with all that does not depend on the failure.
  type: string
  enum: [FailFast, Drain, Finish]

ForEach:
  doc: >-
    Runs a pod or `workflow` step once for each item, given by exactly one of `items`, `itemsFrom`,
    `count` and `matrix`. Expressions see `item` and `index`. Each output becomes a list in input
    order.
  fields:
    items:
      type: list of any
      max: 1000000
      doc: The items, written out.
    itemsFrom:
      type: Expression
      doc: An expression for the list of items.
    count:
      type: Expression
      doc: A number up to 1,000,000, or an expression for one. The items count up from 0.
    matrix:
      type: map of any
      min: 1
      max: 32
      doc: >-
        Name to a list, or to an expression for one. Each combination is an item, read as
        `item.NAME`. The names count in sorted order, and the last varies fastest.
    where:
      type: Expression
      doc: An expression over `item`. Only the items that pass are run, numbered from 0.
    parallelism:
      type: integer
      min: 1
      max: 10000
      default: 100
      doc: The most items that run at once.
    minSuccesses:
      type: intOrString
      format: share
      doc: >-
        How many items must succeed: a count, or a share such as `"90%"`, rounded up. By default,
        all.
    failurePolicy:
      type: FailurePolicy
      doc: >-
        `FailFast` stops the items once `minSuccesses` is out of reach. `Drain` then starts no more,
        and `Finish` tries them all first. By default, the run's policy.

Retry:
  doc: When and how a failed attempt is repeated. A child run's next attempt resumes the last.
  fields:
    limit:
      type: integer
      min: 0
      max: 1000000
      default: 0
      doc: Retries after the step's own failures.
    disruptions:
      type: integer
      min: 0
      max: 1000000
      default: 3
      doc: Retries after the cluster's faults, such as an eviction or a lost node.
    delay: {type: Duration, default: 5s, doc: The wait before the first retry.}
    factor: {type: number, min: 1, max: 100, default: 2, doc: Multiplies the wait each time.}
    maxDelay: {type: Duration, default: 5m, doc: The longest wait.}
    growMemory:
      doc: Raises the memory request and limit after an OOM kill or exit 137.
      fields:
        factor: {type: number, min: 1, max: 100, default: 2, doc: Multiplies them each time.}
        max: {type: Quantity, doc: The most that they grow to.}
    rules:
      type: list of RetryRule
      max: 100
      doc: Exceptions for certain failures. The first rule that matches decides.

RetryRule:
  doc: Matches a failure that meets all of the rule's conditions.
  fields:
    exitCodes: {type: list of integer, doc: The exit code is one of these.}
    reason: {type: string, doc: "The reason is this one, such as `OOMKilled` or `Timeout`."}
    messageContains: {type: string, doc: The message holds this text.}
    action:
      type: string
      enum: [Fail, Retry, Disruption]
      required: true
      doc: "`Fail` ends the step at once, `Retry` uses `limit` and `Disruption` uses `disruptions`."

Exposure:
  doc: A port of a running step. `status.steps.NAME.endpoints` lists where it can be reached.
  fields:
    name: {type: Label, doc: The endpoint's name. Needed where a step exposes several ports.}
    port: {type: Port, required: true, doc: The port that the container listens on.}
    type:
      type: string
      enum: [ClusterIP, NodePort, LoadBalancer]
      default: ClusterIP
      doc: The Service's type.
    ingress:
      doc: Adds an Ingress. The operator needs `--allow-ingress`.
      fields:
        host: {type: string, doc: The host name to serve.}
        className: {type: string, doc: The IngressClass.}
