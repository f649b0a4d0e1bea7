"""Gates, and the signals that answer them."""

import json

from steps import step_of

from harness import REPO, condition, eventually, workflow


def test_a_signal_acts_once_whenever_it_comes(pawl):
    """Before its gate, amid a stream of status writes, twice, and under a repeated apply."""
    naps = [{"name": f"nap-{n}", "sleep": f"{20 * n + 1}ms"} for n in range(100)]
    gates = [
        {"name": "first", "gate": {"message": "Go?"}},
        {"name": "early", "after": ["first"], "gate": {}},
        {"name": "last", "after": ["early"] + [nap["name"] for nap in naps], "gate": {}},
    ]
    outputs = {"early": "steps.early.outputs.value", "first": "steps.first.outputs.value"}
    manifest = workflow("gates", {"steps": gates + naps, "outputs": outputs})
    pawl.apply(manifest)
    pawl.signal("gates", "early", value={"ticket": 7})
    pawl.signal("gates", "first")
    pawl.signal("gates", "first")
    change = json.dumps({"spec": {"signals": {"first": {"approved": False}}}})
    refused = pawl.kubectl("patch", "pwf", "gates", "--type=merge", "-p", change, check=False)
    assert "a signal is written once" in refused.stderr
    pawl.apply(manifest)

    pawl.signal("gates", "lats")
    run = pawl.wait("workflow", "gates", lambda run: run["status"]["reason"] == "UnknownSignal")
    assert 'no gate is named "lats"; did you mean "last"?' in run["status"]["message"]
    pawl.signal("gates", "last")
    run = pawl.succeeded("gates")
    assert run["status"]["outputs"] == {"early": {"ticket": 7}, "first": None}
    assert condition(run, "SignalsValid") == "False"


def test_a_gate_can_be_rejected_or_time_out(pawl):
    pawl.submit("late", {"steps": [{"name": "g", "gate": {}, "timeout": "300ms"}]})
    pawl.submit("no", {"steps": [{"name": "g", "gate": {}}]})
    pawl.signal("no", "g", approved=False, value="not on a Friday")
    status = pawl.finished("no")["status"]
    assert (status["reason"], status["message"]) == ("Rejected", "g: not approved: not on a Friday")
    assert pawl.finished("late")["status"]["reason"] == "Timeout"


def test_the_policy_lets_only_one_group_approve(pawl):
    pawl.cluster.kubectl("apply", "--filename", REPO / "manifests/policies/approvers.yaml")
    pawl.kubectl("label", "namespace", pawl.name, "pawl.dev/approvals=restricted")
    pawl.kubectl("create", "rolebinding", "edit", "--clusterrole=edit", "--user=dev")
    spec = {"steps": [{"name": "g", "gate": {}}, {"name": "h", "after": ["g"], "gate": {}}]}
    pawl.submit("guarded", spec)

    def patch(change, *flags):
        body = json.dumps({"spec": change})
        command = ("patch", "workflow", "guarded", "--type=merge", "-p", body, "--as=dev")
        return pawl.kubectl(*command, *flags, check=False)

    approval = {"signals": {"g": {"approved": True}}}
    eventually(lambda: "only the group" in patch(approval, "--dry-run=server").stderr)
    forged = json.dumps(workflow("forged", spec | approval))
    assert (
        "only the group"
        in pawl.kubectl("create", "-f-", "--as=dev", stdin=forged, check=False).stderr
    )
    for action in ("Skip", "Succeed"):
        assert "only the group" in patch({"commands": {"x": {"do": action, "step": "g"}}}).stderr
    passed = {"commands": {"a": {"do": "Succeed", "step": "g"}}}
    assert patch(passed, "--as-group=release-managers").returncode == 0
    assert patch(approval, "--as-group=release-managers").returncode == 0
    pawl.wait("workflow", "guarded", lambda run: step_of(run, "h"))
    assert patch({"commands": {"b": {"do": "Restart", "step": "h"}}}).returncode == 0
    assert patch({"cancel": True}).returncode == 0
    assert pawl.completed("guarded")["status"]["phase"] == "Aborted"
