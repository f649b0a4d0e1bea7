"""Steps that act on other objects: a real Job, and a custom resource whose status a test writes."""

import contextlib

import pytest
from steps import AT_ONCE, step_reaches, verdict

from harness import EXAMPLES, eventually, uid
from harness.api import ApiError

ALL_VERBS = ("create", "get", "list", "watch", "patch", "delete")
DONE = {
    "succeeded": "object.status.state == 'Done'",
    "failed": "object.status.state == 'Broken'",
}


class Widgets:
    """A custom kind, with an account `actor` that has all rights on it.

    Its CRD stays, since removing one can hold up the garbage collector for the other tests.
    """

    group = "example.test"

    def __init__(self, pawl):
        self.pawl, self.root = pawl, f"/apis/{self.group}/v1/namespaces/{pawl.name}/widgets"
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
        spec = {
            "group": self.group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        }
        crd = {"metadata": {"name": f"widgets.{self.group}"}, "spec": spec}
        with contextlib.suppress(ApiError):  # Another test has made it.
            pawl.api.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd)
        self.wait(lambda items: not items)
        allow(pawl, self.group, "widgets")

    def step(self, name="make", metadata=None, **fields):
        metadata = metadata or {"generateName": "w-"}
        manifest = {"apiVersion": f"{self.group}/v1", "kind": "Widget", "metadata": metadata}
        body = {"serviceAccountName": "actor", "manifest": manifest} | DONE | fields
        return {"name": name, "object": body}

    def list(self):
        return self.pawl.api.get(self.root)["items"]

    def wait(self, predicate=bool):
        return next(items for items in self.pawl.api.follow(self.root, 90) if predicate(items))

    def set_status(self, widget, **status):
        path = f"{self.root}/{widget['metadata']['name']}/status"
        self.pawl.api.request("PATCH", path, {"status": status}, "application/merge-patch+json")


def allow(pawl, group, resource, verbs=ALL_VERBS):
    if not pawl.find("serviceaccount", "actor"):
        pawl.create({"kind": "ServiceAccount", "metadata": {"name": "actor"}})
    metadata = {"name": resource}
    rules = [{"apiGroups": [group], "resources": [resource], "verbs": list(verbs)}]
    subjects = [{"kind": "ServiceAccount", "name": "actor"}]
    pawl.create({"kind": "Role", "metadata": metadata, "rules": rules})
    binding = {"roleRef": {"kind": "Role"} | metadata, "subjects": subjects}
    pawl.create({"kind": "RoleBinding", "metadata": metadata} | binding)


@pytest.fixture
def widgets(pawl, helper_image):
    assert helper_image
    return Widgets(pawl)


def on_map(name, action, manifest=None, after=(), **fields):
    whole = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "map"}}
    body = {"serviceAccountName": "actor", "action": action, "manifest": whole | (manifest or {})}
    return {"name": name, "after": list(after), "allowFailure": True, "object": body | fields}


def watching(pawl, **labels):
    """The name of a step's pod, once its helper has begun to watch."""
    name = pawl.wait_pod(**labels)["metadata"]["name"]
    eventually(lambda: "watching" in pawl.logs(name), f"{name} to watch")
    return name


@pytest.mark.usefixtures("helper_image")
def test_the_example_runs_a_real_job(pawl):
    pawl.apply(EXAMPLES / "job.yaml")
    name = pawl.succeeded("job")["status"]["outputs"]["job"]
    assert [job["metadata"]["name"] for job in pawl.list("jobs")] == [name]
    logs = pawl.kubectl("pawl", "logs", "job").stdout
    assert f"created Job {name}" in logs
    assert f"{name} ran 2 pods" in logs
    assert f"Job {name}" in pawl.kubectl("pawl", "get", "job").stdout


