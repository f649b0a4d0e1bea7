"""An Environment, a Pipeline and a Queue whose status is not one that this version can read."""

from environments import create, edit, plain, settled

from harness import condition, pawl_object


def set_status(pawl, kind, name, **members):
    path = f"{pawl.path(kind, name)}/status"
    pawl.api.request("PATCH", path, {"status": members}, "application/merge-patch+json")


def held(pawl, kind, name, words):
    item = pawl.wait(kind, name, lambda item: words in item["status"].get("message", ""))
    assert (condition(item, "Ready"), condition(item, "Stalled")) == ("False", "True")
    return item["status"]


def test_nothing_moves_until_the_status_can_be_read_again(pawl):
    gate = {"queue": "q", "steps": [{"name": "g", "gate": {}}]}
    create(pawl, "rig", [plain("idle")])
    pawl.create(pawl_object("Queue", "q", {"slots": 1}))
    pawl.create(
        pawl_object("Pipeline", "p", {"template": {"steps": [{"name": "a", "sleep": "1ms"}]}})
    )
    pawl.submit("holder", gate)
    holders = pawl.wait("queue", "q", lambda queue: queue["status"]["holders"])["status"]["holders"]
    pawl.wait("pipeline", "p", lambda pipeline: pipeline["status"]["phase"] == "Standby")
    settled(pawl, "rig", "Running")
    state = pawl.get("environment", "rig")["status"]["state"]
    [pod] = pawl.pods()

    pawl.operator.stop()
    set_status(pawl, "environment", "rig", state="v2;3")
    set_status(pawl, "pipeline", "p", phase="Draining")
    set_status(pawl, "queue", "q", holders=None)
    generation = edit(pawl, "rig", restart="again")
    pawl.submit("of-pipeline", {"pipeline": "p"})
    pawl.submit("waiter", gate)
    pawl.operator.start()

    status = held(pawl, "environment", "rig", "status.state was stored by a newer Pawl")
    assert (status["state"], status["runNumber"]) == ("v2;3", 1)
    assert "admitted" not in held(pawl, "pipeline", "p", "status.phase was stored by a newer Pawl")
    assert "holders" not in held(pawl, "queue", "q", "status.holders is missing")

    set_status(pawl, "environment", "rig", state=state)
    set_status(pawl, "pipeline", "p", phase="Standby")
    set_status(pawl, "queue", "q", holders=holders)
    pawl.succeeded("of-pipeline")
    pawl.wait("queue", "q", lambda queue: queue["status"]["waiting"] == 1)
    pawl.wait("environment", "rig", lambda rig: rig["status"]["runNumber"] == 2)
    settled(pawl, "rig", "Running", generation)
    assert [each["metadata"]["uid"] for each in pawl.pods()] == [pod["metadata"]["uid"]]

    set_status(pawl, "environment", "rig", state=None)
    held(pawl, "environment", "rig", "status.state is missing")
    pawl.delete("environment", "rig")
    pawl.wait_gone("environment", "rig")
    pawl.wait_gone("pod", pod["metadata"]["name"])
