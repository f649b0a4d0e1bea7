"""One test's namespace: its objects, its operators, and what its kubelet saw."""

import collections
import contextlib
import json
import re
import secrets
from pathlib import Path

import yaml

from harness.api import ApiError, Recorder
from harness.operator import Operator
from harness.proxy import Proxy
from harness.waiting import TIMEOUT, describe

PAWL_KINDS = ("pipelines", "environments", "workflows", "queues", "stores")
OPERATOR_ACCOUNT = {"kind": "ServiceAccount", "name": "pawl-operator", "namespace": "pawl-system"}


def pawl_object(kind, name, spec):
    return {"apiVersion": "pawl.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def workflow(name, spec):
    """A Workflow from its spec, a dict or YAML. The image is busybox:1 unless the spec says."""
    spec = yaml.safe_load(spec) if isinstance(spec, str) else dict(spec)
    if "steps" in spec:
        spec["defaults"] = {"image": "busybox:1"} | spec.get("defaults", {})
    return pawl_object("Workflow", name, spec)


def chain(length, after=None):
    """Steps s0, s1 and so on, each of which adds one to the output `count` of the one before."""
    script = 'echo "count=$((SO_FAR + 1))" > "$PAWL_OUTPUT"'
    steps = []
    for number in range(length):
        so_far = f"steps.s{number - 1}.outputs.count" if number else 0
        step = {"name": f"s{number}", "script": script, "inputs": {"SO_FAR": so_far}}
        steps.append(step | {"outputs": {"count": "int"}, "after": [after] if after else []})
    return steps


def condition(item, name):
    """The status of a condition: "True", "False", "Unknown", or None if there is none."""
    conditions = item.get("status", {}).get("conditions", ())
    return next((entry["status"] for entry in conditions if entry["type"] == name), None)


def uid(item):
    return item["metadata"]["uid"]


def holds(predicate, value):
    """A predicate that trips over a field that is not there yet is false."""
    try:
        return predicate(value)
    except LookupError:
        return False


def selector(labels):
    """workflow="a", step="b" select on Pawl's labels."""
    return ",".join(f"pawl.dev/{key}={value}" for key, value in labels.items()) or None


def as_yaml(manifest):
    if isinstance(manifest, Path):
        return manifest.read_text()
    return manifest if isinstance(manifest, str) else yaml.safe_dump(manifest)


def started_containers(pod, name):
    """The IDs under which the kubelet reports that it has run a container."""
    status = pod.get("status", {})
    for entry in status.get("containerStatuses", []) + status.get("initContainerStatuses", []):
        if entry["name"] != name:
            continue
        if "running" in entry["state"]:
            yield entry["containerID"]
        for state in (entry["state"], entry.get("lastState", {})):
            ended = state.get("terminated", {})
            if ended.get("containerID") and ended.get("reason") != "StartError":
                yield ended["containerID"]


class Namespace:
    def __init__(self, cluster, title, directory):
        self.cluster, self.api, self.directory = cluster, cluster.api, directory
        stem = re.sub("[^a-z0-9]+", "-", title.lower().removeprefix("test_"))[:40].strip("-")
        self.name = f"e2e-{stem}-{secrets.token_hex(3)}"
        self.operators = []
        self._recorders = []
        self._proxies = []
        self.api.request("POST", "/api/v1/namespaces", {"metadata": {"name": self.name}})
        self.wait("serviceaccount", "default")
        self.pod_record = self.record("pods")

    # Operators

    @property
    def operator(self):
        return self.operators[0]

    def add_operator(self, *flags):
        """One more operator for this namespace, not yet started."""
        if not self.operators:
            self.grant("operator-rbac.yaml", "Role")  # Here its Lease is in the test's namespace.
        if "--allow-ingress" in flags:
            self.grant("components/ingress/rbac.yaml", "ClusterRole")
        directory = self.directory / f"operator-{len(self.operators)}"
        self.operators.append(Operator(self.cluster, self.name, directory, flags))
        return self.operators[-1]

    def add_proxy(self, operator):
        """Puts a fault proxy between the API server and an operator that is not yet started."""
        self._proxies.append(Proxy(operator))
        return self._proxies[-1]

    def grant(self, file, kind):
        """Gives the operator, in this namespace, the rules of a role under manifests/."""
        role = self.cluster.manifest(file, kind)
        metadata = {"name": role["metadata"]["name"]}
        if self.find("role", metadata["name"]):
            return
        self.create({"kind": "Role", "metadata": metadata, "rules": role["rules"]})
        binding = {"roleRef": {"kind": "Role"} | metadata, "subjects": [OPERATOR_ACCOUNT]}
        self.create({"kind": "RoleBinding", "metadata": metadata} | binding)

    # As a user, through kubectl

    def kubectl(self, *args, stdin=None, check=True):
        """Returns the finished process; unless check=False, it must have succeeded."""
        # A plugin's name has to come before any flag, and a command's own words after `--`.
        cut = args.index("--") if "--" in args else len(args)
        args = (*args[:cut], f"--namespace={self.name}", *args[cut:])
        return self.cluster.kubectl(*args, stdin=stdin, check=check)

    def apply(self, *manifests, check=True):
        """One `kubectl apply` of dicts, YAML texts and Paths."""
        text = "\n---\n".join(as_yaml(manifest) for manifest in manifests)
        return self.kubectl("apply", "--filename=-", stdin=text, check=check)

    # Straight to the API

    def path(self, kind, name=None):
        return self.cluster.path(self.name, kind, name)

    def create(self, manifest):
        """Creates one object, strictly validated, from a dict, YAML text or Path."""
        body = manifest if isinstance(manifest, dict) else yaml.safe_load(as_yaml(manifest))
        return self.api.request("POST", self.path(body["kind"]), body, fieldValidation="Strict")

    def submit(self, name, spec):
        return self.create(workflow(name, spec))

    def run(self, name, spec):
        """Submits a Workflow and returns it once it has finished, in whatever phase."""
        self.submit(name, spec)
        return self.finished(name)

    def get(self, kind, name):
        return self.api.get(self.path(kind, name))

    def find(self, kind, name):
        """The object, or None."""
        return next(iter(self.list(kind, fields=f"metadata.name={name}")), None)

    def list(self, kind, fields=None, **labels):
        query = {"labelSelector": selector(labels), "fieldSelector": fields}
        return self.api.get(self.path(kind), **query)["items"]

    def pods(self, **labels):
        return self.list("pods", **labels)

    def patch(self, kind, name, patch):
        """A dict is a merge patch, a list a JSON patch."""
        style = "merge" if isinstance(patch, dict) else "json"
        path = self.path(kind, name)
        return self.api.request("PATCH", path, patch, f"application/{style}-patch+json")

    def delete(self, kind, name, **options):
        """Does not wait. Options such as gracePeriodSeconds=0 or propagationPolicy="Orphan"."""
        return self.api.request("DELETE", self.path(kind, name), options)

    def signal(self, run, gate, approved=True, **more):
        self.patch("workflow", run, {"spec": {"signals": {gate: {"approved": approved} | more}}})

    def evict(self, pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        self.api.request("POST", f"{self.path('pod', pod)}/eviction", eviction)

    def logs(self, pod, container="main"):
        path = f"{self.path('pod', pod)}/log"
        return self.api.raw("GET", path, container=container).decode(errors="replace")

    def step_logs(self, run, step):
        """The log of a step's latest attempt."""
        return self.logs(self.get("workflow", run)["status"]["steps"][step]["pod"])

    # Waiting

    def _wait(self, kind, predicate, what, timeout, **query):
        for items in self.api.follow(self.path(kind), timeout, **query):
            if holds(predicate, items):
                return items
            for operator in self.operators:
                operator.check()
        raise AssertionError(f"waited {timeout} s for {what}")

    def wait(self, kind, name, predicate=bool, timeout=TIMEOUT):
        """Returns the object once it exists and predicate(object) is true."""
        what = f"{kind}/{name}: {describe(predicate)}"
        query = {"fieldSelector": f"metadata.name={name}"}
        return self._wait(kind, lambda items: predicate(items[0]), what, timeout, **query)[0]

    def wait_list(self, kind, predicate=bool, timeout=TIMEOUT, **labels):
        """Returns the matching objects once predicate(objects) is true."""
        what = f"{kind} {labels}: {describe(predicate)}"
        return self._wait(kind, predicate, what, timeout, labelSelector=selector(labels))

    def wait_gone(self, kind, name, timeout=TIMEOUT):
        query = {"fieldSelector": f"metadata.name={name}"}
        self._wait(kind, lambda items: not items, f"{kind}/{name} to go", timeout, **query)

    def wait_pod(self, phase="Running", timeout=TIMEOUT, **labels):
        """Returns a pod with these labels once it is in this phase and not being deleted."""

        def matching(pods):
            alive = (pod for pod in pods if "deletionTimestamp" not in pod["metadata"])
            return [pod for pod in alive if pod["status"]["phase"] == phase]

        what = f"a {phase} pod of {labels}"
        return matching(
            self._wait("pods", matching, what, timeout, labelSelector=selector(labels))
        )[0]

    def finished(self, name, timeout=TIMEOUT):
        return self.wait(
            "workflow", name, lambda run: condition(run, "Finished") == "True", timeout
        )

    def succeeded(self, name, timeout=TIMEOUT):
        """Waits for a run's end, which must be a success."""
        run = self.finished(name, timeout)
        assert run["status"]["phase"] == "Succeeded", f"{name}: {json.dumps(run['status'])}"
        return run

    def completed(self, name, timeout=TIMEOUT):
        """Waits until Pawl has also cleaned up after a run and removed its finalizer."""

        def is_labelled(run):
            return run["metadata"]["labels"]["pawl.dev/completed"] == "true"

        return self.wait("workflow", name, is_labelled, timeout)

    # Records that owe nothing to Pawl's status

    def record(self, kind):
        """Starts keeping every version of a kind's objects."""
        self._recorders.append(Recorder(self.api, self.path(kind)))
        return self._recorders[-1]

    def pods_seen(self, **labels):
        """The last version of every pod that ever existed here, in order of creation."""
        return list({pod["metadata"]["uid"]: pod for pod in self._pod_versions(labels)}.values())

    def starts(self, by="step", container="main", **labels):
        """How often the kubelet has started a container, in pods present or gone, as a Counter.

        Counts `by` "pod" name, by a label such as "step", or by a tuple such as ("step", "index").
        """

        def key(pod, part):
            metadata = pod["metadata"]
            own = metadata.get("labels", {})
            return metadata["name"] if part == "pod" else own.get(f"pawl.dev/{part}")

        started = {
            identity: key(pod, by) if isinstance(by, str) else tuple(key(pod, part) for part in by)
            for pod in self._pod_versions(labels)
            for identity in started_containers(pod, container)
        }
        return collections.Counter(started.values())

    def most_at_once(self, **labels):
        """The most pods that existed and had not ended, over the pods' whole history."""
        alive, most = set(), 0
        for pod in self._pod_versions(labels):
            states = [entry["state"] for entry in pod["status"].get("containerStatuses", [])]
            has_ended = pod["status"]["phase"] in ("Succeeded", "Failed") or any(
                "terminated" in state for state in states
            )
            is_gone = pod["metadata"].get("deletionGracePeriodSeconds") == 0
            (alive.discard if has_ended or is_gone else alive.add)(pod["metadata"]["uid"])
            most = max(most, len(alive))
        return most

    def _pod_versions(self, labels):
        wanted = {(f"pawl.dev/{key}", str(value)) for key, value in labels.items()}
        versions = self.pod_record.versions()
        return [pod for pod in versions if wanted <= pod["metadata"].get("labels", {}).items()]

    # The end of a test

    def report(self):
        """(title, text) pairs that show how things stand."""
        for number, operator in enumerate(self.operators):
            tail = "\n".join(operator.log().splitlines()[-100:])
            yield f"operator {number}: {operator.directory}/log", tail
        for kind in PAWL_KINDS:
            for item in self.list(kind)[:5]:
                item["metadata"].pop("managedFields", None)
                item["metadata"].get("annotations", {}).pop(
                    "kubectl.kubernetes.io/last-applied-configuration", None
                )
                del item["spec"]
                yield f"{kind}/{item['metadata']['name']}", yaml.safe_dump(item)[:6000]
        table = self.kubectl("get", "workflows,pods,events", check=False)
        yield f"namespace {self.name}", table.stdout[:10000] + table.stderr

    def close(self):
        with contextlib.ExitStack() as stack:
            stack.callback(self._remove)
            for part in self._proxies + self.operators + self._recorders:
                stack.callback(part.close)

    def _remove(self):
        """With its operators gone, nothing else would release Pawl's finalizers."""
        with contextlib.suppress(ApiError):  # The test may have deleted it.
            self.api.request("DELETE", f"/api/v1/namespaces/{self.name}")
        for kind in (*PAWL_KINDS, "pods"):
            for item in self.list(kind):
                if item["metadata"].get("finalizers"):
                    with contextlib.suppress(ApiError):
                        self.patch(kind, item["metadata"]["name"], {"metadata": {"finalizers": []}})
        self.api.request("DELETE", self.path("pods"), {"gracePeriodSeconds": 1})
