"""Changes to a Queue while it is in use. Runs hold their slots at a gate, so no pod is needed."""


def queue(**spec):
    return {"apiVersion": "pawl.dev/v1", "kind": "Queue", "metadata": {"name": "q"}, "spec": spec}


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


def approve(pawl, name):
    pawl.patch("workflow", name, {"spec": {"signals": {"g": {"approved": True}}}})
    pawl.succeeded(name)


def test_holders_outlast_a_new_queue_a_suspension_and_fewer_slots(pawl):
    for name in "abcde":
        pawl.submit(name, {"queue": "q", "steps": [{"name": "g", "gate": {}}]})
        pawl.wait("workflow", name, lambda run: run["status"]["reason"] == "QueueMissing")
    pawl.create(queue(slots=2))
    held_by(pawl, ["a", "b"], 3)

    pawl.delete("queue", "q")
    pawl.wait("workflow", "c", lambda run: run["status"]["reason"] == "QueueMissing")
    pawl.create(queue(slots=1))
    held_by(pawl, ["a", "b"], 3)
    approve(pawl, "a")
    held_by(pawl, ["b"], 3)

    pawl.patch("queue", "q", {"spec": {"suspend": True}})
    held_by(pawl, ["b"], 3)
    approve(pawl, "b")
    assert "suspended" in held_by(pawl, [], 3)["message"]

    pawl.patch("workflow", "c", {"spec": {"suspend": True}})
    pawl.wait("workflow", "c", lambda run: run["status"]["observedGeneration"] == 2)
    pawl.patch("queue", "q", {"spec": {"suspend": False}})
    pawl.wait("workflow", "d", lambda run: run["status"]["phase"] == "Running")

    # A holder that vanishes while the operator is down leaves no event behind.
    pawl.operator.stop()
    pawl.patch("workflow", "d", {"metadata": {"finalizers": None}})
    pawl.delete("workflow", "d")
    pawl.wait_gone("workflow", "d")
    pawl.operator.start()
    approve(pawl, "e")
    assert pawl.get("workflow", "c")["status"]["phase"] == "Pending"
