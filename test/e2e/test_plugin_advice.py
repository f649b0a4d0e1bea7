"""What the plugin says of a run that went wrong, and that all it suggests can be done."""

import json
import re
import shutil
import subprocess

import yaml

from harness import eventually, pawl_object, workflow

FAILURES = """
failurePolicy: Finish
steps:
- name: init
  script: echo never
  pod:
    spec:
      initContainers:
      - {name: fine, image: "busybox:1", command: [echo, quiet]}
      - {name: fetch, image: "busybox:1", command: [sh, -c, "echo no such bucket; exit 4"]}
- name: side
  script: sleep 2; echo refused; exit 1
  pod:
    spec:
      containers: [{name: proxy, image: "busybox:1", command: [sh, -c, "echo bad port; exit 2"]}]
- {name: nowhere, command: [/no/such/program]}
- {name: skipped, when: "false", script: echo never}
- {name: late, after: [init], script: echo never}
"""


def pawl_command(namespace, *args, stdin=None):
    return namespace.kubectl("pawl", *args, stdin=stdin, check=False)


def suggestions(view):
    return re.findall(r"^Try +(kubectl (?:.*\\\n)*.*)", view, re.MULTILINE)


def follow_advice(namespace, run):
    """Runs each suggested command in a shell. Gives what each printed, by its words."""
    printed = {}
    for command in suggestions(namespace.kubectl("pawl", "get", run).stdout):
        words = command.removeprefix("kubectl ").removesuffix(f" -n {namespace.name}")
        printed[words] = subprocess.check_output(
            ["sh", "-c", command], env=namespace.cluster.env, text=True
        )
        assert printed[words], command
    return printed


def wait_for_reason(namespace, run, reason):
    namespace.wait("workflow", run, lambda item: item["status"]["reason"] == reason)


def test_the_failing_containers_log_is_shown(pawl):
    pawl.submit("broken", FAILURES)
    steps = pawl.completed("broken")["status"]["steps"]
    init = "init (fetch) | no such bucket\n"
    side = "side | refused\nside (proxy) | bad port\n"
    failed = pawl_command(pawl, "logs", "broken", "--failed")
    assert failed.stdout in (init + side, side + init)
    assert failed.stderr == "nowhere: container main has not started: StartError\n"
    assert pawl_command(pawl, "logs", "broken", "init", "-c", "fine").stdout == "init | quiet\n"

    for choice, cause in {
        ("skipped",): "skipped: it was skipped",
        ("late",): "late: the run ended before it began",
        ("init", "--attempt=2"): "init: its last attempt is 1",
        ("init", "--index=0"): "init: it has no forEach",
    }.items():
        assert cause in pawl_command(pawl, "logs", "broken", *choice).stderr

    printed = follow_advice(pawl, "broken")
    describe = f"describe pod {steps['nowhere']['pod']}"
    logs = ["pawl logs broken init", "pawl logs broken side"]
    assert list(printed) == [*logs, describe, "pawl retry broken"]
    assert [printed[command] for command in logs] == [init, side]

    pawl.delete("pod", steps["init"]["pod"])
    pawl.wait_gone("pod", steps["init"]["pod"])
    assert "not by keepPods" in pawl_command(pawl, "logs", "broken", "init").stderr
    assert "logs broken init" not in pawl_command(pawl, "get", "broken").stdout


def test_no_command_is_suggested_that_cannot_work(pawl):
    specs = {
        "unkept": "{keepPods: None, steps: [{name: a, script: exit 1}]}",
        "podless": """
            params: {nothing: {}}
            steps: [{name: a, forEach: {count: 2}, inputs: {X: params.nothing.x}, script: "true"}]
            """,
        "refused": "steps: [{name: a, script: 'true', pod: {spec: {dnsPolicy: Nonsense}}}]",
        "misspelt": "steps: [{name: a, script: 'true', pod: {spec: {dnsPolcy: Default}}}]",
        "cyclic": "steps: [{name: a, after: [a], script: 'true'}]",
        "shared": """
            keepPods: Failed
            workspace: {size: 1Mi}
            steps: [{name: a, script: echo fine}, {name: ask, after: [a], gate: {}}]
            signals: {ask: {approved: false}}
            """,
    }
    for name, spec in specs.items():
        pawl.submit(name, spec)
    for name in specs:
        pawl.completed(name)
    pawl.wait_list("pods", lambda pods: not pods)
    views = {name: pawl_command(pawl, "get", name).stdout for name in specs}
    assert list(follow_advice(pawl, "unkept")) == ["pawl retry unkept"]
    assert "set keepPods: Failed" in views["unkept"]
    assert "keepPods is None" in pawl_command(pawl, "logs", "unkept").stderr
    assert "it had no pod" in pawl_command(pawl, "logs", "podless", "--failed").stderr
    assert "keepPods is Failed" in pawl_command(pawl, "logs", "shared").stderr
    for name in ("podless", "refused", "misspelt", "cyclic"):
        assert "Try" in views[name]
        assert suggestions(views[name]) == []
    assert "InvalidSpec" in views["misspelt"]
    assert ["lint" in views[name] for name in ("misspelt", "cyclic")] == [False, True]

    taker = follow_advice(pawl, "shared")["pawl retry shared"].split()[0].split("/")[1]
    wait_for_reason(pawl, taker, "AwaitingSignal")
    assert "reused from shared" in pawl_command(pawl, "logs", taker).stderr
    assert follow_advice(pawl, "shared") == {}
    assert f"has passed to {taker}" in pawl_command(pawl, "retry", "shared").stderr


