"""What a run does as it stops, and what it then says."""

import json

from steps import holding, phases, pod_spec, step, step_reaches, timer, verdict

from harness import condition, eventually

BUSYBOX = {"defaults": {"image": "busybox:1"}}


def test_a_service_outlives_its_dependent_and_both_logs_stay(pawl):
    ready = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    db = step("db", "echo serving; httpd -f -p 8080", service=True, readinessProbe=ready)
    last_words = 'sleep 3; nc -w 2 "$DB" 8080 </dev/null && echo db is up; exit 0'
    script = f"trap '{last_words}' TERM; echo held; sleep 999 & wait"
    client = step("client", script, inputs={"DB": "steps.db.address"})
    pawl.submit("run", BUSYBOX | {"steps": [db, client]})
    holding(pawl, step="client")
    pawl.patch("workflow", "run", {"spec": {"cancel": True}})
    assert phases(pawl.completed("run")) == {"db": "Aborted", "client": "Aborted"}
    assert "db is up" in pawl.step_logs("run", "client")
    assert "serving" in pawl.step_logs("run", "db")
    assert len(pawl.pods(phase="Aborted")) == 2


def test_a_timeout_ends_a_suspended_run_through_finally(pawl):
    spec = {"timeout": "5s", "steps": [timer("one", "1h")], "finally": [step("clean")]}
    pawl.submit("run", BUSYBOX | spec)
    step_reaches(pawl, "run", "one", phase="Running")
    pawl.patch("workflow", "run", {"spec": {"suspend": True}})
    run = pawl.finished("run")
    assert verdict(run["status"]) == ("Failed", "Timeout")
    assert phases(run) == {"one": "Aborted", "clean": "Succeeded"}


def test_a_failure_shows_the_failing_log_and_never_the_outputs(pawl):
    fetch = {
        "name": "fetch",
        "image": "busybox:1",
        "command": ["sh", "-c", "echo no bucket; exit 4"],
    }
    wrote = "echo passed=5 > $PAWL_OUTPUT; "
    steps = [
        step("init", pod=pod_spec(initContainers=[fetch | {"terminationMessagePolicy": "File"}])),
        step("quiet", wrote + "exit 1", outputs={"passed": "int"}),
        step("loud", wrote + "echo broken; exit 2", outputs={"passed": "int"}),
        {"name": "ask", "gate": {}},
    ]
    signals = {"ask": {"approved": True, "value": 12345678901234567890}}
    pawl.submit("run", BUSYBOX | {"failurePolicy": "Finish", "steps": steps, "signals": signals})
    entries = pawl.finished("run")["status"]["steps"]
    assert verdict(entries.pop("ask")) == ("Failed", "OutputInvalid")
    assert {name: entry["message"] for name, entry in entries.items()} == {
        "init": "container fetch: exit 4: no bucket",
        "quiet": "exit 1",
        "loud": "exit 2: broken",
    }


def test_a_gate_whose_state_is_from_a_newer_version_holds_its_parent(pawl):
    def set_state(name, state):
        patch = json.dumps({"status": {"steps": {"ask": {"state": state}}}})
        pawl.kubectl("patch", "workflow", name, "--subresource=status", "--type=merge", "-p", patch)

    pawl.submit(
        "run", {"steps": [{"name": "child", "workflow": {"steps": [{"name": "ask", "gate": {}}]}}]}
    )
    child = step_reaches(pawl, "run", "child", reason="AwaitingSignal")["status"]["steps"]["child"]
    name = child["workflow"]
    sound = pawl.get("workflow", name)["status"]["steps"]["ask"]["state"]
    set_state(name, "v2;")
    run = step_reaches(pawl, "run", "child", phase="Running", reason="ChildHeld")
    assert "status.steps.ask.state was stored by a newer Pawl" in run["status"]["message"]
    assert condition(run, "Finished") == "False"

    set_state(name, sound)
    eventually(
        lambda: pawl.get("workflow", name)["status"].get("reason") == "AwaitingSignal", "the gate"
    )
    pawl.signal(name, "ask")
    pawl.succeeded("run")
