"""Restores as Velero does them: new UIDs, no owners, and a status only if it is asked for."""

import contextlib

import pytest
from steps import POLITE, held, holding, release, step, step_reaches, verdict

from harness import Namespace, condition, pawl_object, uid

MARK = "velero.io/restore-name"
# In Velero's order.
KINDS = {
    "persistentvolumeclaims": ("v1", "PersistentVolumeClaim"),
    "pods": ("v1", "Pod"),
    "replicasets": ("apps/v1", "ReplicaSet"),
    "services": ("v1", "Service"),
    "deployments": ("apps/v1", "Deployment"),
    "environments": ("pawl.dev/v1", "Environment"),
    "pipelines": ("pawl.dev/v1", "Pipeline"),
    "queues": ("pawl.dev/v1", "Queue"),
    "workflows": ("pawl.dev/v1", "Workflow"),
}
FOR_EVER = {"image": "busybox:1", "script": POLITE + "sleep 9999 & wait"}


def back_up(source):
    return {kind: source.list(kind) for kind in KINDS}


def restore(target, backup, with_status):
    for kind, items in backup.items():
        for item in items:
            if kind == "pods" and item["status"]["phase"] in ("Succeeded", "Failed"):
                continue
            kept = ("name", "labels", "annotations", "finalizers")
            metadata = {key: item["metadata"][key] for key in kept if key in item["metadata"]}
            metadata["labels"] = metadata.get("labels", {}) | {MARK: "r1"}
            spec = dict(item["spec"])
            for assigned in ("nodeName", "volumeName", "clusterIPs"):
                spec.pop(assigned, None)
            if kind == "persistentvolumeclaims":
                del metadata["annotations"]
            version, name = KINDS[kind]
            body = {"apiVersion": version, "kind": name, "metadata": metadata, "spec": spec}
            made = target.api.request("POST", target.path(kind), body)
            if with_status and version == "pawl.dev/v1":
                path = target.path(kind, f"{metadata['name']}/status")
                target.api.request("PUT", path, made | {"status": item["status"]})


@pytest.fixture
def target(cluster, request, tmp_path):
    """A second namespace, with an operator of its own. A failure reports on this one."""
    with contextlib.closing(Namespace(cluster, "restored", tmp_path / "restored")) as namespace:
        namespace.add_operator().start()
        request.node.pawl_namespace = namespace
        yield namespace


def owner(item):
    return item["metadata"]["ownerReferences"][0]["uid"]


def is_ready(item):
    return condition(item, "Ready") == "True" and item["status"]["observedGeneration"] == 1


def waits(run):
    return run["status"]["reason"] == "Restored"


def test_a_restore_without_status_repeats_nothing_by_itself(pawl, target):
    pawl.submit("paid", {"steps": [{"name": "child", "workflow": {"steps": [step("pay")]}}]})
    pawl.submit("failed", {"steps": [step("fail", "false")]})
    pawl.submit("busy", {"steps": [{"name": "child", "workflow": {"steps": [held("work")]}}]})
    pawl.create(pawl_object("Pipeline", "pool", {"workers": FOR_EVER}))
    pawl.create(pawl_object("Environment", "lab", {"roles": [FOR_EVER | {"name": "node"}]}))
    paid = pawl.completed("paid")["status"]["steps"]["child"]["workflow"]
    for name in (paid, "failed"):
        pawl.completed(name)
    pawl.wait_pod("Succeeded", step="pay")
    pawl.wait_pod("Failed", step="fail")
    work = holding(pawl, step="work")
    busy = pawl.get("pod", work)["metadata"]["labels"]["pawl.dev/workflow"]
    pawl.wait("pipeline", "pool", is_ready)
    pawl.wait("environment", "lab", is_ready)

    restore(target, back_up(pawl), with_status=False)
    target.wait_gone("pod", work)
    assert verdict(target.finished("failed")["status"]) == ("Failed", "Restored")
    parent = target.succeeded("paid")
    assert owner(target.wait("workflow", paid, owner)) == uid(parent)
    assert verdict(target.completed(busy)["status"]) == ("Aborted", "Restored")
    assert target.wait("workflow", "busy", waits)["status"]["phase"] == "Pending"
    assert "only its phase is known" in target.kubectl("pawl", "get", "paid").stdout
    assert "kubectl pawl resume busy" in target.kubectl("pawl", "get", "busy").stdout
    assert "restored with no status" in target.kubectl("pawl", "retry", "paid", check=False).stderr

    pool = target.wait("pipeline", "pool", is_ready)
    for kind in ("deployment", "service"):
        assert owner(target.get(kind, "pool-workers")) == uid(pool)
    lab = target.wait("environment", "lab", is_ready)
    assert owner(target.get("service", "lab")) == uid(lab)
    target.wait_list("pods", lambda pods: all(MARK not in p["metadata"]["labels"] for p in pods))
    made_here = [pod for pod in target.pods_seen() if MARK not in pod["metadata"]["labels"]]
    assert not [pod for pod in made_here if "pawl.dev/step" in pod["metadata"]["labels"]]

    target.kubectl("pawl", "resume", "busy")
    release(target, holding(target, step="work"))
    target.succeeded("busy")


