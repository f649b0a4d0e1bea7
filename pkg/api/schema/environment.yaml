Environment:
  doc: >-
    Long-running roles that are deployed and configured once, then started and stopped together
    many times.
  include: [Object]
  fields:
    metadata:
      doc: The standard metadata of a Kubernetes object.
      include: [Metadata]
      fields:
        name: {type: Label, doc: "A DNS label, as it is part of each replica's host name."}
    spec: {type: EnvironmentSpec, required: true}
    status: {type: EnvironmentStatus}
  resource:
    plural: environments
    shortNames: [penv]
    selectable: [.status.phase]
    columns:
    - {name: Desired, type: string, jsonPath: .spec.state}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Run, type: integer, jsonPath: .status.runNumber}
    - {name: Ready, type: string, jsonPath: .status.ready}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message}

EnvironmentSpec:
  doc: The roles, and the state to bring them to.
  fields:
    state:
      type: string
      enum: [Standby, Deployed, Configured, Running]
      storedDefault: Running
      doc: The state that `status.phase` walks to, one transition at a time.
    params:
      type: map of any
      doc: Name to JSON value. A change walks down to Deployed and back up.
    roles:
      type: list of Role
      min: 1
      max: 100
      required: true
      doc: The processes. A change walks down to Standby and back up.
    hooks:
      type: list of Hook
      max: 100
      doc: Child Workflows that run before or after a transition, in list order.
    transitionTimeout:
      type: Duration
      default: 90s
      doc: How long a critical replica may take to acknowledge a transition.
    runFor:
      type: Duration
      doc: Ends each run by itself after this long.
    restart:
      type: string
      doc: Any change starts a new run, or leaves Error.

Role:
  doc: A set of equal pods, each reachable as `ROLE-INDEX.ENVIRONMENT`.
  include: [Container]
  fields:
    name: {type: Label, required: true, doc: "The role's name, a DNS label."}
    replicas: {type: integer, min: 0, max: 1000, default: 1, doc: How many pods.}
    after:
      type: list of string
      doc: The roles that go first on the way up, and last on the way down.
    critical:
      type: boolean
      default: true
      doc: >-
        A critical replica that fails, refuses or times out leads to Error. Any other is reported,
        replaced and brought to the current state.
    inputs:
      type: map of Expression
      doc: Environment variable to expression over `params`.
    control:
      doc: >-
        Where the role takes a POST for `configure`, `start`, `stop` and `reset`. Without it, a
        replica acknowledges by being ready.
      fields:
        port: {type: Port, required: true, doc: The port that it listens on.}
        path: {type: string, default: /, doc: The path to post to.}

Hook:
  doc: A child Workflow tied to a transition.
  fields:
    name: {type: Label, required: true, doc: "The hook's name, a DNS label."}
    at:
      type: string
      enum: [BeforeDeploy, AfterDeploy, BeforeConfigure, AfterConfigure, BeforeStart, AfterStart,
             BeforeStop, AfterStop, BeforeReset, AfterReset, BeforeDestroy, AfterDestroy]
      required: true
      doc: When it runs.
    critical: {type: boolean, default: true, doc: A critical hook that fails leads to Error.}
    timeout: {type: Duration, doc: The longest wait for it.}
    inputs:
      type: map of Expression
      doc: The child's param to an expression over `params`, `runNumber` and `peers`.
    workflow:
      type: ChildRun
      required: true
      doc: What to run, either `pipeline` or an inline definition.
