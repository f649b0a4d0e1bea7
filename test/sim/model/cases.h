// The rare cases that a soak must reach. A fault that never strikes tests nothing, and an excuse
// that is never needed is a hole in a check.
#pragma once

#define FAULT_CASES(X)                                                          \
    X(FAULT_CRASH, "the operator crashes")                                      \
    X(FAULT_CRASH_BEFORE_WRITE, "the operator crashes just before a write")     \
    X(FAULT_CRASH_AFTER_WRITE, "the operator crashes just after a write")       \
    X(FAULT_SIGTERM, "the operator gets SIGTERM")                               \
    X(FAULT_FREEZE, "the operator is frozen")                                   \
    X(FAULT_PARTITION, "the operator is cut off")                               \
    X(FAULT_CLOCK_JUMP, "the operator's clock jumps")                           \
    X(FAULT_LOST_REQUEST, "a request is lost")                                  \
    X(FAULT_LOST_REPLY, "a reply is lost")                                      \
    X(FAULT_SLOW, "a request or a reply is slow")                               \
    X(FAULT_LATE_WRITE, "a write lands after it was reported as failed")        \
    X(FAULT_WATCH_STALL, "a watch stalls")                                      \
    X(FAULT_WATCH_CUT, "a watch breaks")                                        \
    X(FAULT_WATCH_EXPIRY, "a watch expires")                                    \
    X(FAULT_409, "the API server answers 409")                                  \
    X(FAULT_429, "the API server answers 429")                                  \
    X(FAULT_500, "the API server answers 500")                                  \
    X(FAULT_503, "the API server answers 503")                                  \
    X(FAULT_504, "the API server answers 504")                                  \
    X(FAULT_OUTAGE, "the API server is down")                                   \
    X(FAULT_LONG_OUTAGE, "the API server is down for over five minutes")        \
    X(FAULT_COMPACTION, "the API server loses its history")                     \
    X(FAULT_EVICTION, "a pod is evicted")                                       \
    X(FAULT_PREEMPTION, "a pod is preempted")                                   \
    X(FAULT_NODE_PRESSURE, "a kubelet evicts a pod")                            \
    X(FAULT_REJECTION, "a kubelet rejects a pod")                               \
    X(FAULT_POD_DELETED, "a pod is deleted")                                    \
    X(FAULT_POD_FORCED, "a pod is deleted by force")                            \
    X(FAULT_POD_PURGED, "a pod is removed with its finalizer")                  \
    X(FAULT_FOREIGN_FINALIZER, "a pod gets another's finalizer")                \
    X(FAULT_NODE_CUT_OFF, "a node with a pod is cut off")                       \
    X(FAULT_NODE_REBOOT, "a node with a pod reboots")                           \
    X(FAULT_NODE_LOST, "a node with a pod is lost")                             \
    X(FAULT_CUT_LOG, "a log with large outputs is cut short")                   \
    X(FAULT_STORE_DOWN, "a helper finds its store down")                        \
    X(FAULT_MISSED_SIGNAL, "a kubelet misses an annotation")                    \
    X(FAULT_HELPER_CRASH, "a helper crashes")                                   \
    X(FAULT_SINK, "the event sink fails")                                       \
    X(FAULT_REPLICA_EXIT, "an Environment's replica exits")                     \
    X(FAULT_SUSPEND, "the user suspends a run")                                 \
    X(FAULT_SUSPEND_FOR_GOOD, "the user leaves a run with a timeout suspended") \
    X(FAULT_CANCEL, "the user cancels a run")                                   \
    X(FAULT_EDIT, "the user annotates a run")                                   \
    X(FAULT_DELETE_BACKGROUND, "the user deletes a run in the background")      \
    X(FAULT_DELETE_FOREGROUND, "the user deletes a run in the foreground")      \
    X(FAULT_DELETE_ORPHAN, "the user deletes a run and orphans its pods")       \
    X(FAULT_RECREATE, "the user creates a deleted run again")                   \
    X(FAULT_DELETE_CHILD, "the user deletes a child run")                       \
    X(FAULT_COMMAND, "the user gives a command")                                \
    X(FAULT_RERUN, "the user resumes a run with rerun")                         \
    X(FAULT_SUSPEND_QUEUE, "the user suspends a Queue")                         \
    X(FAULT_SHRINK_QUEUE, "the user takes slots from a full Queue")             \
    X(FAULT_REPLACE_QUEUE, "the user replaces a Queue")

