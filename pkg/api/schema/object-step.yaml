ObjectStep:
  doc: >-
    Acts on another Kubernetes object, with the permissions of its pod's ServiceAccount. A
    cancel or a timeout deletes what the step created.
  fields:
    serviceAccountName:
      type: Name
      doc: The ServiceAccount that it acts as. By default that of `pod`, or else `default`.
    action:
      type: string
      enum: [Create, Apply, Patch, Delete, Get]
      default: Create
      doc: What to do. `Apply` is a server-side apply, and `Patch` merges the manifest in.
    manifest:
      type: object
      doc: >-
        The object. This or `computed` must give `apiVersion`, `kind` and a name. Its namespace is by default the run's.
    selector:
      type: string
      max: 1024
      pattern: '[A-Za-z0-9]'
      doc: >-
        For `Delete`, in place of a name. A label selector such as `app=test`; all objects of the
        kind that match it are deleted.
    computed:
      type: object
      doc: Merged into `manifest`. Its leaves are expressions.
    succeeded:
      type: Expression
      doc: >-
        An expression over `object`, for which the step waits. Without it, the step ends when the
        action does.
    failed:
      type: Expression
      doc: An expression over `object`. True fails the step, even if `succeeded` is true too.
    outputs:
      type: map of Expression
      doc: Name to an expression over `object`, as it is when the step ends.

CreatedObject:
  doc: An object that a step is creating or waiting for, or that is being deleted.
  fields:
    step: {type: string, doc: The step.}
    index: {type: integer, doc: The item.}
    apiVersion: {type: string, doc: Its group and version.}
    kind: {type: string, doc: Its kind.}
    namespace: {type: string, doc: "Its namespace, if the step names one."}
    name: {type: string, doc: Its name.}
    serviceAccountName: {type: string, doc: The account that creates and deletes it.}
    state: {type: string, doc: Counters and times. For Pawl's own use.}
