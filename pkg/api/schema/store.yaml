Store:
  doc: Where runs keep the files that their steps pass on, and their logs.
  include: [Object]
  fields:
    spec: {type: StoreSpec, required: true}
    status: {type: StoreStatus}
  resource:
    plural: stores
    shortNames: [pst]
    columns:
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Logs, type: boolean, jsonPath: .spec.logs}
    - {name: Retention, type: string, jsonPath: .spec.retention}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message}

StoreSpec:
  doc: A bucket or a claim, and what to keep there. It needs exactly one of `s3` and `claimName`.
  fields:
    s3: {type: Bucket}
    claimName:
      type: Name
      doc: A PersistentVolumeClaim, in place of `s3`.
    logs:
      type: boolean
      doc: Keeps the log of every attempt too.
    retention:
      type: Duration
      doc: >-
        How long files and logs are kept. Without it they are kept for ever. What an unfinished run
        may need is never removed, nor is what a step wrote with `to`.
    pod:
      doc: >-
        A pod template, merged into the Store's own pods, which check it, sweep it and serve the
        plugin. Name a service account for web identity here. The container is named `main`.
      fields:
        metadata: {type: object, doc: The pod's labels and annotations.}
        spec: {type: object, doc: Any part of a pod's spec.}

Bucket:
  doc: A bucket of Amazon S3, or of any server that speaks its protocol.
  fields:
    endpoint:
      type: string
      max: 2048
      doc: The server, such as `http://s3.storage:8333`. Without it, Amazon's for the region.
    bucket: {type: string, required: true, min: 1, max: 255, doc: The bucket. It must exist.}
    prefix: {type: string, max: 128, doc: "What all keys start with, such as `pawl/`."}
    region: {type: string, max: 63, default: us-east-1, doc: The region that requests are signed for.}
    secretName:
      type: Name
      doc: >-
        A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and perhaps `AWS_SESSION_TOKEN`.
        Without one, each pod uses its own web identity or container credentials.
    addressing:
      type: string
      enum: [Path, VirtualHost]
      doc: >-
        Whether the bucket goes in the URL's path or in its host name. Without it, `Path` where
        there is an `endpoint`.
    caBundle:
      type: string
      max: 32768
      doc: The authorities to trust for the endpoint, as PEM text. Without it, the public ones.
