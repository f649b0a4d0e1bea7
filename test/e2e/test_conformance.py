"""One suite for the simulator's model API server and the real one, so that they cannot drift."""

import contextlib
import json
import subprocess
from urllib.parse import urlencode

import pytest

from harness import eventually

MERGE, JSON_PATCH = "application/merge-patch+json", "application/json-patch+json"
HOLD = "example.com/hold"


class Server:
    """`send` makes one exchange. CachedResults stand for any kind, and Queues for any status."""

    def __init__(self, namespace, send):
        self.namespace, self.send = namespace, send

    def call(self, method, path, body=None, kind="application/json", accept="*/*", **query):
        root = "/api/v1" if path.startswith("pods") else "/apis/pawl.dev/v1"
        target = f"{root}/namespaces/{self.namespace}/{path}?{urlencode(query)}"
        return self.send(method, target, kind, accept, "" if body is None else json.dumps(body))

    def ok(self, method, path, *args, **options):
        status, text = self.call(method, path, *args, **options)
        assert status < 300, text
        return json.loads(text)

    def refusal(self, method, path, *args, **options):
        status, text = self.call(method, path, *args, **options)
        return status, json.loads(text).get("reason")

    def exists(self, path):
        return self.call("GET", path)[0] == 200

    def queue(self, name, **metadata):
        return self.ok("POST", "queues", manifest("Queue", name, {}, **metadata))

    def names(self, **query):
        return [item["metadata"]["name"] for item in self.ok("GET", "queues", **query)["items"]]

    def release(self, path):
        self.ok("PATCH", path, {"metadata": {"finalizers": None}}, MERGE)


def manifest(kind, name, spec, **metadata):
    version = "v1" if kind == "Pod" else "pawl.dev/v1"
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": name} | metadata,
        "spec": spec,
    }


def pod(name, script, spec=None, **metadata):
    main = {"name": "main", "image": "busybox:1", "command": ["sh", "-c", script]}
    spec = {"restartPolicy": "Never", "containers": [main]} | (spec or {})
    return manifest("Pod", name, spec, **metadata)


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return [reference | {"controller": True, "blockOwnerDeletion": True}]


