"""Pawl as users install it: the manifests, the real image, and the examples."""

import contextlib
import json
import os

import pytest
from environments import create, plain, settled
from pipelines import NAP, pipeline
from queues import queue
from steps import IDLE, held, holding, release, step

from harness import EXAMPLES, REPO, Namespace, eventually
from harness.cluster import run
from harness.installation import DEPLOYMENT, applied, leader, manual, reinstall, write_overlay


def one_namespace_overlay(directory, team):
    text = manual("One namespace").replace("team-a", team.name)
    return write_overlay(directory, text.partition("images:")[0])


@pytest.fixture
def installed(cluster, image):
    with applied(cluster, REPO / "manifests") as reply:
        yield reply


@pytest.mark.exclusive
def test_examples_run_on_the_installed_operator(cluster, installed, namespace):
    assert installed.stderr == ""  # Pod Security and the CRDs would warn here.
    system = cluster.api.get("/api/v1/namespaces/pawl-system")
    assert system["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    cluster.kubectl("rollout", "status", *DEPLOYMENT, "--timeout=120s")

    names = ("hello", "diamond", "branch", "word-count")
    namespace.apply(*(EXAMPLES / f"{name}.yaml" for name in names))
    namespace.kubectl("wait", "workflows", "--all", "--for=condition=Finished", "--timeout=120s")
    status = {name: namespace.succeeded(name)["status"] for name in names}

    assert namespace.kubectl("logs", "-l", "pawl.dev/workflow=hello").stdout == "Hello, world!\n"
    assert status["diamond"]["outputs"] == {"sum": 48}
    assert status["branch"]["outputs"] == {"verdict": "2100 is a common year"}
    assert status["branch"]["steps"]["leap"]["phase"] == "Skipped"
    assert status["word-count"]["outputs"] == {
        "words": 102,
        "distinct": 71,
        "top": ["that: 7", "a: 5", "and: 4"],
    }
    starts = namespace.starts(by=("workflow", "step"))
    assert len(starts) == 1 + 4 + 3 + 4 and set(starts.values()) == {1}
    table = namespace.kubectl("get", "workflow", "diamond").stdout.splitlines()
    assert table[1].split()[:3] == ["diamond", "Succeeded", "4/4"]

    pods = cluster.api.get(cluster.path("pawl-system", "pods"))["items"]
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods] == [0, 0]
    assert leader(cluster)


@pytest.mark.exclusive
def test_the_memory_bounds_follow_the_containers_limit(cluster, image, tmp_path):
    def bound_of_work():
        if not (pod := leader(cluster)):
            return None
        path = cluster.path("pawl-system", "pods", f"{pod['metadata']['name']}:8080")
        page = cluster.kubectl("get", f"--raw={path}/proxy/metrics", check=False).stdout
        return page.partition('pawl_memory_bound_bytes{use="work"} ')[2].partition("\n")[0]

    overlay = write_overlay(tmp_path / "larger", manual("Sizing the operator's memory"))
    with applied(cluster, overlay):
        cluster.kubectl("rollout", "status", *DEPLOYMENT, "--timeout=120s")
        assert float(eventually(bound_of_work)) == 4 * 2**30 / 2


def is_allowed(namespace, user, verb, resource, group="pawl.dev", where=None):
    resource, _, subresource = resource.partition("/")
    attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    attributes["namespace"] = where or namespace.name
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    return namespace.api.request("POST", path, review)["status"]["allowed"]