@pytest.mark.usefixtures("helper_image")
def test_each_action_works_under_restricted_pod_security_and_a_limit_range(pawl):
    pawl.kubectl("label", "namespace", pawl.name, "pod-security.kubernetes.io/enforce=restricted")
    limits = {"type": "Container", "min": {"cpu": "20m"}, "maxLimitRequestRatio": {"memory": "2"}}
    pawl.create({"kind": "LimitRange", "metadata": {"name": "l"}, "spec": {"limits": [limits]}})
    allow(pawl, "", "configmaps")
    text = "$(HOME) $$ 'é'\n" * 2000
    data = {"data": "object.data"}
    steps = [
        on_map("wait", "Get", succeeded="object.data.c == params.c", outputs=data),
        on_map("create", "Create", {"data": {"a": "1", "b": "2"}}),
        on_map("apply", "Apply", {"data": {"a": text}}, ["create"]),
        on_map("patch", "Patch", after=["apply"], computed={"data": {"c": "params.c"}}),
        on_map("delete", "Delete", after=["wait", "patch"]),
    ]
    status = pawl.run("all", {"params": {"c": "3"}, "steps": steps})["status"]
    assert {verdict(entry) for entry in status["steps"].values()} == {("Succeeded", None)}, status
    assert status["steps"]["wait"]["outputs"] == {"data": {"a": text, "b": "2", "c": "3"}}
    assert not pawl.find("configmap", "map")
    resources = pawl.pods(step="create")[0]["spec"]["containers"][0]["resources"]
    assert resources["requests"] == {"cpu": "20m", "memory": "128Mi"}


@pytest.mark.usefixtures("helper_image")
def test_a_refusal_has_the_servers_words_and_harms_nothing(pawl):
    allow(pawl, "", "configmaps")
    theirs = pawl.create({"kind": "ConfigMap", "metadata": {"name": "map"}})
    other = {"metadata": {"name": "other"}}
    steps = [
        on_map("rights", "Create", {"kind": "Service"}),  # The operator itself may create those.
        on_map("taken", "Create"),
        on_map("field", "Apply", other | {"dta": {}}),
        on_map("absent", "Patch", other),
        on_map("kind", "Get", {"kind": "ConfigMaps"}),
    ]
    steps = pawl.run("refused", {"steps": steps})["status"]["steps"]
    expected = {
        "rights": ("ObjectRefused", f'{pawl.name}:actor" cannot create resource "services"'),
        "taken": ("ObjectRefused", "ConfigMap map already exists"),
        "field": ("ObjectRefused", "dta"),
        "absent": ("ObjectMissing", '"other" not found'),
        "kind": ("UnknownKind", 'did you mean "ConfigMap"?'),
    }
    for name, (reason, words) in expected.items():
        assert verdict(steps[name]) == ("Failed", reason)
        assert words in steps[name]["message"]
    assert pawl.get("configmap", "map") == theirs


def test_a_disruption_creates_nothing_and_a_retry_does(pawl, widgets):
    make = widgets.step(outputs={"rows": "object.status.rows"}) | {"retry": AT_ONCE | {"limit": 1}}
    pawl.submit("once", {"steps": [make]})
    pawl.evict(watching(pawl, attempt=1))
    assert "which this step has created" in pawl.logs(watching(pawl, attempt=2))
    (first,) = widgets.list()

    widgets.set_status(first, state="Broken", message="it fell over")
    second = next(w for w in widgets.wait(lambda made: len(made) == 2) if uid(w) != uid(first))
    widgets.set_status(second, state="Done", rows=12)
    step = pawl.succeeded("once")["status"]["steps"]["make"]
    assert (step["attempts"], step["outputs"]) == (3, {"rows": 12})
    assert len(widgets.list()) == 2


@pytest.mark.usefixtures("helper_image")
def test_a_cancel_deletes_a_job_with_its_pods_though_the_steps_pod_was_just_lost(pawl):
    allow(pawl, "batch", "jobs")
    allow(pawl, "", "configmaps")
    pawl.create({"kind": "ConfigMap", "metadata": {"name": "map"}})
    container = {"name": "nap", "image": "busybox:1", "command": ["sleep", "999"]}
    spec = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [container]}
    template = {"metadata": {"labels": {"pawl.dev/test": "nap"}}, "spec": spec}
    job = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": template}}
    steps = [
        on_map("job", "Create", job, succeeded=False),
        on_map("apply", "Apply", {"data": {"a": "1"}}, succeeded=False),
    ]
    pawl.submit("lost", {"steps": steps})
    pod = watching(pawl, step="job")
    watching(pawl, step="apply")
    pawl.wait_pod(test="nap")
    step_reaches(pawl, "lost", "job", phase="Running")

    pawl.operator.kill()
    pawl.patch("pod", pod, {"metadata": {"finalizers": []}})
    pawl.delete("pod", pod, gracePeriodSeconds=0)
    pawl.patch("workflow", "lost", {"spec": {"cancel": True}})
    pawl.operator.start()
    assert verdict(pawl.finished("lost")["status"]) == ("Aborted", "Cancelled")
    assert not pawl.list("jobs") and not pawl.pods(test="nap")
    assert pawl.get("configmap", "map")["data"] == {"a": "1"}  # The step did not create it.


