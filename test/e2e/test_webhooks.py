"""The webhook receiver, as the account that its component gives it."""

import base64
import concurrent.futures
import contextlib
import hashlib
import hmac
import json
import time
import urllib.parse
from http.client import HTTPConnection

import pytest
from pipelines import GATE, NAP, approve, pipeline, reaches

from harness import eventually
from harness.cluster import run
from harness.installation import write_overlay
from harness.operator import Operator

TOKEN = "whsec_" + base64.b64encode(b"a token of these tests").decode()
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ON_PUSH = {
    "webhook": {"secretName": "git-hook"},
    "when": "trigger.body.ref == 'refs/heads/main'",
    "params": {"commit": "trigger.body.after"},
}
COMMIT = NAP | {"params": {"commit": ""}}


class Receiver(Operator):
    def __init__(self, pawl):
        super().__init__(pawl.cluster, pawl.name, pawl.directory / "receiver")
        self.program = pawl.cluster.build / "pawl-webhook"

    def _command(self, flags):
        return [self.program, f"--kubeconfig={self.kubeconfig}", f"--listen={self.address}"]

    def http(self, path):
        return super().http("/healthz" if path == "/readyz" else path)

    def post(self, body, headers, name="ci"):
        """(status, the answer's text)"""
        connection = HTTPConnection(self.address, timeout=30)
        try:
            connection.request("POST", f"/hooks/{self.namespace}/{name}", body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def starts(self, body, headers):
        status, text = self.post(body, headers)
        assert status == 201, text
        (name,) = json.loads(text)["started"]
        return name


@pytest.fixture
def receiver(pawl):
    named = {"metadata": {"name": "pawl-webhook"}}
    account = {"kind": "ServiceAccount", "name": "pawl-webhook", "namespace": pawl.name}
    rules = pawl.cluster.manifest("components/webhooks/rbac.yaml", "ClusterRole")["rules"]
    role = {"kind": "Role", "name": "pawl-webhook"}
    pawl.create({"kind": "ServiceAccount"} | named)
    pawl.create({"kind": "Role", "rules": rules} | named)
    pawl.create({"kind": "RoleBinding", "roleRef": role, "subjects": [account]} | named)
    secret = {"metadata": {"name": "git-hook"}, "stringData": {"token": TOKEN + "\n"}}
    pawl.create({"kind": "Secret"} | secret)
    user = f"--as=system:serviceaccount:{pawl.name}:pawl-webhook"
    eventually(lambda: not pawl.kubectl("get", "secret/git-hook", user, check=False).returncode)

    receiver = Receiver(pawl)
    path = pawl.path("serviceaccount", "pawl-webhook") + "/token"
    token = pawl.api.request("POST", path, {"spec": {}})["status"]["token"]
    receiver.write_kubeconfig(user={"token": token})
    pawl.operators.append(receiver)  # so that it is checked, shown on a failure, and stopped
    return receiver.start()


def push(commit, ref="refs/heads/main", **more):
    return json.dumps({"ref": ref, "after": commit} | more)


def signature(body, token=TOKEN):
    return hmac.new(token.encode(), body.encode(), hashlib.sha256).hexdigest()


def timed_signature(body, age=0):
    sent = str(int(time.time()) - age)
    key = base64.b64decode(TOKEN.removeprefix("whsec_"))
    digest = hmac.digest(key, f"msg-1.{sent}.{body}".encode(), "sha256")
    signatures = f"v1,AAAA v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": "msg-1", "webhook-timestamp": sent, "webhook-signature": signatures}


def test_a_git_push_starts_a_run(pawl, receiver, tmp_path):
    build = {"name": "build", "inputs": {"COMMIT": "params.commit"}, "script": 'echo "$COMMIT"'}
    template = COMMIT | {"steps": [build | {"image": "busybox:1"}]}
    pawl.apply(pipeline("ci", template=template, triggers=[ON_PUSH]))
    origin, work = tmp_path / "origin.git", tmp_path / "work"
    run("git", "init", "--bare", origin)
    hook = origin / "hooks" / "post-receive"
    hook.write_text(f"""#!/bin/sh
while read -r before after ref; do
  curl -sS --noproxy '*' -H 'Authorization: Bearer {TOKEN}' \\
    -d "{{\\"ref\\": \\"$ref\\", \\"before\\": \\"$before\\", \\"after\\": \\"$after\\"}}" \\
    http://{receiver.address}/hooks/{pawl.name}/ci
done
""")
    hook.chmod(0o755)
    git = ("git", "-C", work, "-c", "user.name=test", "-c", "user.email=test@example.com")
    run("git", "init", work)
    run(*git, "commit", "--allow-empty", "--message=First")
    said = run(*git, "push", origin, "HEAD:refs/heads/main", "HEAD:refs/heads/topic").stderr

    (started,) = pawl.list("workflows")
    name = started["metadata"]["name"]
    assert name in said
    pawl.succeeded(name)
    assert pawl.step_logs(name, "build") == run(*git, "rev-parse", "HEAD").stdout


