"""Examples that span several features give the results that they promise."""

import pytest
from steps import step_of

from harness import EXAMPLES


def test_the_ci_example_builds_serves_and_tests_as_a_plain_user(pawl):
    pawl.apply(EXAMPLES / "ci.yaml")
    run = pawl.succeeded("ci")
    assert pawl.step_logs("ci", "test").startswith(run["status"]["outputs"]["checksum"])
    assert pawl.step_logs("ci", "report") == "Succeeded; failed steps: []\n"
    assert step_of(run, "server")["phase"] == "Succeeded"
    assert pawl.starts() == {"build": 1, "lint": 1, "server": 1, "test": 1, "report": 1}
    assert all(pod["spec"]["affinity"]["podAffinity"] for pod in pawl.pods_seen())

    claim = run["status"]["workspace"]["claimName"]
    pawl.kubectl("delete", "workflow", "ci")
    pawl.wait_gone("persistentvolumeclaim", claim)


def test_the_scatter_gather_example_counts_over_files(pawl):
    pawl.apply(EXAMPLES / "scatter-gather.yaml")
    outputs = pawl.succeeded("scatter-gather")["status"]["outputs"]
    assert outputs == {"errors": 428, "perPart": [142, 143, 143]}


def test_the_sweep_example_releases_its_best_model_once_approved(pawl):
    pawl.apply(EXAMPLES / "sweep.yaml")
    run = pawl.wait("workflow", "sweep", lambda run: run["status"]["reason"] == "AwaitingSignal")
    assert run["status"]["message"] == "approve: Release a model with loss 0?"
    assert "approval: Release a model with loss 0?" in pawl.kubectl("pawl", "get", "sweep").stdout
    pawl.signal("sweep", "approve", value="production")
    outputs = pawl.succeeded("sweep")["status"]["outputs"]
    assert outputs["losses"] == pytest.approx([8.3013, 0.2304, 4.0113, 0], abs=0.01)
    log = pawl.step_logs("sweep", "release")
    assert log == "releasing the model of 20 epochs at rate 0.3 to production\n"
