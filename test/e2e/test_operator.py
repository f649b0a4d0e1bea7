"""The operator as a program: its start, its stop, its Lease, and what it tidies up."""

import re
import socket
import time

import pytest

from harness import Api, ApiError, chain, eventually
from harness.cluster import run
from harness.proxy import DROP

RESULT = "pawl.dev/result"
NAP = {"steps": [{"name": "nap", "sleep": "1ms"}]}
HOLD = {"name": "hold", "gate": {"message": "Go on?"}}


def token_for(namespace, account_namespace, account, **spec):
    path = f"/api/v1/namespaces/{account_namespace}/serviceaccounts/{account}/token"
    return namespace.api.request("POST", path, {"spec": spec})["status"]["token"]


def last_words(operator):
    """Starts an operator that must give up, and returns its only line above the level info."""
    before = len(operator.log())
    assert operator.start(wait=False).wait_exit() == 1
    lines = operator.log()[before:].splitlines()
    assert [line for line in lines if not re.search(r"\binfo\b", line, re.IGNORECASE)] == lines[-1:]
    return lines[-1]


def holder(namespace):
    leases = namespace.list("leases")
    return leases[0]["spec"].get("holderIdentity") if leases else None


def terms(operator):
    return operator.log().count("leading")


def test_a_bad_command_line_gives_one_clear_line(cluster, tmp_path):
    def start(*flags):
        return run(cluster.build / "pawl-operator", *flags, check=False, env=cluster.env)

    (tmp_path / "broken").write_text("clusters: [")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flag, code, words in (
            ("--namespce=a", 2, "did you mean --namespace?"),
            (f"--kubeconfig={tmp_path}/absent", 1, f"{tmp_path}/absent"),
            (f"--kubeconfig={tmp_path}/broken", 1, f"{tmp_path}/broken"),
            ("--context=absent", 1, "absent"),
            (f"--state-dir={tmp_path}/absent", 1, "--state-dir"),
            (f"--listen=127.0.0.1:{taken.getsockname()[1]}", 1, "--listen"),
        ):
            result = start(flag)
            assert (result.returncode, result.stderr.count("\n")) == (code, 1), result.stderr
            assert words in result.stderr
    assert re.fullmatch(r"pawl-operator \d+\.\d+\.\d+\n", start("--version").stdout)
    assert "--leader-elect" in start("--help").stdout


def test_missing_crds_or_rights_give_one_clear_line(namespace):
    without_crds = namespace.add_operator()
    namespace.add_proxy(without_crds).rule = lambda call: 404 if "/pawl.dev/" in call.path else None
    assert "kubectl apply -f crds/" in last_words(without_crds)

    nobody = {"token": token_for(namespace, namespace.name, "default")}
    for flag, words in (("--leader-elect=false", "cannot list"), ("--leader-elect=true", "Lease")):
        operator = namespace.add_operator(flag)
        operator.write_kubeconfig(user=nobody)
        line = last_words(operator)
        assert words in line
        assert "manifests/operator-rbac.yaml" in line


def test_an_api_server_that_is_down_is_waited_for(namespace):
    operator = namespace.add_operator("--leader-elect=true")
    proxy = namespace.add_proxy(operator)

    def outage(until):
        proxy.rule = lambda _: DROP
        proxy.cut()
        eventually(until)
        assert operator.http("/readyz") == (503, "Error\n")
        assert operator.http("/healthz")[0] == 200
        proxy.rule = lambda _: None

    namespace.submit("held", {"steps": [HOLD]})
    proxy.rule = lambda _: DROP
    operator.start(wait=False)
    outage(until=lambda: "waiting for the API server" in operator.log())
    assert operator.address in operator.log()
    namespace.wait("workflow", "held", lambda held: held["status"]["phase"] == "Running")

    lease_has_run_out = time.monotonic() + 16
    outage(until=lambda: time.monotonic() > lease_has_run_out)
    namespace.signal("held", "hold")
    assert "failedAttempts" not in namespace.succeeded("held")["status"]
    assert terms(operator) == 1

    operator.stop()
    assert holder(namespace) is None


def test_a_rotated_token_is_picked_up(namespace):
    secrets = "/api/v1/namespaces/pawl-system/secrets"
    namespace.api.request("POST", secrets, {"metadata": {"name": namespace.name}})
    bound = {"apiVersion": "v1", "kind": "Secret", "name": namespace.name}
    old = token_for(namespace, "pawl-system", "pawl-operator", boundObjectRef=bound)
    file = namespace.directory / "token"
    file.write_text(old)
    operator = namespace.add_operator()
    operator.write_kubeconfig(user={"tokenFile": str(file)})
    try:
        operator.start()
    finally:
        namespace.api.request("DELETE", f"{secrets}/{namespace.name}")
    file.write_text(namespace.cluster.operator_token)

    def is_revoked():
        try:
            Api(namespace.cluster.endpoint, {"token": old}).get("/api")
        except ApiError as error:
            return error.code == 401
        return False

    eventually(is_revoked)
    namespace.submit("after", NAP)
    namespace.succeeded("after")