def test_roles_give_no_more_than_they_should(namespace):
    for role in ("view", "edit"):
        namespace.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}")
    eventually(lambda: is_allowed(namespace, "view", "list", "workflows"))
    eventually(lambda: is_allowed(namespace, "edit", "create", "workflows"))
    assert not is_allowed(namespace, "view", "patch", "workflows")
    assert is_allowed(namespace, "edit", "delete", "cachedresults")
    assert not is_allowed(namespace, "edit", "create", "cachedresults")
    assert is_allowed(namespace, "edit", "create", "steptemplates")
    assert not is_allowed(namespace, "edit", "create", "clustersteptemplates")
    for kind in ("workflows", "pipelines", "environments", "queues"):
        assert is_allowed(namespace, "edit", "patch", kind)
        for verb in ("update", "patch"):
            assert not is_allowed(namespace, "edit", verb, f"{kind}/status")

    operator = "system:serviceaccount:pawl-system:pawl-operator"
    leases = ("update", "leases", "coordination.k8s.io")
    assert is_allowed(namespace, operator, *leases, where="pawl-system")
    assert not is_allowed(namespace, operator, *leases, where="kube-system")
    assert not is_allowed(namespace, operator, "get", "secrets", "")
    assert not is_allowed(namespace, operator, "create", "pods/exec", "")
    assert not is_allowed(namespace, operator, "create", "ingresses", "networking.k8s.io")


def test_an_overlay_sets_the_image_and_allows_ingress(cluster, tmp_path):
    manifests = os.path.relpath(REPO / "manifests", tmp_path)
    image = {"name": "localhost/pawl-operator", "newName": "example.com/pawl", "newTag": "1"}
    overlay = {
        "resources": [manifests],
        "components": [f"{manifests}/components/ingress"],
        "images": [image],
    }
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))

    reply = cluster.kubectl("apply", "--kustomize", tmp_path, "--dry-run=server", "--output=json")
    items = json.loads(reply.stdout)["items"]
    objects = {(item["kind"], item["metadata"]["name"]): item for item in items}
    (container,) = objects["Deployment", "pawl-operator"]["spec"]["template"]["spec"]["containers"]
    assert container["image"] == "example.com/pawl:1"
    assert "--allow-ingress" in container["args"]
    assert ("ClusterRoleBinding", "pawl-operator-ingress") in objects
    assert reply.stderr == ""


def test_the_manifests_apply_from_a_git_url(cluster):
    commit = run("git", "-C", REPO, "rev-parse", "HEAD").stdout.strip()
    url = f"{REPO.as_uri()}//manifests?ref={commit}"
    names = cluster.kubectl("apply", "-k", url, "--dry-run=server", "--output=name").stdout.split()
    assert "deployment.apps/pawl-operator" in names
    crds = [name for name in names if name.startswith("customresourcedefinition")]
    assert len(crds) == len(list((REPO / "crds").glob("*.yaml")))


@pytest.mark.exclusive
def test_operators_for_one_namespace_each_share_a_cluster(cluster, image, namespace, tmp_path):
    with contextlib.closing(Namespace(cluster, "second", tmp_path)) as second:
        second.submit("early", NAP)
        for team in (namespace, second):
            assert "phase" not in second.get("workflow", "early")["status"]
            overlay = one_namespace_overlay(tmp_path / team.name, team)
            made = json.loads(cluster.kubectl("apply", "-k", overlay, "--output=json").stdout)
            assert {item["metadata"].get("namespace") for item in made["items"]} == {team.name}
            team.apply(EXAMPLES / "hello.yaml")
            team.succeeded("hello")
        second.succeeded("early")

        (first_lease,), (second_lease,) = namespace.list("leases"), second.list("leases")
        assert first_lease["metadata"]["name"] != second_lease["metadata"]["name"]
        account = f"system:serviceaccount:{namespace.name}:pawl-operator"
        assert is_allowed(namespace, account, "create", "pods", "")
        assert not is_allowed(second, account, "list", "workflows")


def begin_work_of_every_kind(pawl):
    pawl.create(queue(slots=1))
    pawl.submit("done", {"steps": [step("a", cache={})]})
    child = {"name": "child", "workflow": {"steps": [held("inner")]}}
    server = held("server", expose=[{"name": "web", "port": 80}])
    pawl.submit("busy", {"queue": "q", "workspace": {"size": "1Mi"}, "steps": [child, server]})
    pawl.create(pipeline("pool", workers={"image": "busybox:1", "script": IDLE}))
    create(pawl, "rig", [plain("a")], state="Running")
    pawl.completed("done")
    assert pawl.list("cachedresults")
    holding(pawl, step="inner")
    holding(pawl, step="server")
    pawl.wait_pod(pipeline="pool")
    settled(pawl, "rig", "Running")


