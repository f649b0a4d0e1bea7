"""What becomes of a run when a real node is drained, rebooted, killed or cut off in mid-step."""

import json

import pytest
from steps import (
    AT_ONCE,
    HOLD,
    POLITE,
    counts,
    held,
    holding,
    release,
    seconds,
    step,
    step_reaches,
    verdict,
)

from harness import chain, eventually
from harness.installation import DEPLOYMENT, applied, leader, write_overlay
from harness.nodes import FIRST, WORKERS, node_of, on

# By default Kubernetes leaves a pod on a lost node for five minutes. With no patience at all, a
# retry could be evicted too, as a healed node keeps its taint for some seconds.
IMPATIENT = {
    "key": "node.kubernetes.io/unreachable",
    "operator": "Exists",
    "effect": "NoExecute",
    "tolerationSeconds": 15,
}


def submit(pawl, name, steps, where=WORKERS, pod=None, **spec):
    defaults = {"retry": AT_ONCE, "pod": {"spec": on(*where) | (pod or {})}}
    pawl.submit(name, {"defaults": defaults, "steps": steps} | spec)


def at_work(pawl, run, name):
    """A held step's pod, once the run's status has it as running."""
    pod = holding(pawl, workflow=run, step=name)
    step_reaches(pawl, run, name, phase="Running")
    return pawl.get("pod", pod)


def name_of(pod):
    return pod["metadata"]["name"]


def assert_ran_again_elsewhere(pawl, run, name):
    """The step has no retry but for disruptions, so it succeeds only if the loss was one."""
    entry = pawl.succeeded(run)["status"]["steps"][name]
    assert counts(entry) == (2, 1)
    first, second = pawl.pods_seen(workflow=run, step=name)
    assert node_of(first) != node_of(second)
    assert pawl.starts(workflow=run)[name] == 2


@pytest.mark.exclusive
def test_a_drained_nodes_step_runs_again_elsewhere(pawl, nodes):
    submit(pawl, "run", [held("a"), step("b", after=["a"])])
    nodes.drain(node_of(at_work(pawl, "run", "a")))
    assert_ran_again_elsewhere(pawl, "run", "a")
    assert pawl.starts() == {"a": 2, "b": 1}


@pytest.mark.exclusive
def test_a_rebooted_nodes_step_runs_again_elsewhere(pawl, nodes):
    submit(pawl, "run", [held("a")])
    nodes.reboot(node_of(at_work(pawl, "run", "a")))
    assert_ran_again_elsewhere(pawl, "run", "a")


@pytest.mark.exclusive
def test_a_killed_nodes_step_runs_again_once_the_node_is_declared_dead(pawl, nodes):
    submit(pawl, "run", [held("a")])
    node = node_of(at_work(pawl, "run", "a"))
    nodes.kill(node)
    nodes.wait_lost(node)
    assert len(pawl.pods_seen()) == 1
    nodes.declare_out_of_service(node)
    assert_ran_again_elsewhere(pawl, "run", "a")


@pytest.mark.exclusive
def test_steps_on_a_cut_off_node_keep_their_results_and_never_overlap(pawl, nodes):
    ends = held("a", 'echo n=7 >"$PAWL_OUTPUT"', outputs={"n": "int"}, timeout="50s")
    submit(pawl, "ends", [ends], where=["node-2"], outputs={"n": "steps.a.outputs.n"})
    submit(pawl, "goes-on", [held("a")], where=["node-2"])
    submit(pawl, "evicted", [held("a")], where=["node-2"], pod={"tolerations": [IMPATIENT]})
    pods = {run: at_work(pawl, run, "a") for run in ("ends", "goes-on", "evicted")}

    nodes.cut_off("node-2")
    nodes.release(pods["ends"])
    step_reaches(pawl, "evicted", "a", reason="DeletionByTaintManager")
    eventually(lambda: not nodes.is_running(pods["ends"]), "the step to end unseen")
    step_reaches(pawl, "ends", "a", reason="Overdue")
    assert nodes.is_running(pods["evicted"])
    assert len(pawl.pods_seen()) == 3, "attempts overlap"

    nodes.heal("node-2")
    release(pawl, name_of(pods["goes-on"]))
    assert pawl.succeeded("ends")["status"]["outputs"] == {"n": 7}
    pawl.succeeded("goes-on")
    assert counts(pawl.succeeded("evicted")["status"]["steps"]["a"]) == (2, 1)
    assert pawl.starts(by="workflow") == {"ends": 1, "goes-on": 1, "evicted": 2}


