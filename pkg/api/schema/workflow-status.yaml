WorkflowStatus:
  doc: How far the run has come. Its conditions `Finished` and `Succeeded` serve `kubectl wait`.
  include: [Status]
  fields:
    phase:
      type: string
      doc: >-
        Pending, Running, Succeeding, Failing, HandlingFailure or Aborting; at the end Succeeded,
        Failed or Aborted.
    reason: {type: string, doc: "Why the run failed or waits, in one word."}
    message: {type: string, doc: "Why the run failed or waits, in a sentence."}
    progress: {type: string, doc: "Steps that have ended and steps in all, such as `2/4`."}
    startedAt: {type: Time, doc: When the run started.}
    finishedAt: {type: Time, doc: When the run ended.}
    duration: {type: string, doc: How long the run took.}
    outputs: {type: map of any, atomic: true, doc: The values of `spec.outputs`.}
    steps: {type: map of StepStatus, atomic: true, doc: Each step that the run has reached.}

StepStatus:
  doc: The state of one step.
  fields:
    phase:
      type: string
      doc: Waiting, Pending or Running; at the end Succeeded, Failed, Skipped or Aborted.
    reason:
      type: string
      doc: Why the step failed or waits. A reused step has `Cached` or `Resumed`.
    message: {type: string, doc: The reason in a sentence.}
    attempts: {type: integer, doc: Attempts started.}
    disruptions: {type: integer, doc: Attempts that the cluster cut short.}
    pod: {type: string, doc: The newest attempt's pod.}
    workflow: {type: string, doc: The child run.}
    exitCode: {type: integer, doc: The exit code of the last attempt that ended.}
    startedAt: {type: Time, doc: When the step started.}
    finishedAt: {type: Time, doc: When the step ended.}
    outputs: {type: map of any, doc: The step's outputs.}
    logUrl: {type: string, doc: "A link to the pod's log, from the operator's `--log-link`."}
    endpoints: {type: list of Endpoint, doc: Where the ports in `expose` can be reached.}
    items:
      doc: The counts of a `forEach` step.
      fields:
        total: {type: integer, doc: Items in all.}
        succeeded: {type: integer, doc: Items that succeeded.}
        failed: {type: integer, doc: Items that failed for good.}
        running: {type: integer, doc: Items that have started and not ended.}
    errors: {type: list of ItemError, doc: The first ten kinds of error of a `forEach` step.}

Endpoint:
  doc: An exposed port.
  fields:
    name: {type: string, doc: The name from `expose`.}
    address: {type: string, doc: The Service's host name and port.}
    url: {type: string, doc: The Ingress's URL.}

ItemError:
  doc: Items that failed in the same way.
  fields:
    indexes: {type: string, doc: "Their indexes, such as `0-4,9`."}
    message: {type: string, doc: The error.}
    pod: {type: string, doc: The pod of one of them.}
    logUrl: {type: string, doc: A link to that pod's log.}
