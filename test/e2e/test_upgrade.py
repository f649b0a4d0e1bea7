"""Work that one build has begun is finished by the next. See docs/development.md."""

import datetime
import json
import os

import pytest
import yaml
from environments import clear, create, edit, plain, role, settled, transitions
from pipelines import GATE, NAP, approve, pipeline, reaches
from queues import held_by, queue
from steps import (
    HOLD,
    HUNGRY,
    IDLE,
    POLITE,
    held,
    holding,
    release,
    step,
    step_reaches,
    timer,
    verdict,
)

from harness import REPO, condition, eventually
from harness.checkout import RELEASED, build, clone
from harness.namespace import PAWL_KINDS
from harness.servers import Sink

STORED = REPO / "test" / "unit" / "controllers" / "stored"
VALUE = {"outputs": {"v": "int"}}
ADD_ONE = 'echo "v=$((V + 1))" > "$PAWL_OUTPUT"'
CACHED = {
    "steps": [step("a", ADD_ONE, inputs={"V": 6}, cache={"version": "1"}, **VALUE)],
    "outputs": {"v": "steps.a.outputs.v"},
}

# Between them, these steps have every field that goes into a CachedResult's name.
CACHED_WIDELY = r"""
params: {image: "busybox:1", memory: 48Mi, os: linux, rate: 0.1, words: [a, "é \"b\""]}
workspace: {claimName: data}
defaults:
  env: [{name: ZONE, value: eu}, {name: LEVEL, value: "1"}]
  resources: {requests: {cpu: 10m}}
  pod:
    metadata: {labels: {team: data}}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers: [{name: main, volumeMounts: [{name: scratch, mountPath: /scratch}]}]
steps:
- {name: defaults, script: "true", workspace: false, cache: {}}
- {name: claim, script: "true", cache: {version: 2, ttl: 7d}}
- {name: shebang, script: "#!/bin/sh\ntrue\n", cache: {version: two}}
- name: container
  interpreter: [sh, -euc]
  script: "true"
  workingDir: /tmp
  env: [{name: LEVEL, value: "2"}, {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
  envFrom: [{configMapRef: {name: absent, optional: true}}]
  resources: {limits: {memory: 64Mi}}
  retry: {limit: 1}
  timeout: 1h
  cache: {}
- name: pod
  command: [echo]
  args: ["$(ZONE)"]
  pod:
    metadata: {annotations: {note: kept}}
    spec:
      volumes: [{name: more, emptyDir: {}}]
      containers: [{name: main, volumeMounts: [{name: more, mountPath: /more}]}]
  cache: {}
- name: computed
  script: "true"
  computed:
    image: params.image
    resources: {limits: {memory: params.memory}}
    nodeSelector: {kubernetes.io/os: params.os}
  cache: {}
- name: outputs
  script: printf '%s\n' 'f=2.50' 'o={"b":1e3,"a":[0.5,null]}' 'l[]=x' 'yes=true' > "$PAWL_OUTPUT"
  outputs: {f: number, o: object, l: list, "yes": bool}
  cache: {}
- name: inputs
  script: "true"
  inputs:
    RATE: params.rate
    THIRD: 1.0 / 3.0
    WHOLE: 1.5 * 2.0
    TINY: 1.0e-7
    LARGE: 9007199254740993
    WORDS: params.words
    FLOAT: steps.outputs.outputs.f
    OBJECT: steps.outputs.outputs.o
  cache: {}
- name: files
  script: printf 'n=%s' "$(wc -c < /pawl/inputs/words)" > "$PAWL_OUTPUT"
  inputFiles: {words: params.words, object: steps.outputs.outputs.o}
  outputs: {"n": int}
  largeOutputs: true
  cache: {}
- name: items
  forEach: {items: [x, 1.5, {b: 2, a: [true]}]}
  script: echo "v=$PAWL_INDEX" > "$PAWL_OUTPUT"
  inputs: {ITEM: item}
  outputs: {v: int}
  cache: {}
outputs: {o: steps.outputs.outputs.o, "n": steps.files.outputs.n, v: steps.items.outputs.v}
"""
SIFTED = [None, 2, None, 4, None, 6]


@pytest.fixture
def sink():
    """Only an operator that has one stores `status.reported`."""
    with Sink() as server:
        yield server


def is_reported(item):
    _, changed, accepted, *_ = item["status"]["reported"].split(":")
    return changed == accepted