@pytest.mark.slow
@pytest.mark.exclusive
def test_pods_that_are_stuck_on_a_dead_node_are_removed_by_force(pawl, nodes):
    hasty = {"tolerations": [IMPATIENT], "terminationGracePeriodSeconds": 1}
    disk = {"size": "1Mi", "storageClassName": "disk"}
    submit(pawl, "retried", [held("a")], pod=hasty, workspace=disk)
    stuck = at_work(pawl, "retried", "a")
    node = node_of(stuck)
    for run in ("cancelled", "deleted"):
        submit(pawl, run, [held("a")], where=[node], pod={"terminationGracePeriodSeconds": 1})
        at_work(pawl, run, "a")

    nodes.kill(node)
    pawl.patch("workflow", "cancelled", {"spec": {"cancel": True}})
    pawl.delete("workflow", "deleted")
    stuck = pawl.wait("pod", name_of(stuck), lambda pod: pod["metadata"]["deletionTimestamp"])
    pawl.wait_gone("pod", name_of(stuck), timeout=480)

    assert_ran_again_elsewhere(pawl, "retried", "a")
    retried_at = pawl.pods_seen(workflow="retried")[1]["metadata"]["creationTimestamp"]
    assert seconds(retried_at) >= seconds(stuck["metadata"]["deletionTimestamp"]) + 300
    assert pawl.completed("cancelled")["status"]["phase"] == "Aborted"
    pawl.wait_gone("workflow", "deleted")
    pawl.wait_list("pods", lambda pods: node not in map(node_of, pods))


def test_a_read_write_once_workspace_keeps_its_pods_on_one_node(pawl, nodes):
    # Each waits for the files of all, so they run at once. Left alone, they would be spread.
    meet = 'cd /workspace; touch "$I"; until [ "$(ls | wc -l)" = 6 ]; do sleep 0.2; done'
    steps = [step(f"s{number}", meet.replace("$I", str(number))) for number in range(6)]
    disk = {"size": "1Mi", "storageClassName": "disk"}
    submit(pawl, "run", steps, where=nodes.names, workspace=disk)
    pawl.succeeded("run")
    assert len(set(map(node_of, pawl.pods_seen()))) == 1


WRITES_THEN_READS = [
    step("write", "echo kept >/workspace/note"),
    step("read", POLITE + HOLD + "grep kept /workspace/note", after=["write"]),
]


@pytest.mark.exclusive
def test_a_workspace_on_a_disk_follows_its_run_off_a_drained_node(pawl, nodes):
    submit(pawl, "run", WRITES_THEN_READS, workspace={"size": "1Mi", "storageClassName": "disk"})
    nodes.drain(node_of(at_work(pawl, "run", "read")))
    assert_ran_again_elsewhere(pawl, "run", "read")


@pytest.mark.exclusive
def test_a_run_waits_for_the_drained_node_that_holds_its_workspace(pawl, nodes):
    submit(pawl, "run", WRITES_THEN_READS, workspace={"size": "1Mi", "storageClassName": "local"})
    node = node_of(at_work(pawl, "run", "read"))
    nodes.drain(node)
    entry = step_reaches(pawl, "run", "read", reason="Unschedulable")["status"]["steps"]["read"]
    assert verdict(entry) == ("Pending", "Unschedulable")
    assert "volume" in entry["message"].lower()

    nodes.heal(node)
    pawl.succeeded("run")
    assert set(map(node_of, pawl.pods_seen())) == {node}


@pytest.fixture
def replicas_on_workers(cluster, image, tmp_path):
    metadata = {"name": "pawl-operator", "namespace": "pawl-system"}
    patch = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}
    patch["spec"] = {"template": {"spec": on(*WORKERS)}}
    overlay = {"resources": ["../pawl/manifests"], "patches": [{"patch": json.dumps(patch)}]}
    with applied(cluster, write_overlay(tmp_path / "overlay", json.dumps(overlay))):
        cluster.kubectl("rollout", "status", *DEPLOYMENT, "--timeout=120s")
        yield


@pytest.mark.exclusive
@pytest.mark.parametrize("loss", ["kill", "cut_off"])
def test_the_standby_takes_over_from_a_leader_whose_node_is_lost(
    cluster, replicas_on_workers, namespace, nodes, loss
):
    steps = [held("a"), *chain(3, after="a")]
    submit(namespace, "run", steps, where=[FIRST], outputs={"count": "steps.s2.outputs.count"})
    pod = at_work(namespace, "run", "a")
    old = leader(cluster)

    getattr(nodes, loss)(node_of(old))
    release(namespace, name_of(pod))
    assert namespace.succeeded("run")["status"]["outputs"] == {"count": 3}
    new = leader(cluster)
    assert node_of(new) != node_of(old)

    def stands_by_again():
        pod = cluster.api.get(cluster.path("pawl-system", "pod", name_of(old)))
        (status,) = pod["status"]["containerStatuses"]
        return status["restartCount"] > 0 and status["ready"]

    nodes.heal(node_of(old))
    eventually(stands_by_again)
    assert name_of(leader(cluster)) == name_of(new)
    assert namespace.starts() == {"a": 1, "s0": 1, "s1": 1, "s2": 1}
