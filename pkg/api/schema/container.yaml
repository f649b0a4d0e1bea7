# What a pod step, a Pipeline's workers and an Environment's roles have in common. Kubernetes' own
# types stay free-form below their first level: a dry run of the pod checks them.

Container:
  doc: What runs in a pod's `main` container.
  fields:
    image:
      identity: result
      type: string
      doc: The container image.
    script:
      identity: result
      type: string
      doc: >-
        A program for `interpreter`. It arrives byte for byte, unless the step has `paste`. Use
        either this or `command` and `args`.
    interpreter:
      identity: result
      type: list of string
      min: 1
      default: [sh, -e, -c]
      doc: The command that gets `script` as its last argument. Without it, a `#!` line chooses.
    command:
      identity: result
      type: list of string
      doc: Replaces the image's entry point. `$(NAME)` stands for an input or a variable.
    args:
      identity: result
      type: list of string
      doc: Replaces the image's arguments. `$(NAME)` stands for an input or a variable.
    env:
      identity: result
      type: list of EnvVar
      doc: Environment variables.
    envFrom:
      identity: result
      type: list of EnvSource
      doc: ConfigMaps and Secrets whose keys become environment variables.
    resources:
      identity: result
      doc: What the container asks for and may use.
      fields:
        requests: {type: map of Quantity, doc: What the scheduler reserves.}
        limits: {type: map of Quantity, doc: The most that it may use.}
        claims: {type: list of object, doc: The pod's resource claims that it uses.}
    workingDir:
      identity: result
      type: string
      doc: The directory to start in.
    readinessProbe:
      identity: step
      type: Probe
    pod:
      identity: result
      doc: >-
        A pod template, merged into the pod that Pawl builds, for all that has no field here. The
        container is named `main`.
      fields:
        metadata: {type: object, doc: The pod's labels and annotations.}
        spec: {type: object, doc: Any part of a pod's spec.}

EnvVar:
  doc: An environment variable, as in a pod.
  fields:
    name: {type: string, min: 1, required: true, doc: Its name.}
    value: {type: string, doc: Its value.}
    valueFrom:
      type: object
      doc: Where its value comes from, such as `secretKeyRef`, `configMapKeyRef` or `fieldRef`.

EnvSource:
  doc: A source of environment variables, as in a pod.
  fields:
    configMapRef: {type: object, doc: The ConfigMap's `name`; with `optional` it may be missing.}
    secretRef: {type: object, doc: The Secret's `name`; with `optional` it may be missing.}
    prefix: {type: string, doc: Put before each variable's name.}

Probe:
  doc: How the kubelet tells that the container is ready, as in a pod.
  fields:
    exec: {type: object, doc: A `command` that exits 0.}
    httpGet: {type: object, doc: A `port` and `path` that answer with success.}
    tcpSocket: {type: object, doc: A `port` that accepts a connection.}
    grpc: {type: object, doc: A `port` that passes a gRPC health check.}
    initialDelaySeconds: {type: integer, min: 0, doc: The wait before the first probe.}
    periodSeconds: {type: integer, min: 0, doc: The time between probes.}
    timeoutSeconds: {type: integer, min: 0, doc: How long one probe may take.}
    successThreshold: {type: integer, min: 0, doc: Passes in a row that make it ready.}
    failureThreshold: {type: integer, min: 0, doc: Failures in a row that make it not ready.}