def test_waits_are_met_with_commands_that_end_them(pawl, tmp_path):
    ask = {"steps": [{"name": "ask", "gate": {}}]}
    pawl.apply(
        pawl_object("Queue", "shut", {"suspend": True}),
        pawl_object("Pipeline", "single", {"template": ask}),
        pawl_object("Workflow", "first", {"pipeline": "single"}),
        pawl_object(
            "Workflow", "queued", {"steps": [{"name": "a", "workflow": ask | {"queue": "shut"}}]}
        ),
        pawl_object("Workflow", "outer", {"steps": [{"name": "a", "workflow": ask}]}),
    )
    wait_for_reason(pawl, "queued", "Queued")
    assert list(follow_advice(pawl, "queued")) == ["pawl get queue/shut"]
    wait_for_reason(pawl, "first", "AwaitingSignal")
    pawl.apply(pawl_object("Workflow", "early", {"pipeline": "single"}))
    wait_for_reason(pawl, "early", "WaitingForPipeline")
    assert list(follow_advice(pawl, "early")) == ["pawl get pipeline/single"]
    pawl_command(pawl, "cancel", "early")
    pawl.finished("early")
    assert follow_advice(pawl, "early") == {}
    assert "before it had a definition" in pawl_command(pawl, "retry", "early").stderr

    wait_for_reason(pawl, "outer", "AwaitingSignal")
    child = pawl.get("workflow", "outer")["status"]["steps"]["a"]["workflow"]
    pawl_command(pawl, "suspend", "outer")
    wait_for_reason(pawl, child, "Suspended")
    assert list(follow_advice(pawl, child)) == ["pawl resume outer"]
    wait_for_reason(pawl, child, "AwaitingSignal")

    # A path that needs quoting, in a terminal so narrow that its words must be broken.
    config = tmp_path / "it's a $HOME; & a (long) path"
    shutil.copy(pawl.cluster.env["KUBECONFIG"], config)
    env = pawl.cluster.env | {"COLUMNS": "40", "KUBECONFIG": str(tmp_path / "none")}
    get = ["kubectl", "pawl", "get", "outer", "-n", pawl.name, "--kubeconfig", config]
    (command,) = suggestions(subprocess.check_output(get, env=env, text=True))
    subprocess.run(["sh", "-c", command], env=env, check=True)
    pawl.succeeded("outer")


def test_a_saved_copy_starts_afresh(pawl):
    def gated(name, **commands):
        run = workflow(
            name,
            "steps: [{name: ok, gate: {}}, {name: sub, after: [ok], workflow: {steps: "
            "[{name: nap, sleep: 1ms}]}}]",
        )
        run["metadata"]["labels"] = {"team": "a"}
        run["spec"] |= commands
        return run

    def run(*args, stdin):
        result = pawl.kubectl("pawl", *args, "-f", "-", "-o", "name", stdin=stdin)
        return [line.split("/")[1] for line in result.stdout.splitlines()], result.stderr

    # What a user wrote is meant.
    written = [
        gated("ship", signals={"ok": {"approved": True}}),
        gated("stop", cancel=True, suspend=True),
    ]
    assert run("run", stdin=yaml.safe_dump_all(written)) == (["ship", "stop"], "")
    assert pawl.completed("ship")["status"]["phase"] == "Succeeded"
    assert pawl.completed("stop")["status"]["phase"] == "Aborted"
    eventually(lambda: len(pawl.list("workflows", completed="true")) == 3)

    names, warnings = run("run", stdin=pawl.kubectl("get", "workflows", "-o", "yaml").stdout)
    assert [name[:5] for name in names] == ["ship-", "stop-"]
    assert "ship is a saved copy of a run, so it starts afresh, without: spec.signals," in warnings
    assert "without: spec.cancel, spec.suspend, Pawl's labels" in warnings
    assert "is passed over, as it is a child run of ship" in warnings
    names += run("retry", "ship", stdin=json.dumps(pawl.get("workflow", "ship")))[0]
    for name in names:
        wait_for_reason(pawl, name, "AwaitingSignal")
        assert pawl.get("workflow", name)["metadata"]["labels"] == {"team": "a"}


def test_the_logs_of_stopped_pods_are_kept_and_are_no_failures(pawl):
    spec = """
    keepPods: All
    steps:
    - {name: db, service: true, script: "trap exit TERM; echo too many; sleep 99 & wait"}
    - {name: sibling, script: "echo progress; exec sleep 99"}
    - {name: ask, gate: {}}
    - {name: test, after: [db, ask], script: "echo wrong; exit 1"}
    """
    pawl.submit("stopped", spec)
    for step in ("db", "sibling"):
        eventually(lambda step=step: pawl_command(pawl, "logs", "stopped", step).stdout)
    follow_advice(pawl, "stopped")
    pawl.completed("stopped")
    everything = pawl_command(pawl, "logs", "stopped").stdout.splitlines()
    assert sorted(everything) == ["db | too many", "sibling | progress", "test | wrong"]
    assert pawl_command(pawl, "logs", "stopped", "--failed").stdout == "test | wrong\n"


def test_a_runaway_recursion_gets_one_short_message(pawl):
    template = {"steps": [{"name": "again", "when": "1 < 2", "workflow": {"pipeline": "loop"}}]}
    pawl.apply(pawl_object("Pipeline", "loop", {"template": template}))
    pawl.kubectl("pawl", "run", "loop", "--name=deep")
    pawl.finished("deep")
    view = pawl_command(pawl, "get", "deep").stdout
    assert re.search(r"^Why .*child runs nest at most 16 deep", view, re.MULTILINE)
    assert len(view.splitlines()) < 10
    assert "lint" not in view
    assert suggestions(view) == []
