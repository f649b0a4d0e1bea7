"""A run from creation to deletion, with the operator up and down."""

import pytest
from steps import held, holding, phases, pod_spec, release, step, step_reaches, timer, verdict

from harness import condition, workflow

OUTPUT = {"outputs": {"v": "string"}}
WRITE = 'echo v=kept >"$PAWL_OUTPUT"'


def test_kill_9_starts_no_step_twice(pawl):
    chain = [step(f"s{n}", after=[f"s{n - 1}"] if n else []) for n in range(5)]
    pawl.submit("chain", {"steps": chain, "keepPods": "None"})
    for n in (0, 2, 4):
        # As soon as the step is on record: before its pod exists, or before its UID is stored.
        pawl.wait("workflow", "chain", lambda run, name=f"s{n}": run["status"]["steps"][name])
        pawl.operator.restart()
    pawl.succeeded("chain")
    assert pawl.starts() == {entry["name"]: 1 for entry in chain}


def test_what_happened_while_the_operator_was_down_is_read_rightly(pawl):
    """All four pods end in phase Succeeded and are deleted. Only two had finished their work."""
    names = ("done-deleted", "done-evicted", "deleted", "evicted")
    steps = [held(name, WRITE, retry={"delay": "10ms"}, **OUTPUT) for name in names]
    pawl.submit("blind", {"steps": steps})
    pods = {name: holding(pawl, step=name) for name in names}
    pawl.operator.kill()
    for name, pod in pods.items():
        if name.startswith("done"):
            release(pawl, pod)
            pawl.wait("pod", pod, lambda item: item["status"]["phase"] == "Succeeded")
        if name.endswith("evicted"):
            pawl.evict(pod)
        else:
            pawl.delete("pod", pod)
    for pod in pods.values():
        pawl.wait("pod", pod, lambda item: item["metadata"]["deletionGracePeriodSeconds"] == 0)
    pawl.operator.start()

    results = pawl.succeeded("blind")["status"]["steps"]
    assert all(entry["outputs"] == {"v": "kept"} for entry in results.values())
    assert pawl.starts() == {"done-deleted": 1, "done-evicted": 1, "deleted": 2, "evicted": 2}
    for pod in pods.values():
        pawl.wait_gone("pod", pod)


def test_names_do_not_collide_and_old_pods_are_not_adopted(pawl):
    pawl.submit("a-b", {"steps": [step("c")]})
    pawl.submit("a", {"steps": [step("b-c")]})
    first = pawl.submit("again", {"steps": [held("same", WRITE, **OUTPUT)]})
    old = holding(pawl, step="same")

    # Even with its finalizer stripped, so that the name is free while the old pod still runs.
    pawl.operator.kill()
    pawl.patch("workflow", "again", {"metadata": {"finalizers": None}})
    pawl.delete("workflow", "again")
    second = pawl.submit("again", {"steps": [step("same", 'echo v=new >"$PAWL_OUTPUT"', **OUTPUT)]})
    pawl.operator.start()

    assert first["metadata"]["uid"] != second["metadata"]["uid"]
    entry = pawl.succeeded("again")["status"]["steps"]["same"]
    assert (entry["outputs"], entry["attempts"]) == ({"v": "new"}, 1)
    pawl.wait_gone("pod", old)
    assert "deletionTimestamp" not in pawl.get("pod", entry["pod"])["metadata"]
    pawl.succeeded("a-b")
    pawl.succeeded("a")
    assert pawl.starts() == {"c": 1, "b-c": 1, "same": 2}


def test_suspend_launches_nothing_and_stops_nothing(pawl):
    pawl.submit("paused", {"suspend": True, "steps": [held("one"), step("two", after=["one"])]})
    pawl.wait("workflow", "paused", lambda run: run["status"]["reason"] == "Suspended")
    assert not pawl.pods()
    pawl.patch("workflow", "paused", {"spec": {"suspend": False}})
    pod = holding(pawl, step="one")
    pawl.patch("workflow", "paused", {"spec": {"suspend": True}})
    release(pawl, pod)
    step_reaches(pawl, "paused", "one", phase="Succeeded")
    assert not pawl.pods_seen(step="two")
    pawl.patch("workflow", "paused", {"spec": {"suspend": False}})
    pawl.succeeded("paused")