def test_a_restore_with_status_goes_on_where_the_backup_was(pawl, target):
    pawl.create(pawl_object("Queue", "one", {"slots": 1}))
    inner = {"steps": [step("before"), held("work", after=["before"])]}
    steps = [step("first"), {"name": "child", "after": ["first"], "workflow": inner}]
    pawl.submit("busy", {"queue": "one", "workspace": {"size": "10Mi"}, "steps": steps})
    pawl.submit("done", {"workspace": {"size": "10Mi"}, "steps": [step("once")]})
    template = {"defaults": {"image": "busybox:1"}, "steps": [held("turn")]}
    pawl.create(pawl_object("Pipeline", "line", {"template": template}))
    pawl.create(pawl_object("Environment", "lab", {"roles": [FOR_EVER | {"name": "node"}]}))
    pawl.submit("line-a", {"pipeline": "line"})
    step_reaches(pawl, "line-a", "turn", phase="Running")
    pawl.submit("line-b", {"pipeline": "line"})
    running = step_reaches(pawl, "busy", "child", phase="Running")["status"]
    child = running["steps"]["child"]["workflow"]
    step_reaches(pawl, child, "work", phase="Running")
    pawl.submit("queued", {"queue": "one", "steps": [step("later")]})
    pawl.wait("workflow", "queued", lambda run: run["status"]["reason"] == "Queued")
    pawl.wait("workflow", "line-b", lambda run: run["status"]["phase"] == "Pending")
    done = pawl.completed("done")["status"]
    for name in ("first", "before", "once"):
        pawl.wait_pod("Succeeded", step=name)
    pawl.wait("environment", "lab", is_ready)

    restore(target, back_up(pawl), with_status=True)
    for name in ("busy", child, "queued", "line-a", "line-b"):
        target.wait("workflow", name, waits)
    for name, status in (("done", done), ("busy", running)):
        claim = target.wait("persistentvolumeclaim", status["workspace"]["claimName"], owner)
        assert owner(claim) == uid(target.get("workflow", name))
    assert target.get("workflow", "done")["status"] == done
    lab = target.wait(
        "environment", "lab", lambda lab: lab["status"]["runNumber"] == 2 and is_ready(lab)
    )
    assert lab["status"]["runs"][0]["reason"] == "Restored"

    target.kubectl("label", "workflows", "--all", f"{MARK}-")
    parent = target.succeeded("busy")
    assert owner(target.succeeded(child)) == uid(parent)
    labels = target.get("workflow", child)["metadata"]["labels"]
    assert labels["pawl.dev/workflow-uid"] == labels["pawl.dev/root-uid"] == uid(parent)
    assert parent["status"]["steps"]["child"]["attempts"] == 1
    target.succeeded("line-a")
    target.succeeded("queued")
    release(target, holding(target, workflow="line-b"))
    target.succeeded("line-b")
    assert not target.starts().keys() & {"first", "before", "once"}


@pytest.mark.usefixtures("helper_image")
def test_the_plugin_finds_the_children_and_stored_logs_of_a_restored_run(pawl, bucket):
    pawl.create(bucket.secret())
    pawl.create(bucket.store(logs=True))
    items = {"forEach": {"count": 1}}
    paid = {"name": "paid", "workflow": {"steps": [step("pay", "echo PAID")]}}
    asks = {"name": "asks", "workflow": {"steps": [{"name": "ok", "gate": {}}]}}
    pawl.submit("w", {"steps": [paid | items, asks | items | {"after": ["paid"]}]})
    step_reaches(pawl, "w", "asks", reason="AwaitingSignal")
    (done,) = pawl.list("workflows", step="paid")
    done = pawl.completed(done["metadata"]["name"])["metadata"]["name"]
    backup = {"workflows": pawl.list("workflows")}
    pawl.kubectl("delete", "workflow", "w", "--cascade=foreground")
    pawl.wait_list("workflows", lambda runs: not runs)
    pawl.wait_list("pods", lambda pods: not pods, step="pay")

    restore(pawl, backup, with_status=True)
    pawl.wait("workflow", "w", waits)
    pawl.wait("workflow", done, owner)
    assert pawl.kubectl("pawl", "logs", "w").stdout == "paid[0]/pay | PAID\n"
    assert pawl.kubectl("pawl", "logs", done).stdout == "pay | PAID\n"

    pawl.kubectl("pawl", "resume", "w")
    pawl.wait_list("workflows", lambda runs: owner(runs[0]), step="asks")
    step_reaches(pawl, "w", "asks", reason="AwaitingSignal")
    pawl.wait_list("workflows", lambda runs: not waits(runs[0]), step="asks")
    pawl.kubectl("pawl", "approve", "w")
    pawl.succeeded("w")


def test_kubectl_wait_returns_after_a_change_that_came_too_late(pawl):
    pawl.submit("late", {"steps": [{"name": "a", "sleep": "0s"}]})
    before = pawl.completed("late")["status"]
    for generation, change in enumerate(({"cancel": True}, {"suspend": True}), 2):
        pawl.patch("workflow", "late", {"spec": change})
        pawl.kubectl("wait", "workflow/late", "--for=condition=Finished", "--timeout=2m")
        before |= {"observedGeneration": generation, "rev": before["rev"] + 1}
        assert pawl.get("workflow", "late")["status"] == before
