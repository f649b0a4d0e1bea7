"""Runs within runs."""

from steps import IDLE, step_of


def nested(depth, steps):
    return (
        steps if depth == 0 else [{"name": "in", "workflow": {"steps": nested(depth - 1, steps)}}]
    )


def test_commands_pass_down_to_children_and_causes_pass_up(pawl):
    gate = [{"name": "ask", "gate": {"message": "Sure?"}}]
    pawl.submit("top", {"steps": nested(2, gate)})
    top = pawl.wait("workflow", "top", lambda run: run["status"]["reason"] == "AwaitingSignal")
    child = step_of(top, "in")["workflow"]
    grandchild = step_of(pawl.get("workflow", child), "in")["workflow"]
    assert top["status"]["message"] == f"in: in: ask: Sure? (in {grandchild})"

    for suspend in (True, False):
        pawl.patch("workflow", "top", {"spec": {"suspend": suspend}})
        pawl.wait(
            "workflow", grandchild, lambda run, wanted=suspend: run["spec"]["suspend"] == wanted
        )
    pawl.signal(grandchild, "ask", approved=False)
    status = pawl.finished("top")["status"]
    assert (status["phase"], status["reason"]) == ("Failed", "Rejected")
    assert status["message"] == f"in: in: ask: not approved (in {grandchild})"

    inner = {
        "steps": [{"name": "work", "script": IDLE}],
        "finally": [{"name": "tidy", "script": "true"}],
    }
    for name in ("cancelled", "deleted"):
        pawl.submit(name, {"steps": [{"name": "in", "workflow": inner}]})
    pawl.wait_list("pods", lambda pods: [p["status"]["phase"] for p in pods] == ["Running"] * 2)
    pawl.patch("workflow", "cancelled", {"spec": {"cancel": True}})
    pawl.kubectl("delete", "workflow", "deleted")
    pawl.wait_list("workflows", lambda runs: not runs, workflow="deleted")
    child = step_of(pawl.finished("cancelled"), "in")["workflow"]
    assert pawl.get("workflow", child)["status"]["phase"] == "Aborted"
    assert pawl.starts() == {"work": 2, "tidy": 1}


def test_nesting_has_a_limit_and_a_child_has_a_timeout(pawl):
    nap = [{"name": "nap", "sleep": "1ms"}]
    pawl.submit("deep", {"steps": nested(16, nap)})
    pawl.submit("deeper", {"steps": nested(17, nap)})
    slow = {"name": "in", "timeout": "500ms", "workflow": {"steps": [{"name": "g", "gate": {}}]}}
    pawl.submit("slow", {"steps": [slow]})
    pawl.succeeded("deep")
    status = pawl.finished("deeper")["status"]
    assert status["reason"] == "InvalidSpec" and "16" in status["message"]
    assert pawl.finished("slow")["status"]["reason"] == "Timeout"
    (child,) = pawl.list("workflows", workflow="slow")
    assert child["status"]["phase"] == "Aborted"