def test_each_kind_of_sender_is_checked_and_refusals_are_alike(pawl, receiver):
    trigger = ON_PUSH | {"params": ON_PUSH["params"] | {"headers": "trigger.headers"}}
    trigger["params"]["event"] = "trigger.headers['X-Event'] ?? ''"
    template = NAP | {"params": {"commit": "", "event": "", "headers": {}}}
    pawl.apply(
        pipeline("ci", template=template, triggers=[trigger]),
        pipeline("plain", template=NAP),
        pipeline("keyless", template=NAP, triggers=[{"webhook": {"secretName": "absent"}}]),
    )
    body = push("a")
    refusals = [
        receiver.post(body, {}),
        receiver.post(body, {"X-Hub-Signature-256": "sha256=" + signature(body, "other")}),
        receiver.post(body + " ", {"X-Gitea-Signature": signature(body)}),
        receiver.post(body, {"X-Gitlab-Token": TOKEN[:-1]}),
        receiver.post(body, timed_signature(body, age=3600)),
        receiver.post(body, {"Authorization": "Bearer "}, "keyless"),
        *(receiver.post(body, BEARER, name) for name in ("absent", "plain", "keyless", "ci/x")),
    ]
    assert set(refusals) == {(403, '{"error":"refused"}\n')}
    # Before any of the body is sent.
    assert receiver.post(None, BEARER | {"Content-Length": str(2**20 + 1)})[0] == 413
    assert receiver.post(iter([b" " * 2**20, b"1"]), BEARER)[0] == 413
    assert receiver.post("{", BEARER)[0] == 400
    assert receiver.post(push(7), BEARER)[0] == 422
    status, text = receiver.post(push("a", extra=[{"pawlFile": "v1:u", "url": "s3://b/k"}]), BEARER)
    assert (status, "cannot name a file" in text) == (422, True)
    nothing = (200, '{"started":[],"repeated":[]}\n')
    assert receiver.post(push("a", "refs/heads/topic"), BEARER) == nothing
    assert receiver.post(body, BEARER | {"X-GitHub-Event": "ping"}) == nothing
    assert pawl.list("workflows") == []

    form = urllib.parse.urlencode({"payload": push("in a form+")})
    senders = {
        "github": (push("github"), {"X-Hub-Signature-256": "sha256=" + signature(push("github"))}),
        "in a form+": (form, {"X-Hub-Signature-256": "sha256=" + signature(form)}),
        "gitea": (push("gitea"), {"X-Gitea-Signature": signature(push("gitea"))}),
        "gitlab": (push("gitlab"), {"X-Gitlab-Token": TOKEN}),
        "signed": (push("signed"), timed_signature(push("signed"))),
        "bearer": (push("bearer"), BEARER),
    }
    for commit, (body, headers) in senders.items():
        name = receiver.starts(body, headers | {"x-EVENT": "push"})
        params = pawl.get("workflow", name)["spec"]["params"]
        assert (params["commit"], params["event"]) == (commit, "push")
        assert not params["headers"].keys() & {"authorization", "x-gitlab-token"}
        assert not any("signature" in header for header in params["headers"])
    assert TOKEN not in receiver.log()

    pawl.patch("pipeline", "ci", {"spec": {"suspend": True}})
    assert receiver.post(push("late"), BEARER) == (409, '{"error":"the Pipeline is suspended"}\n')


def test_a_repeated_delivery_starts_no_second_run(pawl, receiver):
    runs = pawl.record("workflows")
    spec = {"triggers": [ON_PUSH], "history": {"succeeded": 0}, "runName": "'ci-' + params.commit"}
    pawl.apply(pipeline("ci", template=COMMIT | GATE, **spec))
    delivery = (push("abc"), BEARER | {"X-GitHub-Delivery": "1"})
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: receiver.post(*delivery)[0], range(8)))
    assert sorted(answers) == [200] * 7 + [201]
    (name,) = [run["metadata"]["name"] for run in pawl.list("workflows")]
    assert name.startswith("ci-abc-")

    approve(pawl, name)
    pawl.wait_gone("workflow", name)
    receiver.restart()
    assert json.loads(receiver.post(*delivery)[1]) == {"started": [], "repeated": [name]}
    assert len({run["metadata"]["uid"] for run in runs.versions()}) == 1
    assert receiver.starts(push("abc"), BEARER | {"X-GitHub-Delivery": "2"}) != name


