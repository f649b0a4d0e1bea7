"""The health check for Argo CD, run by Lua 5.1 on objects that a real operator has written."""

import pytest
import yaml
from environments import create, plain
from pipelines import NAP, pipeline
from queues import queue
from steps import step, step_reaches, timer

from harness import REPO, condition
from harness.cluster import run

PATCH = REPO / "manifests" / "argocd" / "argocd-cm.yaml"
SCRIPTS = yaml.safe_load(PATCH.read_text())["data"]
# By default Argo CD gives a script no `string`, `math` or `io`.
SANDBOX = """
local script = assert(loadstring({script}))
getmetatable("").__index = nil
local health = setfenv(script, {{obj = {item}, ipairs = ipairs, pairs = pairs}})()
io.write(health.status, "\\n", health.message)
"""


def lua(value):
    if isinstance(value, list):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        return "{" + ",".join(f"[{lua(key)}]={lua(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:03}" for byte in value.encode()) + '"'
    return "nil" if value is None else str(value).lower()


def check(item):
    """(health, message)"""
    script = SCRIPTS[f"resource.customizations.health.pawl.dev_{item['kind']}"]
    program = SANDBOX.format(script=lua(script), item=lua(item))
    return tuple(run("lua5.1", "-", stdin=program).stdout.split("\n", 1))


def health(item):
    return check(item)[0]


def in_phase(pawl, kind, name, phase):
    return pawl.wait(kind, name, lambda item: item["status"]["phase"] == phase)


def test_the_health_of_runs(pawl):
    assert health(pawl.submit("good", {"steps": [timer("a")]})) == "Progressing"
    pawl.submit("bad", {"steps": [step("a", "echo no luck; exit 3")]})
    pawl.submit("long", {"steps": [timer("a", "1h")]})
    pawl.submit("gated", {"steps": [{"name": "a", "gate": {"message": "Go?"}}]})

    assert health(pawl.succeeded("good")) == "Healthy"
    assert health(pawl.patch("workflow", "good", {"spec": {"suspend": True}})) == "Healthy"
    failed = pawl.finished("bad")
    assert check(failed) == ("Degraded", failed["status"]["message"])
    assert health(step_reaches(pawl, "gated", "a", reason="AwaitingSignal")) == "Suspended"
    assert health(in_phase(pawl, "workflow", "long", "Running")) == "Progressing"
    pawl.patch("workflow", "long", {"spec": {"suspend": True}})
    seen = pawl.wait("workflow", "long", lambda item: item["status"]["observedGeneration"] == 2)
    assert health(seen) == "Suspended"
    pawl.patch("workflow", "long", {"spec": {"cancel": True}})
    assert health(pawl.finished("long")) == "Degraded"


def test_the_health_of_what_lasts(pawl):
    pawl.create(pipeline("idle", template=NAP))
    pawl.create(pipeline("broken", template=NAP, triggers=[{"cron": {"schedule": "never"}}]))
    pawl.create(queue(slots=1))
    create(pawl, "rig", [plain("a")], state="Running")

    assert health(in_phase(pawl, "pipeline", "idle", "Standby")) == "Healthy"
    assert health(pawl.patch("pipeline", "idle", {"spec": {"suspend": True}})) == "Progressing"
    assert health(in_phase(pawl, "pipeline", "idle", "Paused")) == "Suspended"
    assert health(in_phase(pawl, "pipeline", "broken", "Failed")) == "Degraded"
    ready = pawl.wait("queue", "q", lambda item: condition(item, "Ready") == "True")
    assert health(ready) == "Healthy"
    rig = pawl.wait("environment", "rig", lambda item: condition(item, "Ready") == "True")
    assert health(rig) == "Healthy"


@pytest.mark.parametrize(
    ("kind", "status", "expected"),
    [
        ("Pipeline", {"phase": "Starting"}, "Progressing"),
        ("Pipeline", {"phase": "Restarting"}, "Progressing"),
        ("Pipeline", {"phase": "Crashing"}, "Degraded"),
        ("Environment", {"phase": "Deployed"}, "Progressing"),
        ("Environment", {"phase": "Error"}, "Degraded"),
        ("Workflow", {"phase": "Running", "reason": "StateUnreadable"}, "Degraded"),
        ("Queue", {}, "Degraded"),
    ],
)
def test_the_health_of_what_is_not_ready(kind, status, expected):
    status = status | {
        "observedGeneration": 1,
        "conditions": [{"type": "Ready", "status": "False"}],
    }
    assert health({"kind": kind, "metadata": {"generation": 1}, "status": status}) == expected


def test_the_patch_leaves_other_settings_alone(namespace):
    namespace.create({"kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": {"a": "b"}})
    namespace.kubectl("patch", "configmap", "argocd-cm", "--patch-file", PATCH)
    assert namespace.get("configmap", "argocd-cm")["data"] == SCRIPTS | {"a": "b"}