@pytest.fixture
def model(cluster):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([cluster.build / "sim-serve"], **pipes) as process:

        def send(*values):
            keys = ("method", "target", "contentType", "accept", "body")
            print(json.dumps(dict(zip(keys, values, strict=True))), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
            return reply["status"], reply["body"]

        yield Server("sim", send)


@pytest.fixture
def real(namespace):
    def send(method, target, kind, accept, body):
        with contextlib.closing(namespace.api.connect()) as connection:
            headers = namespace.api.headers | {"Content-Type": kind, "Accept": accept}
            connection.request(method, target, body or None, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    return Server(namespace.name, send)


@pytest.fixture(params=["model", "real"])
def server(request):
    return request.getfixturevalue(request.param)


def test_writes(server):
    made = server.ok("POST", "queues", manifest("Queue", "q", {}) | {"status": {"used": 7}})
    assert (made["spec"], made["status"]) == ({"slots": 1}, {"observedGeneration": -1, "rev": 0})
    assert server.refusal("POST", "queues", manifest("Queue", "q", {})) == (409, "AlreadyExists")
    assert server.refusal("POST", "queues", manifest("Queue", "Q_", {})) == (422, "Invalid")
    assert server.refusal("GET", "queues/none") == (404, "NotFound")
    server.ok("POST", "queues", manifest("Queue", "dry", {}), dryRun="All")
    assert not server.exists("queues/dry")

    def with_status(base, **metadata):
        status = {"observedGeneration": 1, "rev": 1}
        return base | {"metadata": base["metadata"] | metadata, "status": status}

    written = server.ok("PUT", "queues/q/status", with_status(made, labels={"a": "b"}))
    assert written["status"]["rev"] == 1
    assert (written["metadata"]["generation"], written["metadata"].get("labels")) == (1, None)
    version = written["metadata"]["resourceVersion"]
    assert server.ok("PUT", "queues/q/status", written)["metadata"]["resourceVersion"] == version
    assert server.refusal("PUT", "queues/q/status", with_status(made)) == (409, "Conflict")
    assert server.refusal("PUT", "queues/q/status", with_status(written, uid="x"))[0] == 409

    patched = server.ok("PATCH", "queues/q", {"spec": {"slots": 2}, "status": {"rev": 9}}, MERGE)
    assert (patched["metadata"]["generation"], patched["status"]["rev"]) == (2, 1)
    stale = {"metadata": {"resourceVersion": version}, "spec": {"slots": 3}}
    assert server.refusal("PATCH", "queues/q", stale, MERGE) == (409, "Conflict")
    assert server.refusal("PATCH", "queues/q", {"metadata": {"uid": "x"}}, MERGE)[0] == 422

    label = {"op": "add", "path": "/metadata/labels/pawl.dev~1a", "value": "b"}
    labels = {"op": "add", "path": "/metadata/labels", "value": {"c": "d"}}
    wrong_uid = {"op": "test", "path": "/metadata/uid", "value": "x"}
    assert server.refusal("PATCH", "queues/q", [label], JSON_PATCH)[0] == 422
    assert server.refusal("PATCH", "queues/q", [wrong_uid, labels], JSON_PATCH)[0] == 422
    patched = server.ok("PATCH", "queues/q", [labels, label], JSON_PATCH)
    assert patched["metadata"]["labels"] == {"c": "d", "pawl.dev/a": "b"}


def test_size_limits(server):
    def create(size):
        body = manifest("CachedResult", "big", {"outputs": {"text": "x" * size}})
        return server.call("POST", "cachedresults", body)

    assert create(3_200_000)[0] == 413
    status, text = create(1_700_000)
    assert status == 500
    assert "request is too large" in text


def test_deletion(server):
    uid = server.queue("q", finalizers=[HOLD])["metadata"]["uid"]
    status, text = server.call("DELETE", "queues/q", {"preconditions": {"uid": "x"}})
    assert (status, "UID" in text) == (409, True)
    held = server.ok("DELETE", "queues/q", {"preconditions": {"uid": uid}})["metadata"]
    assert (held["generation"], held["deletionGracePeriodSeconds"]) == (2, 0)
    more = {"metadata": {"finalizers": [HOLD, "example.com/more"]}}
    assert server.refusal("PATCH", "queues/q", more, MERGE)[0] == 422
    last = [{"op": "remove", "path": "/metadata/finalizers/0"}]
    reply = server.ok("PATCH", "queues/q", last, JSON_PATCH)["metadata"]
    assert (reply["resourceVersion"], reply.get("finalizers")) == (held["resourceVersion"], None)
    assert not server.exists("queues/q")
    server.queue("free")
    assert server.ok("DELETE", "queues/free")["kind"] == "Status"


def test_garbage_collection(server):
    for policy in ("Background", "Foreground", "Orphan"):
        name = policy.lower()
        server.queue(
            f"{name}-part", ownerReferences=owned_by(server.queue(name)), finalizers=[HOLD]
        )
        server.ok("DELETE", f"queues/{name}", {"propagationPolicy": policy})

    def metadata(name):
        return server.ok("GET", f"queues/{name}")["metadata"]

    eventually(lambda: "deletionTimestamp" in metadata("background-part"))
    eventually(lambda: "deletionTimestamp" in metadata("foreground-part"))
    eventually(lambda: not server.exists("queues/orphan"))
    assert not {"deletionTimestamp", "ownerReferences"} & metadata("orphan-part").keys()
    assert metadata("foreground")["finalizers"] == ["foregroundDeletion"]
    for name in ("background", "foreground", "orphan"):
        server.release(f"queues/{name}-part")
    eventually(lambda: server.names() == ["orphan-part"])


def test_lists_and_watches(server):
    for name, labels in {"c": {"n": "30"}, "a": {"n": "5", "done": "true"}, "b": {}}.items():
        server.queue(name, labels=labels)
    selected = {"done=true": "a", "done!=true": "bc", "n": "ac", "!n": "b", "n<10": "a"}
    for selector, names in selected.items():
        assert server.names(labelSelector=selector) == list(names)
    assert server.names(fieldSelector="metadata.name=b") == ["b"]
    only_metadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
    assert "spec" not in server.ok("GET", "queues", accept=only_metadata)["items"][0]

    first = server.ok("GET", "queues", limit=2)["metadata"]
    server.queue("d")
    server.ok("PATCH", "queues/b", {"spec": {"slots": 2}}, MERGE)
    left = server.ok("PATCH", "queues/b", {"metadata": {"labels": {"done": "true"}}}, MERGE)
    server.ok("PATCH", "queues/a", {"metadata": {"labels": {"done": None}}}, MERGE)
    server.ok("DELETE", "queues", labelSelector="n>10")
    assert server.names(limit=2, **{"continue": first["continue"]}) == ["c"]

    query = {"resourceVersion": first["resourceVersion"], "labelSelector": "done!=true"}
    _, text = server.call("GET", "queues", watch=1, timeoutSeconds=2, **query)
    events = [json.loads(line) for line in text.splitlines()]
    seen = " ".join(f"{event['type']}:{event['object']['metadata']['name']}" for event in events)
    assert seen == "ADDED:d MODIFIED:b DELETED:b ADDED:a DELETED:c"
    departed = events[2]["object"]["metadata"]
    assert departed["resourceVersion"] == left["metadata"]["resourceVersion"]
    assert "labels" not in departed


def test_pods(server, cluster):
    # The model is of 1.34, the first version whose kubelet says which generation it has seen.
    version = cluster.api.get("/version")
    tells_generation = int(version["minor"].rstrip("+")) >= 34

    def finished(name):
        found = server.ok("GET", f"pods/{name}")
        return found["status"]["phase"] in ("Succeeded", "Failed") and found

    def main(found):
        return found["status"]["containerStatuses"][0]["state"]["terminated"]

    server.ok("POST", "pods", pod("fails", "exit 3", finalizers=[HOLD]))
    grace = {"terminationGracePeriodSeconds": 2}
    server.ok("POST", "pods", pod("stopped", "sleep 600", grace, finalizers=[HOLD]))
    eventually(lambda: server.ok("GET", "pods/stopped")["status"]["phase"] == "Running")
    assert "kind" not in server.ok("GET", "pods")["items"][0]
    assert server.refusal("PATCH", "pods/stopped", {"spec": {"hostname": "x"}}, MERGE)[0] == 422

    assert server.ok("DELETE", "pods/stopped")["metadata"]["deletionGracePeriodSeconds"] == 2
    stopped = eventually(lambda: finished("stopped"))
    assert main(stopped)["exitCode"] > 128
    if tells_generation:
        assert stopped["status"]["observedGeneration"] == stopped["metadata"]["generation"] == 2
    eventually(lambda: not finished("stopped")["metadata"]["deletionGracePeriodSeconds"])

    failed = eventually(lambda: finished("fails"))
    assert (main(failed)["exitCode"], main(failed)["reason"]) == (3, "Error")
    assert server.ok("DELETE", "pods/fails")["metadata"]["deletionGracePeriodSeconds"] == 0
    if tells_generation:
        assert finished("fails")["status"]["observedGeneration"] == 1
    for name in ("stopped", "fails"):
        server.release(f"pods/{name}")
        assert not server.exists(f"pods/{name}")
