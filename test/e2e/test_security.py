"""What docs/security.md promises about namespaces, labels, owners and finalizers."""

import pytest
from environments import create, plain, role, settled
from pipelines import NAP, pipeline
from steps import IDLE, held, holding, release, step, step_reaches, timer

from harness import ApiError, workflow

ELSEWHERE = "../../other/workflows/x"
CLAIMS = {"pawl.dev/completed": "true", "pawl.dev/workflow": "x", "pawl.dev/step": "x"}
OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "x", "controller": True}
GRABBY = {
    "metadata": {
        "name": "x",
        "namespace": "default",
        "labels": CLAIMS | {"pawl.dev/role": "x", "pawl.dev/workers": "x", "team": "mine"},
        "annotations": {"pawl.dev/depth": "x"},
        "ownerReferences": [OWNER],
        "finalizers": [],
    }
}


def test_a_reference_is_a_name_in_the_same_namespace(namespace):
    for name in (ELSEWHERE, "other/x", "..", "x%2f"):
        for manifest in (
            workflow("w", {"pipeline": name}),
            workflow("w", {"resumeFrom": name}),
            workflow("w", NAP | {"queue": name}),
            workflow("w", NAP | {"workspace": {"claimName": name}}),
            workflow("w", {"steps": [step("a", queue=name)]}),
            pipeline("p", template=NAP, triggers=[{"upstream": {"pipeline": name}}]),
        ):
            with pytest.raises(ApiError, match=r"422.*should match"):
                namespace.create(manifest)


def test_what_the_schema_cannot_see_stays_in_the_namespace_too(namespace):
    operator = namespace.add_operator()
    proxy = namespace.add_proxy(operator)
    operator.start()
    nested = namespace.run(
        "nested", {"steps": [{"name": "a", "workflow": {"pipeline": ELSEWHERE}}]}
    )
    assert nested["status"]["reason"] == "InvalidSpec"

    for name, path in (
        ("dots", "/../../../../other/pods/x/proxy"),
        ("escaped", "/%2e%2e/%2e%2e/x"),
    ):
        create(namespace, name, [role("a", control={"port": 8080, "path": path})], state="Running")
    assert "control.path" in settled(namespace, "dots", "Error")["message"]
    assert "Not Implemented" in settled(namespace, "escaped", "Error")["message"]  # by its own pod

    paths = {call.path.partition("?")[0] for call in proxy.requests}
    assert any("/pods/escaped-a-0:8080/proxy/" in path for path in paths)
    for path in paths:
        assert f"/namespaces/{namespace.name}/" in path
        assert ".." not in path and "%2e" not in path.lower()


def test_a_pod_template_cannot_replace_what_pawl_relies_on(pawl):
    run = pawl.submit("run", {"steps": [held("a", pod=GRABBY)]})
    pawl.create(pipeline("pool", workers={"image": "busybox:1", "script": IDLE, "pod": GRABBY}))
    create(pawl, "rig", [plain("a", pod=GRABBY)], state="Running")

    for labels, kind, owner in (
        ({"workflow": "run", "step": "a"}, "Workflow", "run"),
        ({"pipeline": "pool"}, "ReplicaSet", "pool-workers-"),
        ({"environment": "rig", "role": "a"}, "Environment", "rig"),
    ):
        metadata = pawl.wait_pod(completed="false", **labels)["metadata"]
        assert metadata["namespace"] == pawl.name
        assert metadata["labels"]["team"] == "mine"
        own = metadata["labels"] | metadata.get("annotations", {})
        assert "x" not in (metadata["name"], *own.values())
        (reference,) = metadata["ownerReferences"]
        assert reference["kind"] == kind and reference["name"].startswith(owner)
    (pod,) = pawl.pods(workflow="run")
    assert pod["metadata"]["finalizers"] == ["pawl.dev/result"]
    assert pod["metadata"]["ownerReferences"][0]["uid"] == run["metadata"]["uid"]
    assert pod["spec"]["automountServiceAccountToken"] is False


def test_a_pod_with_a_steps_labels_is_not_that_step(pawl):
    real = held("a", 'echo v=real > "$PAWL_OUTPUT"', outputs={"v": "string"})
    pawl.submit("run", {"steps": [real, timer("b", after=["a"])]})
    name = holding(pawl, step="a")
    labels = pawl.get("pod", name)["metadata"]["labels"]
    script = "echo v=forged > /dev/termination-log"
    main = {"name": "main", "image": "busybox:1", "command": ["sh", "-c", script]}
    spec = {"restartPolicy": "Never", "containers": [main]}
    pawl.create({"kind": "Pod", "metadata": {"name": "forged", "labels": labels}, "spec": spec})
    forged = pawl.wait("pod", "forged", lambda pod: pod["status"]["phase"] == "Succeeded")

    pawl.operator.restart()  # Now it meets both pods at once, with nothing in memory.
    step_reaches(pawl, "run", "a", phase="Running", pod=name)
    release(pawl, name)
    entry = pawl.completed("run")["status"]["steps"]["a"]
    assert (entry["outputs"], entry["attempts"], entry["pod"]) == ({"v": "real"}, 1, name)
    pawl.kubectl("delete", "workflow", "run")
    pawl.wait_gone("pod", name)
    assert pawl.get("pod", "forged")["metadata"]["labels"] == forged["metadata"]["labels"]
