QueueStatus:
  doc: Who holds the slots.
  include: [Status]
  fields:
    used: {type: integer, doc: "Slots that are granted, over all keys."}
    waiting: {type: integer, doc: Slots that are asked for and not granted.}
    message: {type: string, doc: Why free slots are not being granted.}
    holders: {type: list of Holder, doc: The grants.}

Holder:
  doc: The slots that one run holds under one key.
  fields:
    workflow: {type: string, doc: The run.}
    uid: {type: string, doc: That run's UID.}
    key: {type: string, doc: The value of `queueKey`.}
    tickets:
      type: string
      doc: One id from the run's `status.tickets` for each slot, with spaces between.
