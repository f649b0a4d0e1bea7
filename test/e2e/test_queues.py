"""Queues, whatever becomes of them and of the runs that hold or await their slots."""

import itertools
import json

from queues import held_by, queue

from harness import pawl_object, workflow


def holders(pawl, queue):
    return sorted(h["workflow"] for h in pawl.get("queue", queue)["status"].get("holders", []))


def approve(pawl, name):
    pawl.signal(name, "g")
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


def test_a_queue_drains_whatever_becomes_of_its_holders_and_waiters(pawl):
    """Runs that hold their slot at a gate, so that the test decides when each lets go."""
    history = pawl.record("workflows")
    names = [f"run-{n:02}" for n in range(20)]
    for name in names:
        priority = 5 if name == "run-19" else 0
        pawl.submit(
            name, {"queue": "two", "priority": priority, "steps": [{"name": "g", "gate": {}}]}
        )
    pawl.wait_list(
        "workflows", lambda runs: {r["status"]["reason"] for r in runs} == {"QueueMissing"}
    )
    pawl.create(pawl_object("Queue", "two", {"slots": 2}))
    pawl.wait("queue", "two", lambda queue: queue["status"]["waiting"] == 18)
    assert holders(pawl, "two") == ["run-00", "run-19"]

    pawl.patch("workflow", "run-05", {"spec": {"cancel": True}})
    pawl.delete("workflow", "run-06")
    endings = itertools.cycle(
        [
            lambda name: pawl.patch("workflow", name, {"spec": {"cancel": True}}),
            lambda name: pawl.delete("workflow", name),
            lambda name: pawl.signal(name, "g", approved=False),
            lambda name: pawl.signal(name, "g", approved=True),
        ]
    )
    ended = {"run-05", "run-06"}

    def running(runs):
        return [
            r["metadata"]["name"]
            for r in runs
            if r["status"]["phase"] == "Running" and r["metadata"]["name"] not in ended
        ]

    while len(ended) < len(names):
        name = running(pawl.wait_list("workflows", running))[0]
        if len(ended) % 7 == 0:
            pawl.operator.kill()
            next(endings)(name)
            pawl.operator.start()
        else:
            next(endings)(name)
        ended.add(name)
    pawl.wait("queue", "two", lambda q: (q["status"]["used"], q["status"]["waiting"]) == (0, 0))

    at_work, most = set(), 0
    for run in history.versions():
        is_at_work = run.get("status", {}).get("phase") == "Running"
        (at_work.add if is_at_work else at_work.discard)(run["metadata"]["name"])
        most = max(most, len(at_work))
    assert most == 2


def test_a_queue_key_is_a_mutex_for_each_value(pawl):
    queue = {"apiVersion": "pawl.dev/v1", "kind": "Queue", "metadata": {"name": "db"}, "spec": {}}
    step = {
        "name": "s",
        "queue": "db",
        "queueKey": "item",
        "script": "trap exit TERM; sleep 600 & wait",
    }
    pawl.apply(
        queue, workflow("keyed", {"steps": [step | {"forEach": {"items": ["a", "a", "b"]}}]})
    )
    pawl.wait("queue", "db", lambda q: (q["status"]["used"], q["status"]["waiting"]) == (2, 1))
    pawl.wait_list("pods", lambda pods: [p["status"]["phase"] for p in pods] == ["Running"] * 2)
    assert pawl.starts(by="index") == {"0": 1, "2": 1}
    assert "waiting for a slot of Queue db" in json.dumps(pawl.get("workflow", "keyed")["status"])

    pawl.patch("workflow", "keyed", {"spec": {"cancel": True}})
    assert pawl.finished("keyed")["status"]["phase"] == "Aborted"
    pawl.wait("queue", "db", lambda q: (q["status"]["used"], q["status"]["waiting"]) == (0, 0))
    assert len(pawl.pods_seen()) == 2