// The operator's rare paths, as seeded/paths.c sees them from outside.
#define PATH_CASES(X)                                                     \
    X(PATH_TAKEOVER, "another replica takes the Lease")                   \
    X(PATH_STATUS_CONFLICT, "a status write meets a newer version")       \
    X(PATH_CREATE_COLLIDES, "a repeated create finds its object there")   \
    X(PATH_NEXT_PAGE, "a list goes on to another page")                   \
    X(PATH_QUOTA, "a step waits for a quota")                             \
    X(PATH_SERVER_UNAVAILABLE, "a step reports the API server's error")   \
    X(PATH_QUEUE_MISSING, "a step waits for its Queue to exist")          \
    X(PATH_POD_LOST, "a step's pod has vanished")                         \
    X(PATH_AWAITING_OUTPUTS, "a log with large outputs is read again")    \
    X(PATH_OUTPUT_LOST, "large outputs are lost")                         \
    X(PATH_OBJECT_FOUND_AGAIN, "a step finds the object that it made")    \
    X(PATH_OBJECT_REMOVED, "an abandoned object is deleted")              \
    X(PATH_CACHED, "a step comes from the cache")                         \
    X(PATH_RESUMED, "a step comes from the run that was resumed")         \
    X(PATH_NEXT_TURN, "a step or an item takes another turn")             \
    X(PATH_TURN_TAKEN_OVER, "a resumed run goes on at a later turn")      \
    X(PATH_REPEAT_LIMIT, "a step reaches its limit of turns")             \
    X(PATH_DRAINED, "a step ends by itself while its run drains")         \
    X(PATH_RESTARTED, "a command restarts a step or an item")             \
    X(PATH_ITEM_COMMANDED, "a command ends an item")                      \
    X(PATH_TOO_LATE, "a command comes too late")                          \
    X(PATH_STEP_TIMEOUT, "a step times out")                              \
    X(PATH_RUN_TIMEOUT, "a run times out")                                \
    X(PATH_STOPPED_BY_DEADLINE, "a pod is stopped by a deadline")         \
    X(PATH_FORCED_DELETE, "a stuck pod is deleted by force")              \
    X(PATH_LATE_POD_DELETED, "a pod that was created late is deleted")    \
    X(PATH_JANITOR, "a finalizer is removed for an owner that has gone")  \
    X(PATH_CHILD_CANCELLED, "a child run is cancelled")                   \
    X(PATH_CHILD_SUSPENDED, "a child run is suspended")                   \
    X(PATH_WORKSPACE_TAKEN_OVER, "a resumed run takes a workspace over")  \
    X(PATH_WARM_RETURNED, "a warm pod gives work back")                   \
    X(PATH_WARM_SILENT, "a warm pod does not answer")                     \
    X(PATH_FILE_READ, "a step reads an earlier step's file")              \
    X(PATH_PARTIAL_FILE_READ, "a step reads the file of one that failed") \
    X(PATH_JOIN, "a Pipeline joins two others")                           \
    X(PATH_KEYED_RUNS, "runs wait or are replaced by key")                \
    X(PATH_SKIPPED_RUNS, "runs are skipped by key")                       \
    X(PATH_DELIVERIES, "a webhook is delivered again")                    \
    X(PATH_BACKFILLS, "backfills meet in a join")                         \
    X(PATH_SWEPT, "a run is deleted for its ttl")                         \
    X(PATH_ENVIRONMENT_ERROR, "an Environment goes to Error")

// Where a check stands back.
#define EXCUSE_CASES(X)                                                      \
    X(EXCUSE_LATE_CREATE, "a create landed very late")                       \
    X(EXCUSE_CUT_OFF, "a removed pod ran on a node that was cut off")        \
    X(EXCUSE_ORPHANED_POD, "the user took a pod from its run")               \
    X(EXCUSE_ORPHANED_CHILD, "the user took a child run from its parent")    \
    X(EXCUSE_FEWER_SLOTS, "a Queue had more slots before")                   \
    X(EXCUSE_DISTURBED, "a disturbed step had more attempts than its limit") \
    X(EXCUSE_RESTARTED, "the user restarted an attempt as it succeeded")     \
    X(EXCUSE_CUT_SHORT, "a step was stopped with its run")                   \
    X(EXCUSE_CANCELLED, "a cancelled run has no outcome to compare")         \
    X(EXCUSE_DELETED, "a deleted run has no result to keep")                 \
    X(EXCUSE_MEDDLED_WITH, "the user changed a run's outcome")

#define CASE_NAME(name, words) name,
typedef enum {
    FAULT_CASES(CASE_NAME) PATH_CASES(CASE_NAME) EXCUSE_CASES(CASE_NAME) CASE_COUNT
} Case;
#undef CASE_NAME
