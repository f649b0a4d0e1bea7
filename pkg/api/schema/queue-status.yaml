QueueStatus:
  doc: Who holds the slots.
  include: [Status]
  fields:
    used: {type: integer, doc: Slots that are held.}
    waiting: {type: integer, doc: Slots that are asked for and not granted.}
    holders: {type: list of Holder, doc: The grants.}

Holder:
  doc: A grant of slots.
  fields:
    workflow: {type: string, doc: The run that holds them.}
    uid: {type: string, doc: That run's UID.}
    step: {type: string, doc: "The step that holds them, if the run as a whole does not."}
    key: {type: string, doc: The value of `queueKey`.}
    slots: {type: integer, doc: How many.}
