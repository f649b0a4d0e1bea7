"""The Store's own pods: its checks and its sweeps."""

import time

import pytest
from stores import claim, restrict, store, wait_reason

from harness import condition, eventually
from harness.s3 import READ_ONLY_KEY

pytestmark = pytest.mark.usefixtures("helper_image")


def file_id(seconds):
    digits = ""
    while seconds:
        seconds, digit = divmod(seconds, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{digits}-abcdefghi"


def test_ready_names_what_is_wrong_and_recovers(pawl, bucket):
    restrict(pawl)
    pawl.create(bucket.secret("good"))
    pawl.create(bucket.secret("reader", key=READ_ONLY_KEY))
    pawl.create(bucket.secret(secret="not-the-secret"))
    closed = bucket.endpoint.rpartition(":")[0] + ":1"
    pawl.create(bucket.store())
    pawl.create(bucket.store("no-bucket", s3={"bucket": "nowhere", "secretName": "good"}))
    pawl.create(bucket.store("no-secret", s3={"secretName": "absent"}))
    pawl.create(bucket.store("read-only", s3={"secretName": "reader"}))
    pawl.create(bucket.store("no-server", s3={"endpoint": closed, "secretName": "good"}))
    pawl.create(bucket.store("no-scheme", s3={"endpoint": "user:password@host"}))

    assert "not-the-secret" not in wait_reason(pawl, "StoreDenied")["message"]
    pawl.apply(bucket.secret())
    for name, reason, words in (
        ("no-bucket", "StoreInvalid", "nowhere"),
        ("no-secret", "StoreInvalid", "absent"),
        ("read-only", "StoreDenied", "checks/ready"),
        ("no-server", "StoreUnavailable", closed.rpartition("/")[2].partition(":")[0]),
        ("no-scheme", "InvalidSpec", "spec.s3.endpoint: must read like"),
    ):
        message = wait_reason(pawl, reason, name)["message"]
        assert words in message and "password" not in message
        pawl.delete("store", name)

    assert "message" not in wait_reason(pawl, "Checked")
    assert bucket.keys(f"{pawl.name}/default/") == []

    def reasons():
        return {event["reason"] for event in pawl.list("events", "involvedObject.name=default")}

    eventually(lambda: reasons() >= {"StoreDenied", "Ready"})


def test_a_fresh_claim_of_root_becomes_usable(pawl):
    restrict(pawl)
    pawl.create(store(claimName="data"))
    assert "no claim named data" in wait_reason(pawl, "ClaimMissing")["message"]
    pawl.create(claim("data"))
    status = wait_reason(pawl, "Checked")
    assert status["claimName"] == "data" and status["singleNode"]

    # Another user, whose pod has no fsGroup, can write there now.
    other = {"spec": {"securityContext": {"runAsUser": 1234, "runAsGroup": 1234}}}
    pawl.patch("store", "default", {"spec": {"pod": other}})
    wait_reason(pawl, "Checked")
    contexts = [pod["spec"]["securityContext"] for pod in pawl.pods_seen()]
    assert [context.get("fsGroup") for context in contexts] == [None, 65532, None]
    pawl.wait_list("pods", lambda pods: not pods)


def test_a_claim_with_other_files_is_left_as_it_is(pawl):
    pawl.create(claim("data"))
    pawl.submit("fill", {"workspace": {"claimName": "data"}, "steps": [FILL]})
    pawl.succeeded("fill")
    pawl.create(store(claimName="data"))
    assert "holds other files" in wait_reason(pawl, "StoreDenied")["message"]
    assert not any("fsGroup" in pod["spec"].get("securityContext", {}) for pod in pawl.pods_seen())


FILL = {"name": "a", "script": "echo mine > /workspace/notes"}


def test_a_sweep_removes_only_what_is_old_and_pawls_own(pawl, bucket):
    root, now = f"{pawl.name}/default", int(time.time())
    old, young = f"{root}/files/{file_id(now - 7200)}", f"{root}/files/{file_id(now - 600)}"
    log = f"{root}/logs/gone/{now}-1-2/a.-.1.{now}.log"
    foreign = [f"{root}/files/model.pkl", "releases/1", f"{pawl.name}/other/files/{file_id(9)}"]
    for key in (old, young, log, *foreign):
        bucket.put(key, "x")
    pawl.create(bucket.secret())
    created = pawl.submit("waits", {"steps": [{"name": "a", "gate": {}}]})["metadata"]
    pawl.wait("workflow", "waits", lambda run: run["status"]["phase"] == "Running")

    def sweep(retention):
        """Any edit of the spec brings a sweep."""
        edit = {"spec": {"retention": retention, "pod": {"metadata": {"labels": {"at": stamp()}}}}}
        generation = pawl.patch("store", "default", edit)["metadata"]["generation"]

        def is_swept(item):
            is_current = item["status"]["observedGeneration"] == generation
            return is_current and condition(item, "Swept") == "True"

        return pawl.wait("store", "default", is_swept)["status"]

    def stamp():
        return str(time.time_ns())

    pawl.create(bucket.store())
    sweep("1h")
    assert bucket.keys() == sorted([young, log, *foreign])

    status = sweep("1s")
    assert status["heldBackBy"] == "waits"
    assert status["removedBefore"] < created["creationTimestamp"]
    assert not bucket.keys(young)

    bucket.put(log, "x")
    written = time.time()
    pawl.patch("workflow", "waits", {"spec": {"cancel": True}})
    pawl.finished("waits")
    eventually(lambda: time.time() > written + 2, "the log to be past its retention")
    assert "heldBackBy" not in sweep("1s")
    assert bucket.keys() == sorted(foreign)