def test_a_newer_push_replaces_the_run_of_its_branch(pawl, receiver):
    trigger = {"webhook": ON_PUSH["webhook"], "params": {"ref": "trigger.body.ref"}}
    keyed = {"key": "params.ref", "policy": "Replace"}
    template = GATE | {"params": {"ref": ""}}
    pawl.apply(pipeline("ci", template=template, triggers=[trigger], concurrency=keyed))
    reaches(pawl, "ci", "Standby")
    topic = receiver.starts(push("t", "topic"), BEARER)
    *older, newest = (receiver.starts(push(commit), BEARER) for commit in "abc")
    assert [pawl.finished(name)["status"]["phase"] for name in older] == ["Aborted"] * 2
    for name in (topic, newest):
        approve(pawl, name)
        pawl.succeeded(name)
    pawl.wait("pipeline", "ci", lambda item: len(item["status"]["history"]["failed"]) == 2)


def test_no_2xx_comes_while_the_run_cannot_be_stored(pawl, receiver):
    pawl.apply(pipeline("ci", template=COMMIT, triggers=[ON_PUSH]))
    limit = {"hard": {"count/workflows.pawl.dev": "0"}}
    pawl.create({"kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": limit})
    probe = json.dumps(pipeline("probe", **NAP) | {"kind": "Workflow"})
    dry_run = ("create", "--dry-run=server", "--filename=-")
    eventually(lambda: pawl.kubectl(*dry_run, stdin=probe, check=False).returncode)
    status, text = receiver.post(push("a"), BEARER)
    assert (status, "quota" in text) == (503, True)

    pawl.delete("resourcequota", "none")
    eventually(lambda: not pawl.kubectl(*dry_run, stdin=probe, check=False).returncode)
    pawl.succeeded(receiver.starts(push("a"), BEARER))


@pytest.mark.exclusive
def test_the_installed_component_takes_a_delivery(cluster, image, namespace, tmp_path):
    components = [f"../pawl/manifests/components/{name}" for name in ("webhooks", "one-namespace")]
    overlay = {"namespace": namespace.name, "resources": ["../pawl/manifests"]}
    text = json.dumps(overlay | {"components": components})
    restricted = {"pod-security.kubernetes.io/warn": "restricted"}
    path = f"/api/v1/namespaces/{namespace.name}"
    patch = {"metadata": {"labels": restricted}}
    cluster.api.request("PATCH", path, patch, "application/merge-patch+json")
    assert cluster.kubectl("apply", "-k", write_overlay(tmp_path / "overlay", text)).stderr == ""
    namespace.kubectl("create", "secret", "generic", "git-hook", f"--from-literal=token={TOKEN}")
    namespace.apply(pipeline("ci", template=COMMIT, triggers=[ON_PUSH]))

    post = f"wget -qO- --header 'Authorization: Bearer {TOKEN}' --post-data '{push('a')}'"
    script = f"until {post} http://pawl-webhook/hooks/{namespace.name}/ci; do sleep 1; done"
    namespace.submit("sender", {"steps": [{"name": "post", "script": script}]})
    namespace.succeeded("sender")
    namespace.wait("pipeline", "ci", lambda item: item["status"]["successes"] == 1)


def test_stalled_and_hasty_senders_hold_up_no_other(pawl, receiver):
    pawl.apply(pipeline("ci", template=COMMIT, triggers=[ON_PUSH]))
    path = f"/hooks/{pawl.name}/ci"
    with contextlib.ExitStack() as stack:
        for _ in range(300):
            stalled = stack.enter_context(contextlib.closing(HTTPConnection(receiver.address)))
            stalled.request("POST", path, "{", BEARER | {"Content-Length": "100"})
        for _ in range(20):
            with contextlib.closing(HTTPConnection(receiver.address)) as hasty:
                hasty.request("POST", path, push("a"), {"X-Gitlab-Token": "wrong"})
        pawl.succeeded(receiver.starts(push("a"), BEARER))
        receiver.stop()