@pytest.mark.slow
@pytest.mark.exclusive
@pytest.mark.parametrize("heading", ["Uninstalling", "If the operator was removed first"])
def test_uninstalling_leaves_nothing(cluster, installed, namespace, tmp_path, heading):
    overlay = write_overlay(tmp_path / "pawl-install", "resources: [../pawl/manifests]")
    begin_work_of_every_kind(namespace)
    try:
        if heading != "Uninstalling":
            cluster.kubectl("delete", *DEPLOYMENT, "--cascade=foreground")
            cluster.kubectl("delete", "-k", overlay, "--wait=false", "--ignore-not-found")
            namespace.wait("workflow", "busy", lambda run: run["metadata"]["deletionTimestamp"])
        run("sh", "-ec", manual(heading), env=cluster.env, cwd=tmp_path)

        for kind in ("pods", "services", "deployments", "pvc"):
            namespace.wait_list(kind, lambda items: not items)
        left = cluster.kubectl("get", "crds,namespaces,clusterroles,clusterrolebindings", "-oname")
        assert "pawl" not in left.stdout
    finally:
        reinstall(cluster)


def contents(namespace):
    """The names of all in it but Events, which expire by themselves."""
    kinds = namespace.kubectl("api-resources", "--namespaced", "--verbs=list", "-oname").stdout
    lasting = ",".join(kind for kind in kinds.split() if not kind.startswith("events"))
    return set(namespace.kubectl("get", lasting, "-oname").stdout.split())


@pytest.mark.slow
@pytest.mark.exclusive
@pytest.mark.parametrize("was_removed_first", [False, True])
def test_uninstalling_from_one_namespace_takes_all_of_its_own_and_no_more(
    cluster, image, namespace, tmp_path, was_removed_first
):
    for name in ("another-program", "pawl-operator-0123456789"):
        namespace.create({"kind": "Lease", "metadata": {"name": name}})
    namespace.wait("configmap", "kube-root-ca.crt")
    before = contents(namespace)
    overlay = one_namespace_overlay(tmp_path / "pawl-install", namespace)
    cluster.kubectl("apply", "-k", overlay)
    with contextlib.closing(Namespace(cluster, "neighbour", tmp_path)) as neighbour:
        neighbour.add_operator().start()
        neighbour.submit("calm", {"steps": [held("a")]})
        begin_work_of_every_kind(namespace)
        if was_removed_first:
            cluster.kubectl("delete", "-k", overlay, "--cascade=foreground")
            namespace.kubectl("delete", "pawl", "--all", "--wait=false")
            cluster.kubectl("apply", "-k", overlay)
        script = manual("From one namespace").replace("team-a", namespace.name)
        run("sh", "-ec", script, env=cluster.env, cwd=tmp_path)

        eventually(lambda: contents(namespace) == before, "the namespace to be as it was")
        release(neighbour, holding(neighbour, step="a"))
        neighbour.succeeded("calm")
        assert neighbour.starts() == {"a": 1}


@pytest.mark.slow
@pytest.mark.exclusive
def test_uninstalling_what_operators_share_leaves_no_kind_or_role(cluster, tmp_path):
    (tmp_path / "pawl").symlink_to(REPO)
    try:
        run("sh", "-ec", manual("What operators share"), env=cluster.env, cwd=tmp_path)
        left = cluster.kubectl("get", "crds,clusterroles", "-oname").stdout.split()
        # The tests' own operators use this role, which the overlay does not make.
        assert [name.partition("/")[2] for name in left if "pawl" in name] == ["pawl-operator"]
    finally:
        reinstall(cluster)