def test_a_standby_takes_over_from_a_frozen_or_stopped_leader(namespace):
    first, second = (namespace.add_operator("--leader-elect=true") for _ in range(2))
    first_proxy, second_proxy = namespace.add_proxy(first), namespace.add_proxy(second)
    first.start()
    second.start()
    namespace.submit("run", {"steps": [HOLD, *chain(2, after="hold")]})
    namespace.wait("workflow", "run", lambda held: held["status"]["steps"]["hold"])
    assert all("/leases/" in request.path for request in second_proxy.requests)

    # It wakes to find the approval, and with it two pods to create.
    first.freeze()
    namespace.signal("run", "hold")
    namespace.completed("run")
    sent = len(first_proxy.requests)
    first.thaw()
    assert first.wait_exit() == 1
    assert "lost the Lease" in first.log()
    assert [request for request in first_proxy.requests[sent:] if request.is_write] == []
    assert namespace.starts() == {"s0": 1, "s1": 1}

    first.start()
    record = namespace.record("leases")
    second.stop()
    eventually(lambda: terms(first) == 2)
    assert any("holderIdentity" not in lease["spec"] for lease in record.versions())


@pytest.mark.slow
def test_takeover_times(namespace, capsys):
    leader, standby = (namespace.add_operator("--leader-elect=true").start() for _ in range(2))
    for way, promised_seconds in (("stop", 3), ("kill", 20)) * 3:
        namespace.submit(name := f"run-{terms(leader) + terms(standby)}", {"steps": [HOLD]})
        namespace.wait("workflow", name, lambda held: held["status"]["steps"]["hold"])
        began = time.monotonic()
        getattr(leader, way)()
        namespace.signal(name, "hold")
        namespace.succeeded(name)
        with capsys.disabled():
            took = time.monotonic() - began
            print(f"\nworking again {took:.1f} s after a {way} (target {promised_seconds} s)")
        leader, standby = standby, leader.start()


@pytest.mark.slow
def test_a_silent_connection_is_noticed(namespace, capsys):
    operator = namespace.add_operator()
    proxy = namespace.add_proxy(operator)
    operator.start()
    namespace.submit("held", {"steps": [HOLD]})
    namespace.wait("workflow", "held", lambda held: held["status"]["steps"]["hold"])
    began = time.monotonic()
    proxy.silence()
    namespace.signal("held", "hold")
    namespace.succeeded("held")
    assert "went silent" in operator.log()
    with capsys.disabled():
        print(f"\nworking again {time.monotonic() - began:.1f} s after silence (target 60 s)")


def test_a_crash_note_counts_one_failed_round(namespace):
    record = namespace.record("workflows")
    suspect = namespace.submit("suspect", NAP)
    operator = namespace.add_operator()
    (operator.directory / "state" / "crashed-uid").write_text(suspect["metadata"]["uid"])
    operator.start()
    assert "failedAttempts" not in namespace.succeeded("suspect")["status"]
    statuses = [version.get("status", {}) for version in record.versions()]
    (failed,) = [status for status in statuses if "failedAttempts" in status]
    assert failed["failedAttempts"] == 1
    assert "crashed" in failed["message"]


def test_the_janitor_frees_pods_that_no_run_will(pawl):
    def leave_pod(name, owner=None):
        metadata = {"name": name, "labels": {"pawl.dev/completed": "false"}, "finalizers": [RESULT]}
        if owner:
            reference = {"apiVersion": "pawl.dev/v1", "kind": "Workflow", "controller": True}
            metadata["ownerReferences"] = [reference | {"name": owner[0], "uid": owner[1]}]
        spec = {"schedulerName": "none", "containers": [{"name": "main", "image": "busybox:1"}]}
        pawl.create({"kind": "Pod", "metadata": metadata, "spec": spec})

    pawl.submit("done", NAP)
    leave_pod("stray", ("done", pawl.completed("done")["metadata"]["uid"]))
    leave_pod("of-a-namesake", ("done", "another-uid"))
    leave_pod("of-a-deleted-run", ("gone", "some-uid"))
    leave_pod("orphan")
    (orphan,) = pawl.wait_list(
        "pods", lambda pods: len(pods) == 1 and "finalizers" not in pods[0]["metadata"]
    )
    assert orphan["metadata"]["name"] == "orphan"
    assert orphan["metadata"]["labels"]["pawl.dev/completed"] == "true"


def test_the_sweep_deletes_what_expired_and_runs_what_was_copied(namespace):
    for name, expires in (("old", 1), ("fresh", int(time.time()) + 3600)):
        metadata = {"name": name, "labels": {"pawl.dev/expires": str(expires)}}
        entry = {"apiVersion": "pawl.dev/v1", "kind": "CachedResult", "spec": {}}
        namespace.create(entry | {"metadata": metadata})
    namespace.add_operator().start()
    for name, ttl in (("kept", "1h"), ("brief", "1s"), ("longer", "7s")):
        namespace.submit(name, NAP | {"ttl": ttl})

    kept = namespace.completed("kept")
    labels = kept["metadata"]["labels"] | {"pawl.dev/expires": "1"}
    metadata = {"name": "copy", "labels": labels, "annotations": kept["metadata"]["annotations"]}
    namespace.create(kept | {"metadata": metadata, "spec": NAP})
    namespace.succeeded("copy")
    assert "pawl.dev/expires" not in namespace.completed("copy")["metadata"]["labels"]

    for kind, name in (("workflow", "brief"), ("workflow", "longer"), ("cachedresult", "old")):
        namespace.wait_gone(kind, name)
    assert [item["metadata"]["name"] for item in namespace.list("workflows")] == ["copy", "kept"]
    assert namespace.find("cachedresult", "fresh")
