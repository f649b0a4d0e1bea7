"""Work that one build has begun is finished by the next. See docs/development.md."""

import datetime
import json
import os

import pytest
from steps import HOLD, POLITE, held, holding, release, step, step_reaches, timer
from test_environments import IDLE, create, edit, plain, role, settled, transitions
from test_pipelines import GATE, NAP, approve, pipeline, reaches
from test_queues import held_by, queue

from harness import REPO, condition, eventually
from harness.checkout import build, clone
from harness.namespace import PAWL_KINDS
from harness.servers import Sink

RELEASED = "996f1bb"
STORED = REPO / "test" / "unit" / "controllers" / "stored"
VALUE = {"outputs": {"v": "int"}}
ADD_ONE = 'echo "v=$((V + 1))" > "$PAWL_OUTPUT"'
CACHED = {
    "steps": [step("a", ADD_ONE, inputs={"V": 6}, cache={"version": "1"}, **VALUE)],
    "outputs": {"v": "steps.a.outputs.v"},
}


@pytest.fixture
def sink():
    """Only an operator that has one stores `status.reported`."""
    with Sink() as server:
        yield server


def is_reported(item):
    _, changed, accepted, *_ = item["status"]["reported"].split(":")
    return changed == accepted


def finish_some(pawl):
    pawl.submit("cached", CACHED)
    pawl.submit("failed", {"steps": [step("a", "echo oops; exit 3")]})
    pawl.completed("cached")
    pawl.completed("failed")


def begin_runs(pawl):
    """Returns the pods that are held."""
    chain = [
        step("a", ADD_ONE, inputs={"V": 0}, **VALUE),
        held("b", ADD_ONE, inputs={"V": "steps.a.outputs.v"}, **VALUE),
        step("c", ADD_ONE, inputs={"V": "steps.b.outputs.v"}, **VALUE),
    ]
    chain[1]["expose"] = [{"name": "web", "port": 80}]
    pawl.submit(
        "chain",
        {"steps": chain, "workspace": {"size": "1Mi"}, "outputs": {"v": "steps.c.outputs.v"}},
    )
    script = f'[ "$V" != 1 ] || exit 3; if [ "$V" -gt 1 ]; then {POLITE}{HOLD} fi; {ADD_ONE}'
    items = {"count": 4, "parallelism": 2, "minSuccesses": 3}
    fan = step("a", script, inputs={"V": "index"}, forEach=items, **VALUE)
    pawl.submit("fan", {"steps": [fan], "outputs": {"v": "steps.a.outputs.v"}})
    write = 'printf "v=%05000d" 7 > "$PAWL_OUTPUT"'  # more than a termination message holds
    large = held("large", write, largeOutputs=True, outputs={"v": "string"})
    pawl.submit("large", {"steps": [large], "outputs": {"v": "steps.large.outputs.v"}})
    pawl.submit("parent", {"steps": [{"name": "child", "workflow": {"steps": [held("inner")]}}]})
    again = step("again", "exit 1", retry={"limit": 1, "delay": "1h", "maxDelay": "1h"})
    pawl.submit("patient", {"steps": [timer("nap", "1h"), again]})

    pawl.create(queue(slots=1))
    pawl.submit("holder", {"queue": "q"} | GATE)
    held_by(pawl, ["holder"], 0)
    pawl.submit("waiter", {"queue": "q"} | NAP)
    held_by(pawl, ["holder"], 1)

    labels = [{"step": name} for name in ("b", "inner", "large")]
    labels += [{"workflow": "fan", "index": n} for n in (2, 3)]
    pods = [holding(pawl, **each) for each in labels]
    step_reaches(pawl, "patient", "again", phase="Waiting", attempts=1)
    step_reaches(pawl, "chain", "b", phase="Running")
    return pods


def begin_standing_objects(pawl):
    workers = {"image": "busybox:1", "script": IDLE, "standbyAfter": "1h"}
    triggers = [{"upstream": {"pipeline": "pool"}}, {"cron": {"schedule": "30 2 29 2 *"}}]
    pawl.create(pipeline("pool", template=GATE, workers=workers))
    pawl.create(pipeline("downstream", template=NAP, triggers=triggers))
    hook = {"name": "note", "at": "AfterStart", "workflow": NAP}
    create(pawl, "rig", [role("server"), plain("watcher")], state="Running", hooks=[hook])
    create(pawl, "ended", [plain("once", "sleep 5")], state="Running")
    reaches(pawl, "downstream", "Standby")
    pawl.submit("first", {"pipeline": "pool", "signals": {"hold": {"approved": True}}})
    pawl.completed("first")
    downstream_ran(pawl, 1)
    pawl.submit("second", {"pipeline": "pool"})
    step_reaches(pawl, "second", "hold")
    settled(pawl, "rig", "Running")
    pawl.wait("environment", "ended", lambda ended: condition(ended, "Finished") == "True")
    pawl.wait("environment", "rig", is_reported)


