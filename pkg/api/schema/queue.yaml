Queue:
  doc: Slots that runs, steps and items share. One slot is a mutex.
  include: [Object]
  fields:
    spec: {type: QueueSpec, storedDefault: {}}
    status: {type: QueueStatus}
  resource:
    plural: queues
    shortNames: [pq]
    columns:
    - {name: Slots, type: integer, jsonPath: .spec.slots}
    - {name: Used, type: integer, jsonPath: .status.used}
    - {name: Waiting, type: integer, jsonPath: .status.waiting}
    - {name: Suspended, type: boolean, jsonPath: .spec.suspend}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message}

QueueSpec:
  doc: How much may run. A higher `priority` goes first; equal ones share evenly, oldest first.
  fields:
    slots:
      type: integer
      min: 0
      max: 10000
      storedDefault: 1
      doc: The most holders at once. Where they give a `queueKey`, for each key.
    suspend:
      type: boolean
      doc: Grants no more slots. Holders keep theirs.
