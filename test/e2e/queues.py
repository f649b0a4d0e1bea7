"""Queues for tests, and ways to wait for them."""

from harness import pawl_object


def queue(**spec):
    return pawl_object("Queue", "q", spec)


def held_by(pawl, names, waiting):
    def matches(item):
        status = item["status"]
        holders = sorted(holder["workflow"] for holder in status.get("holders", ()))
        is_current = status["observedGeneration"] == item["metadata"]["generation"]
        return is_current and (holders, status["waiting"]) == (names, waiting)

    status = pawl.wait("queue", "q", matches)["status"]
    assert status["used"] == len(names)
    for name in names:
        pawl.wait("workflow", name, lambda run: run["status"]["phase"] == "Running")
    return status
