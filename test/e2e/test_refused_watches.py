"""The operator with some of its CRDs deleted, or its rights lost in one of its namespaces."""

import pytest

from harness import Namespace, eventually, pawl_object
from harness.cluster import REPO

STEP = {"name": "a", "command": ["true"]}
LASTING = {"name": "a", "script": "trap exit TERM; sleep 1000 & wait"}
ROLE = LASTING | {"name": "r", "image": "busybox:1"}
MISSING = "going on without a kind"


def template(step):
    return {"defaults": {"image": "busybox:1"}, "steps": [step]}


EACH_SECOND = [{"cron": {"schedule": "@every 1s"}}]
TICKING = pawl_object("Pipeline", "p", {"template": template(LASTING), "triggers": EACH_SECOND})


def reports(operator, kind):
    lines = operator.log().splitlines()
    return sum(MISSING in line and f"kind={kind} " in line for line in lines)


@pytest.fixture
def delete_crds(cluster, namespace):
    """Returns once they have gone. They are put back before the namespace is cleaned up."""
    yield lambda *plurals: cluster.kubectl(
        "delete", "crd", *(f"{plural}.pawl.dev" for plural in plurals)
    )
    cluster.install()


@pytest.mark.exclusive
def test_runs_go_on_without_the_other_crds(namespace, delete_crds):
    delete_crds("queues", "cachedresults")
    operator = namespace.add_operator().start()
    namespace.create(pawl_object("Environment", "rig", {"roles": [ROLE]}))
    namespace.create(TICKING)
    namespace.wait_list("pods", lambda pods: len(pods) == 2)

    delete_crds("pipelines", "environments")
    namespace.wait_list("pods", lambda pods: not pods)
    namespace.wait_list("workflows", lambda runs: not runs)
    eventually(lambda: reports(operator, "Pipeline") and reports(operator, "Environment"))
    namespace.submit("queued", {"steps": [STEP], "queue": "q"})
    namespace.submit("borrowed", {"pipeline": "p"})
    namespace.submit("plain", {"steps": [STEP | {"cache": {"version": 1}}]})
    namespace.succeeded("plain")
    namespace.wait("workflow", "queued", lambda run: run["status"]["reason"] == "QueueMissing")
    namespace.wait("workflow", "borrowed", lambda run: run["status"]["reason"] == "PipelineMissing")
    assert operator.is_ready()

    namespace.cluster.install()
    namespace.create(pawl_object("Queue", "q", {"slots": 1}))
    namespace.create(pawl_object("Pipeline", "p", {"template": template(STEP)}))
    namespace.succeeded("queued")
    namespace.succeeded("borrowed")
    assert [reports(operator, kind) for kind in ("Queue", "Pipeline", "Environment")] == [1, 1, 1]


@pytest.mark.exclusive
@pytest.mark.parametrize("workflows_first", [True, False])
def test_deleting_the_crds_finishes_with_work_under_way(pawl, delete_crds, workflows_first):
    pawl.create(TICKING)
    hooks = [{"name": "save", "at": "BeforeReset", "workflow": template(STEP)}]
    pawl.create(pawl_object("Environment", "rig", {"roles": [ROLE], "hooks": hooks}))
    pawl.submit("parent", {"steps": [{"name": "child", "workflow": template(LASTING)}]})
    pawl.wait("environment", "rig", lambda rig: rig["status"]["phase"] == "Running")
    pawl.wait_list("pods", lambda pods: len(pods) == 2, step="a")

    if workflows_first:
        delete_crds("workflows")
        eventually(lambda: reports(pawl.operator, "Workflow"))
        pawl.wait_list("events", lambda events: any(e["reason"] == "WatchRefused" for e in events))
    pawl.cluster.kubectl("delete", "--ignore-not-found", f"--filename={REPO / 'crds'}")
    pawl.wait_list("pods", lambda pods: not pods)
    eventually(lambda: not pawl.operator.is_ready())

    pawl.cluster.install()
    pawl.submit("again", {"steps": [STEP]})
    pawl.succeeded("again")


def test_a_namespace_without_rights_is_paused_alone(cluster, namespace, tmp_path, request):
    other = Namespace(cluster, "without-rights", tmp_path / "other")
    request.addfinalizer(other.close)
    account = {"kind": "ServiceAccount", "name": "default", "namespace": namespace.name}
    role = {"kind": "ClusterRole", "name": "pawl-operator"}
    binding = {"kind": "RoleBinding", "metadata": {"name": "rights"}}
    binding |= {"roleRef": role, "subjects": [account]}
    token = namespace.kubectl("create", "token", "default").stdout.strip()
    namespace.create(binding)
    operator = namespace.add_operator(f"--namespace={namespace.name},{other.name}")
    proxy = namespace.add_proxy(operator)
    proxy.token = token
    operator.start()

    gated = {"steps": [{"name": "hold", "gate": {}}, STEP | {"after": ["hold"]}]}
    other.submit("far", gated)
    namespace.submit("first", {"steps": [STEP]})
    namespace.succeeded("first")
    assert reports(operator, "Pod") == 1

    other.create(binding)
    other.wait("workflow", "far", lambda run: run["status"]["phase"] == "Running")
    other.delete("rolebinding", "rights")
    may_watch = ("auth", "can-i", "watch", "pods", f"--token={token}")
    eventually(lambda: other.kubectl(*may_watch, check=False).stdout.startswith("no"))
    proxy.cut()  # An open watch would go on for most of a minute.
    eventually(lambda: reports(operator, "Pod") == 2)
    other.signal("far", "hold")
    namespace.submit("second", {"steps": [STEP]})
    namespace.succeeded("second")
    assert operator.is_ready()
    assert not other.pods()

    other.create(binding)
    other.succeeded("far")
    assert other.starts() == {"a": 1}