@pytest.mark.slow
@pytest.mark.usefixtures("helper_image")
def test_a_timeout_deletes_the_object(pawl):
    allow(pawl, "", "configmaps")
    step = on_map("make", "Apply", succeeded=False) | {"timeout": "10s"}
    status = pawl.run("slow", {"steps": [step]})["status"]
    assert verdict(status["steps"]["make"]) == ("Failed", "Timeout")
    assert "ConfigMap map is deleted" in pawl.kubectl("pawl", "logs", "slow").stdout
    assert not pawl.find("configmap", "map")


@pytest.mark.slow
def test_a_resumed_run_replaces_its_failed_object_and_the_cache_makes_none(pawl, widgets):
    make = widgets.step(
        metadata={"labels": {"a": "b"}},
        computed={"metadata": {"name": "'w-' + item"}},
        outputs={"name": "object.metadata.name + '/' + item"},
    )
    each = {"items": ["a", "b"], "failurePolicy": "Finish"}
    spec = {"steps": [make | {"forEach": each, "cache": {"version": 1}}]}
    pawl.submit("first", spec)
    good, bad = sorted(widgets.wait(lambda w: len(w) == 2), key=lambda w: w["metadata"]["name"])
    widgets.set_status(good, state="Done")
    widgets.set_status(bad, state="Broken", message="it fell over")
    assert "it fell over" in pawl.finished("first")["status"]["message"]

    pawl.submit("second", {"resumeFrom": "first"})
    known = {uid(good), uid(bad)}
    made = widgets.wait(lambda items: {uid(item) for item in items} - known)
    widgets.set_status(bad, state="Done")
    outputs = {"name": ["w-a/a", "w-b/b"]}
    assert pawl.succeeded("second")["status"]["steps"]["make"]["outputs"] == outputs
    assert {uid(item) for item in made} & known == {uid(good)}

    cached = pawl.run("third", spec)["status"]["steps"]["make"]
    assert (cached["reason"], cached["outputs"]) == ("Cached", outputs)


@pytest.mark.slow
@pytest.mark.usefixtures("helper_image")
def test_a_templated_step_is_restarted_in_its_queue(pawl):
    allow(pawl, "", "configmaps")
    queue = {"apiVersion": "pawl.dev/v1", "kind": "Queue", "metadata": {"name": "one"}}
    pawl.create(queue | {"spec": {"slots": 1}})
    body = on_map("", "Create", succeeded="object.data.word == params.word")["object"]
    templates = {"await": {"requiredParams": ["word"], "step": {"object": body}}}
    step = {"name": "a", "uses": "await", "with": {"word": "params.word + '!'"}, "queue": "one"}
    step["object"] = {"outputs": {"both": "object.data.word + params.word"}}
    pawl.submit("steered", {"params": {"word": "go"}, "templates": templates, "steps": [step]})
    watching(pawl, attempt=1)
    first = pawl.get("configmap", "map")

    pawl.kubectl("pawl", "restart", "steered", "a")
    watching(pawl, step="a", attempt=2)
    assert uid(pawl.patch("configmap", "map", {"data": {"word": "go!"}})) != uid(first)
    assert pawl.succeeded("steered")["status"]["steps"]["a"]["outputs"] == {"both": "go!go"}


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["Background", "Foreground"])
@pytest.mark.usefixtures("helper_image")
def test_deleting_a_run_deletes_what_it_waits_for(pawl, policy):
    allow(pawl, "", "configmaps")
    pawl.submit("gone", {"steps": [on_map("make", "Create", succeeded=False)]})
    watching(pawl)
    pawl.delete("workflow", "gone", propagationPolicy=policy)
    pawl.wait_gone("workflow", "gone")
    assert not pawl.find("configmap", "map")


@pytest.mark.slow
@pytest.mark.exclusive
def test_the_watch_outlives_a_restart_of_the_api_server(cluster, pawl, widgets):
    pawl.submit("patient", {"steps": [widgets.step()]})
    pod = watching(pawl)
    cluster.control("restart", "apiserver")
    widgets.set_status(widgets.wait()[0], state="Done")
    assert pawl.succeeded("patient")["status"]["steps"]["make"]["attempts"] == 1
    assert "will try again" in pawl.logs(pod)