def test_finally_runs_once_however_a_run_ends(pawl):
    """Its pod is slow to start, and then fails, which must not hide the first cause."""
    tell = step(
        "tell",
        'echo "$SAID"; exit 9',
        inputs={"SAID": "[run.outcome, run.reason ?? '', run.failedSteps]"},
        pod=pod_spec(schedulingGates=[{"name": "slow"}]),
    )
    endings = {
        "passes": ({"steps": [timer("work")]}, "Succeeding", "Failed", "Error"),
        "fails": ({"steps": [step("work", "exit 3")]}, "HandlingFailure", "Failed", "Error"),
        "late": (
            {"steps": [held("work")], "timeout": "2s"},
            "HandlingFailure",
            "Failed",
            "Timeout",
        ),
        "cancelled": ({"steps": [held("work")]}, "Aborting", "Aborted", "Cancelled"),
    }
    for name, (spec, *_) in endings.items():
        pawl.submit(name, spec | {"finally": [tell]})
    pawl.submit("stuck", {"steps": [timer("work")], "finally": [tell], "finallyTimeout": "1s"})
    pawl.submit("unstarted", {"steps": [step("work")], "finally": [tell], "cancel": True})
    holding(pawl, workflow="cancelled", step="work")
    pawl.patch("workflow", "cancelled", {"spec": {"cancel": True}})

    for name, (_, phase, *_) in endings.items():
        run = step_reaches(pawl, name, "tell", reason="SchedulingGated")
        assert run["status"]["phase"] == phase
        pawl.patch("pod", run["status"]["steps"]["tell"]["pod"], {"spec": {"schedulingGates": []}})
    runs = {name: pawl.finished(name) for name in endings}
    for name, (_, _, phase, reason) in endings.items():
        assert verdict(runs[name]["status"]) == (phase, reason), name
    assert {name: pawl.step_logs(name, "tell").strip() for name in endings} == {
        "passes": '["Succeeded","",[]]',
        "fails": '["Failed","Error",["work"]]',
        "late": '["Failed","Timeout",[]]',
        "cancelled": '["Aborted","Cancelled",[]]',
    }
    assert "exit 9" in runs["passes"]["status"]["message"]
    assert "exit 3" in runs["fails"]["status"]["message"]
    assert phases(runs["cancelled"])["work"] == phases(runs["late"])["work"] == "Aborted"
    assert verdict(pawl.finished("stuck")["status"]) == ("Failed", "Timeout")
    assert pawl.finished("unstarted")["status"]["phase"] == "Aborted"
    assert pawl.starts(by="workflow", step="tell") == dict.fromkeys(endings, 1)
    assert not pawl.pods(workflow="stuck") + pawl.pods(workflow="unstarted")


def test_keep_pods(pawl):
    steps = [step("good"), step("bad", "exit 1", allowFailure=True)]
    kept = {"All": {"good", "bad"}, "Failed": {"bad"}, "None": set()}
    for policy in kept:
        pawl.submit(policy.lower(), {"steps": steps, "keepPods": policy})
    for policy, names in kept.items():
        pawl.completed(policy.lower())

        def are_kept(pods, names=names):
            return {pod["metadata"]["labels"]["pawl.dev/step"] for pod in pods} == names

        for pod in pawl.wait_list("pods", are_kept, workflow=policy.lower()):
            assert pod["metadata"]["labels"]["pawl.dev/completed"] == "true"
            assert not pod["metadata"].keys() & {"finalizers", "deletionTimestamp"}


@pytest.mark.operator_flags("--default-ttl=1s")
def test_finished_runs_expire(pawl):
    spec = {"steps": [timer("a")]}
    pawl.submit("named", spec)
    pawl.submit("later", spec | {"ttl": "1h"})
    pawl.submit("own", {"steps": [step("a")], "ttl": "1s"})
    generated = pawl.create(workflow("", spec) | {"metadata": {"generateName": "made-"}})
    pawl.wait_gone("workflow", generated["metadata"]["name"])
    pawl.wait_gone("workflow", "own")
    pawl.wait_list("pods", lambda pods: not pods)

    pawl.submit("overdue", spec | {"ttl": "2s"})
    pawl.wait_list("workflows", lambda runs: all(run["metadata"]["labels"] for run in runs))
    pawl.operator.restart()
    pawl.wait_gone("workflow", "overdue")
    assert "pawl.dev/expires" not in pawl.completed("named")["metadata"]["labels"]
    assert "pawl.dev/expires" in pawl.completed("later")["metadata"]["labels"]


def test_a_copy_of_a_completed_run_runs(pawl):
    original = workflow("original", {"steps": [step("a")], "ttl": "1h"})
    original["metadata"]["finalizers"] = ["example.com/audit"]
    pawl.create(original)
    run = pawl.completed("original")
    assert run["metadata"]["finalizers"] == ["example.com/audit"]

    def copy(name):
        # Were it taken at its word, this copy would have expired.
        labels = run["metadata"]["labels"] | {"pawl.dev/expires": "1"}
        metadata = {"name": name, "labels": labels, "annotations": run["metadata"]["annotations"]}
        pawl.create(run | {"metadata": metadata})

    copy("while-up")
    pawl.succeeded("while-up")
    pawl.operator.kill()
    copy("while-down")
    pawl.operator.start()
    pawl.succeeded("while-down")
    assert pawl.starts(by="workflow") == {"original": 1, "while-up": 1, "while-down": 1}


@pytest.mark.parametrize("operator", ["up", "down"])
def test_deletion_leaves_nothing_stuck(pawl, operator):
    modes = ("Background", "Foreground", "Orphan")
    for name in (*modes, "namespace"):
        pawl.submit(name.lower(), {"steps": [held("work")], "finally": [step("never")]})
    pods = {name: holding(pawl, workflow=name.lower()) for name in (*modes, "namespace")}

    def meanwhile(act):
        if operator == "down":
            pawl.operator.kill()
        act()
        if operator == "down":
            pawl.operator.start()

    def delete_runs():
        for mode in modes:
            pawl.delete("workflow", mode.lower(), propagationPolicy=mode)

    meanwhile(delete_runs)
    for mode in modes:
        pawl.wait_gone("workflow", mode.lower())
    assert not any(pawl.find("pod", pods[mode]) for mode in ("Background", "Foreground"))
    pawl.wait_list(
        "pods", lambda left: not any("finalizers" in p["metadata"] for p in left), workflow="orphan"
    )
    assert not pawl.pods_seen(step="never")
    assert condition(pawl.get("workflow", "namespace"), "Finished") != "True"

    def delete_namespace():
        pawl.api.request("DELETE", f"/api/v1/namespaces/{pawl.name}")
        pawl.wait_list("pods", lambda left: all(p["metadata"]["deletionTimestamp"] for p in left))

    meanwhile(delete_namespace)
    pawl.wait_gone("workflow", "namespace")
    pawl.wait_list("pods", lambda left: not left)