def sieve(last="", **fields):
    """Every other item fails, so the failures are stored as a bitmap. Item 5 runs `last` too."""
    script = f'[ $((V % 2)) = 1 ]; if [ "$V" = 5 ]; then {last} :; fi; {ADD_ONE}'
    items = {"count": 6, "minSuccesses": 3}
    sift = step("a", script, inputs={"V": "index"}, forEach=items, **VALUE, **fields)
    return {"steps": [sift], "outputs": {"v": "steps.a.outputs.v"}}


def finish_some(pawl):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    pawl.create({"kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim})
    pawl.submit("cached-widely", yaml.safe_load(CACHED_WIDELY))
    pawl.submit("sifted", sieve())
    pawl.submit("refused", GATE | {"signals": {"hold": {"approved": False}}})
    pawl.submit("cached", CACHED)
    pawl.submit("failed", {"steps": [step("a", "echo oops; exit 3")]})
    for name in ("cached", "cached-widely", "sifted"):
        pawl.succeeded(name)
    for name in ("cached", "cached-widely", "sifted", "failed", "refused"):
        pawl.completed(name)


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
    pawl.submit("sieve", sieve(POLITE + HOLD))
    client = held("client", inputs={"HOST": "steps.server.address"})
    pawl.submit("served", {"steps": [step("server", IDLE, service=True), client]})

    pawl.create(queue(slots=1))
    pawl.submit("holder", {"queue": "q"} | GATE)
    held_by(pawl, ["holder"], 0)
    pawl.submit("waiter", {"queue": "q"} | NAP)
    held_by(pawl, ["holder"], 1)

    labels = [{"step": name} for name in ("b", "inner", "large", "client")]
    labels += [{"workflow": "sieve", "index": 5}]
    labels += [{"workflow": "fan", "index": n} for n in (2, 3)]
    pods = [holding(pawl, **each) for each in labels]
    step_reaches(pawl, "patient", "again", phase="Waiting", attempts=1)
    step_reaches(pawl, "chain", "b", phase="Running")
    step_reaches(pawl, "sieve", "a", items={"total": 6, "succeeded": 2, "failed": 3, "running": 1})
    return pods


def begin_waiting_runs(pawl):
    """None of these has a pod that runs."""
    hourly = {"limit": 1, "delay": "1h", "maxDelay": "1h"}
    spot = step(
        "spot", "exit 1", retry=hourly | {"rules": [{"exitCodes": [1], "action": "Disruption"}]}
    )
    grows = step("grows", HUNGRY, resources={"limits": {"memory": "24Mi"}})
    grows["retry"] = hourly | {"growMemory": {"factor": 8, "max": "128Mi"}}
    pawl.submit("owed", {"steps": [spot, grows]})
    pawl.submit("unwinding", {"steps": [step("a", "exit 3")], "finally": GATE["steps"]})
    pawl.submit("suspended", NAP | {"suspend": True})
    pawl.submit("resuming", GATE | {"resumeFrom": "refused"})

    pawl.create(queue(slots=1) | {"metadata": {"name": "keyed"}})
    children = {"name": "a", "forEach": {"count": 3}, "workflow": GATE}
    pawl.submit("queued", {"steps": [children | {"queue": "keyed", "queueKey": "index % 2"}]})

    step_reaches(pawl, "owed", "spot", phase="Waiting", attempts=2)
    step_reaches(pawl, "owed", "grows", phase="Waiting", attempts=1)
    for name in ("unwinding", "resuming"):
        step_reaches(pawl, name, "hold")
    for child in pawl.wait_list("workflows", lambda runs: len(runs) == 2, workflow="queued"):
        step_reaches(pawl, child["metadata"]["name"], "hold")


def begin_standing_objects(pawl):
    workers = {"image": "busybox:1", "script": IDLE, "standbyAfter": "1h"}
    triggers = [{"upstream": {"pipeline": "pool"}}, {"cron": {"schedule": "30 2 29 2 *"}}]
    pawl.create(pipeline("pool", template=GATE, workers=workers))
    pawl.create(pipeline("downstream", template=NAP, triggers=triggers))
    hook = {"name": "note", "at": "AfterStart", "workflow": NAP}
    create(pawl, "rig", [role("server"), plain("watcher")], state="Running", hooks=[hook])
    create(pawl, "ended", [plain("once", "sleep 5")], state="Running")
    starting = [role("server", "hold-start")]
    create(pawl, "starting", starting, state="Running", transitionTimeout="1h", params={"rate": 2})
    ticks = [{"cron": {"schedule": "@every 1s"}}]
    pawl.create(pipeline("behind", template=GATE, triggers=ticks))
    pawl.wait("pipeline", "behind", lambda behind: len(behind["status"]["firings"]) > 1)
    pawl.patch("pipeline", "behind", {"spec": {"suspend": True}})
    reaches(pawl, "behind", "Paused")
    reaches(pawl, "downstream", "Standby")
    pawl.submit("first", {"pipeline": "pool", "signals": {"hold": {"approved": True}}})
    pawl.completed("first")
    downstream_ran(pawl, 1)
    pawl.submit("second", {"pipeline": "pool"})
    step_reaches(pawl, "second", "hold")
    settled(pawl, "rig", "Running")
    pawl.wait("environment", "ended", lambda ended: condition(ended, "Finished") == "True")
    pawl.wait("environment", "rig", is_reported)
    eventually(lambda: "start" in transitions(pawl, "starting-server-0"))


def downstream_ran(pawl, count):
    def have_succeeded(runs):
        return [run["metadata"]["labels"]["pawl.dev/phase"] for run in runs] == [
            "Succeeded"
        ] * count

    pawl.wait_list("workflows", have_succeeded, pipeline="downstream")


def record(pawl, name):
    lines = [{"now": f"{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H:%M:%SZ}"}]
    for kind in (*PAWL_KINDS, "cachedresults", "pods", "services", "deployments", "pvc"):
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
    pawl.submit("cached-widely-again", yaml.safe_load(CACHED_WIDELY))
    pawl.submit("sifted-again", {"resumeFrom": "sifted"})
    pawl.submit("cached-again", CACHED)
    pawl.submit("resumed", {"resumeFrom": "cached"})

    assert pawl.succeeded("chain")["status"]["outputs"] == {"v": 3}
    assert pawl.succeeded("fan")["status"]["outputs"] == {"v": [1, None, 3, 4]}
    assert pawl.succeeded("large")["status"]["outputs"] == {"v": "7".zfill(5000)}
    for name in ("parent", "holder", "waiter", "served", "cached-widely-again"):
        pawl.succeeded(name)
    for name in ("sieve", "sifted-again"):
        assert pawl.succeeded(name)["status"]["outputs"] == {"v": SIFTED}
    assert pawl.finished("patient")["status"]["phase"] == "Aborted"
    for name, reason in (("cached-again", "Cached"), ("resumed", "Resumed")):
        status = pawl.succeeded(name)["status"]
        assert (status["steps"]["a"]["reason"], status["outputs"]) == (reason, {"v": 7})


def finish_waiting_runs(pawl):
    pawl.patch("workflow", "owed", {"spec": {"cancel": True}})
    pawl.patch("workflow", "suspended", {"spec": {"suspend": False}})
    for name in ("unwinding", "resuming"):
        approve(pawl, name)
    for index in range(3):
        child = pawl.wait_list("workflows", workflow="queued", index=index)[0]
        approve(pawl, child["metadata"]["name"])

    for name in ("suspended", "resuming", "queued"):
        pawl.succeeded(name)
    assert verdict(pawl.finished("unwinding")["status"]) == ("Failed", "Error")
    assert pawl.finished("owed")["status"]["phase"] == "Aborted"


def finish_standing_objects(pawl):
    clear(pawl, "starting-server-0", "hold-start")
    settled(pawl, "starting", "Running")
    assert transitions(pawl, "starting-server-0") == ["configure", "start"]
    approve(pawl, pawl.list("workflows", pipeline="behind")[0]["metadata"]["name"])
    behind = pawl.patch("pipeline", "behind", {"spec": {"suspend": False}})
    pawl.wait("workflow", behind["status"]["firings"][0]["run"])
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
        begin_waiting_runs(pawl)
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
    finish_waiting_runs(pawl)
    finish_standing_objects(pawl)

    made = [pod["metadata"] for pod in pawl.pods_seen() if pod["metadata"]["uid"] not in before]
    assert [pod["labels"].get("pawl.dev/step") for pod in made] == ["c"]
    assert set(pawl.starts(by="pod").values()) == {1}
    assert pawl.get("deployment", "pool-workers")["status"]["readyReplicas"] == 1
    eventually(lambda: "Configured" in sink.phases("rig"))
    assert "Running" not in sink.phases("rig"), "the sink had that already"
    assert "changed the status that it was sent" not in operator.log()