def downstream_ran(pawl, count):
    def have_succeeded(runs):
        return [run["metadata"]["labels"]["pawl.dev/phase"] for run in runs] == [
            "Succeeded"
        ] * count

    pawl.wait_list("workflows", have_succeeded, pipeline="downstream")


def record(pawl, name):
    lines = [{"now": f"{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H:%M:%SZ}"}]
    for kind in (*PAWL_KINDS, "cachedresults", "pods", "services", "deployments"):
        listing = pawl.api.get(pawl.path(kind))
        for item in listing["items"]:
            item["metadata"].pop("managedFields", None)
            header = {"apiVersion": listing["apiVersion"], "kind": listing["kind"][: -len("List")]}
            lines.append(header | item)
    with (STORED / f"{name}.jsonl").open("x") as file:
        file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def finish_runs(pawl, pods):
    for pod in pods:
        release(pawl, pod)
    approve(pawl, "holder")
    pawl.patch("workflow", "patient", {"spec": {"cancel": True}})
    pawl.submit("cached-again", CACHED)
    pawl.submit("resumed", {"resumeFrom": "cached"})

    assert pawl.succeeded("chain")["status"]["outputs"] == {"v": 3}
    assert pawl.succeeded("fan")["status"]["outputs"] == {"v": [1, None, 3, 4]}
    assert pawl.succeeded("large")["status"]["outputs"] == {"v": "7".zfill(5000)}
    for name in ("parent", "holder", "waiter"):
        pawl.succeeded(name)
    assert pawl.finished("patient")["status"]["phase"] == "Aborted"
    for name, reason in (("cached-again", "Cached"), ("resumed", "Resumed")):
        status = pawl.succeeded(name)["status"]
        assert (status["steps"]["a"]["reason"], status["outputs"]) == (reason, {"v": 7})


def finish_standing_objects(pawl):
    approve(pawl, "second")
    pawl.succeeded("second")
    downstream_ran(pawl, 2)
    status = settled(pawl, "rig", "Configured", edit(pawl, "rig", state="Configured"))
    assert status["runNumber"] == 1
    assert transitions(pawl, "rig-server-0") == ["configure", "start", "stop"]
    assert len(pawl.list("workflows", hook="note")) == 1


@pytest.mark.slow
@pytest.mark.exclusive
def test_work_in_flight_survives_an_upgrade(cluster, namespace, sink, tmp_path):
    pawl = namespace
    old = clone(tmp_path / "old", os.environ.get("PAWL_TEST_UPGRADE_FROM", RELEASED))
    operator = pawl.add_operator(f"--event-sink={sink.url}")
    new_program, operator.program = operator.program, build(old, "pawl-operator") / "pawl-operator"
    try:
        cluster.kubectl("apply", "--filename", old / "crds")
        operator.start()
        finish_some(pawl)
        pods = begin_runs(pawl)
        begin_standing_objects(pawl)
    finally:
        cluster.kubectl("apply", "--filename", REPO / "crds")
    operator.stop()
    if name := os.environ.get("PAWL_TEST_RECORD"):
        record(pawl, name)
    before = {pod["metadata"]["uid"] for pod in pawl.pods_seen()}
    sink.events.clear()

    operator.program = new_program
    operator.start()
    finish_runs(pawl, pods)
    finish_standing_objects(pawl)

    made = [pod["metadata"] for pod in pawl.pods_seen() if pod["metadata"]["uid"] not in before]
    assert [pod["labels"].get("pawl.dev/step") for pod in made] == ["c"]
    assert set(pawl.starts(by="pod").values()) == {1}
    assert pawl.get("deployment", "pool-workers")["status"]["readyReplicas"] == 1
    eventually(lambda: "Configured" in sink.phases("rig"))
    assert "Running" not in sink.phases("rig"), "the sink had that already"
    assert "changed the status that it was sent" not in operator.log()
