"""Step templates: on the real API server, and in the plugin."""

import json

import pytest
import yaml
from steps import step_reaches

from harness import EXAMPLES, pawl_object, workflow
from harness.namespace import OPERATOR_ACCOUNT

SAY = {
    "requiredParams": ["text"],
    "step": {
        "inputs": {"TEXT": "params.text"},
        "script": 'echo "text=$TEXT" >> "$PAWL_OUTPUT"',
        "outputs": {"text": "string"},
    },
}


def reason_is(reason):
    return lambda run: run["status"]["reason"] == reason


def test_the_example_runs(pawl):
    pawl.apply(EXAMPLES / "templates.yaml")
    status = pawl.succeeded("templates")["status"]
    assert status["outputs"] == {"sevens": 271, "fives": 200, "ones": 111}
    assert status["stepTemplates"].keys() == {"namespace/count-matches"}
    assert status["definition"].count("grep -c") == 1
    assert len(pawl.list("workflows")) == 1
    assert (
        "ones<br>uses count-matches, Succeeded" in pawl.kubectl("pawl", "graph", "templates").stdout
    )


def test_a_run_waits_for_its_template_keeps_it_and_a_retry_sees_the_edit(pawl):
    steps = [
        {"name": "other", "sleep": "0s"},
        {"name": "go", "gate": {}},
        {"name": "say", "after": ["go"], "uses": "say", "with": {"text": "'hello'"}},
        {
            "name": "made",
            "workflow": {"from": "{steps: [{name: 'a', uses: 'say', with: {text: 'run.name'}}]}"},
        },
    ]
    spec = {"steps": steps, "outputs": {"text": "steps.say.outputs.text"}}
    started = pawl.kubectl("pawl", "run", "-f-", stdin=json.dumps(workflow("first", spec)))
    assert "StepTemplate say is not in the cluster" in started.stderr
    pawl.wait("workflow", "first", reason_is("TemplateMissing"))
    shown = " ".join(pawl.kubectl("pawl", "get", "first").stdout.split())
    assert "spec.steps[2].uses: waiting for StepTemplate say to be created" in shown
    assert "uses say" in shown

    pawl.apply(pawl_object("StepTemplate", "say", SAY))
    step_reaches(pawl, "first", "go", reason="AwaitingSignal")
    step_reaches(pawl, "first", "made", phase="Succeeded")
    pawl.patch(
        "steptemplate", "say", {"spec": {"step": {"inputs": {"TEXT": "upper(params.text)"}}}}
    )
    pawl.kubectl("pawl", "approve", "first")
    assert pawl.succeeded("first")["status"]["outputs"] == {"text": "hello"}

    rows = [
        " ".join(row.split())
        for row in pawl.kubectl("pawl", "retry", "first", "--dry-run").stdout.splitlines()
    ]
    assert {"other reuse it is unchanged", "say run its definition has changed"} <= set(rows)
    assert "made resume a template used inside it has changed" in rows
    pawl.submit("second", {"resumeFrom": "first", "signals": {"go": {"approved": True}}})
    assert pawl.succeeded("second")["status"]["outputs"] == {"text": "HELLO"}


def test_an_operator_with_roles_alone_needs_a_binding_only_for_cluster_templates(
    namespace, request
):
    name, cluster = namespace.name, namespace.cluster
    cleared = ("clustersteptemplate,clusterrole,clusterrolebinding", name, "--ignore-not-found")
    request.addfinalizer(lambda: cluster.kubectl("delete", *cleared))
    account = OPERATOR_ACCOUNT | {"name": "default", "namespace": name}
    rules = cluster.manifest("operator-rbac.yaml", "ClusterRole")["rules"]
    rules += cluster.manifest("operator-rbac.yaml", "Role")["rules"]
    namespace.create({"kind": "Role", "metadata": {"name": "rights"}, "rules": rules})
    binding = {"roleRef": {"kind": "Role", "name": "rights"}, "subjects": [account]}
    namespace.create({"kind": "RoleBinding", "metadata": {"name": "rights"}} | binding)
    operator = namespace.add_operator()
    namespace.add_proxy(operator).token = namespace.kubectl(
        "create", "token", "default"
    ).stdout.strip()
    operator.start()

    namespace.apply(
        pawl_object("StepTemplate", "nap", {"step": {"sleep": "0s"}}),
        pawl_object("ClusterStepTemplate", name, {"step": {"uses": "nap"}}),
    )
    namespace.submit("far", {"steps": [{"name": "a", "uses": f"cluster/{name}"}]})
    namespace.submit("near", {"steps": [{"name": "a", "uses": "nap"}]})
    namespace.succeeded("near")
    far = namespace.wait("workflow", "far", reason_is("TemplateDenied"))
    assert 'cannot get resource "clustersteptemplates"' in far["status"]["message"]

    cluster.kubectl(
        "create", "clusterrole", name, "--verb=get", "--resource=clustersteptemplates.pawl.dev"
    )
    cluster.kubectl(
        "create",
        "clusterrolebinding",
        name,
        f"--clusterrole={name}",
        f"--serviceaccount={name}:default",
    )
    assert namespace.succeeded("far")["status"]["stepTemplates"].keys() == {
        f"cluster/{name}",
        "namespace/nap",
    }


def test_a_pipeline_works_in_the_workspace_that_it_is_lent(pawl):
    read = {"image": "busybox:1", "script": "cat /workspace/note >> $PAWL_OUTPUT"}
    pawl.apply(
        pawl_object("StepTemplate", "read", {"step": read | {"outputs": {"text": "string"}}})
    )
    template = {
        "workspace": {"size": "1Mi"},
        "steps": [{"name": "read", "uses": "read"}],
        "outputs": {"text": "steps.read.outputs.text"},
    }
    pawl.apply(pawl_object("Pipeline", "reader", {"template": template}))
    steps = [
        {"name": "write", "script": "echo text=lent > /workspace/note"},
        {
            "name": "child",
            "after": ["write"],
            "workflow": {"pipeline": "reader", "workspace": "inherit"},
        },
    ]
    spec = {"workspace": {"size": "1Mi"}, "steps": steps}
    pawl.submit("lender", spec | {"outputs": {"text": "steps.child.outputs.text"}})
    assert pawl.succeeded("lender")["status"]["outputs"] == {"text": "lent"}
    assert len(pawl.list("pvc")) == 1


def test_an_environments_hook_uses_templates(pawl):
    pawl.apply(pawl_object("StepTemplate", "nap", {"step": {"sleep": "0s"}}))
    definition = {
        "templates": {
            "own": {"params": {"go": False}, "step": {"uses": "nap", "when": "params.go"}}
        },
        "steps": [{"name": "a", "uses": "own", "with": {"go": "params.number >= 0"}}],
    }
    hook = {
        "name": "h",
        "at": "BeforeDeploy",
        "inputs": {"number": "runNumber"},
        "workflow": definition,
    }
    role = {"name": "r", "replicas": 0, "image": "busybox:1", "script": "true"}
    pawl.apply(pawl_object("Environment", "rig", {"roles": [role], "hooks": [hook]}))
    pawl.wait_list(
        "workflows", lambda runs: runs[0]["status"]["steps"]["a"]["phase"] == "Succeeded"
    )


TEMPLATE_FILE = """\
apiVersion: pawl.dev/v1
kind: StepTemplate
metadata: {name: greet}
spec:
  params: {name: world}
  step:
    inputs: {NAME: params.nmae}
    script: echo "$NAME"
"""
RUN_FILE = """\
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: run}
spec:
  defaults: {image: "busybox:1"}
  steps:
  - name: a
    uses: greet
"""
FAULT = 'the template has no param "nmae"; did you mean "name"?'


def test_lint_and_the_operator_name_the_template_and_its_caller(pawl, tmp_path):
    template, run = tmp_path / "template.yaml", tmp_path / "run.yaml"
    template.write_text(TEMPLATE_FILE)
    run.write_text(RUN_FILE)
    inside = "spec.steps[0].uses: in StepTemplate greet, spec.step.inputs.NAME"

    lint = pawl.kubectl("pawl", "lint", "-f", run, "-f", template, check=False)
    assert lint.stdout.splitlines() == [
        f"{run}:8:5: error: {inside} ({template}:7:14): {FAULT}",
        f"{template}:7:14: error: spec.step.inputs.NAME: {FAULT}",
        "2 objects checked: 2 errors, 0 warnings",
    ]
    alone = pawl.kubectl("pawl", "lint", "-f", run)
    assert "warning: spec.steps[0].uses: StepTemplate greet is not in these files" in alone.stdout

    pawl.apply(template)
    refused = pawl.kubectl("pawl", "run", "-f", run, check=False)
    assert f"{inside}: {FAULT}" in " ".join(refused.stderr.split())
    assert not pawl.list("workflows")
    pawl.apply(run)
    status = pawl.finished("run")["status"]
    assert (status["reason"], status["message"]) == ("InvalidSpec", f"{inside}: {FAULT}")


@pytest.mark.parametrize(
    "step",
    [
        {"script": "s", "outputs": {"text": {"type": "string", "from": "stdout"}}},
        {"resources": {"limits": {"cpu": 1}}, "forEach": {"parallelism": 2}},
        {"script": "s", "inputs": {"WHY": "run.outcome", "WHICH": "index"}, "workspace": True},
        {"workflow": {"steps": [{"name": "a", "script": "s"}]}},
        {"uses": "elsewhere", "with": {"x": "params.x"}},
        {"script": "s", "inputs": {"X": "previous.x ?? iteration"}, "outputs": {"x": "int"}},
    ],
)
def test_lint_leaves_to_the_caller_what_a_caller_can_give(cluster, step):
    template = pawl_object("ClusterStepTemplate", "t", {"requiredParams": ["x"], "step": step})
    lint = cluster.kubectl(
        "pawl", "lint", "--strict", "-f-", stdin=yaml.dump(template), check=False
    )
    assert lint.stdout == "1 object checked: no problems\n"


def test_lint_and_graph_follow_a_pipeline_into_its_templates(cluster):
    steps = [
        {"name": "a", "uses": "cluster/ask"},
        {"name": "b", "sleep": "1s", "when": "steps.a.outputs.value"},
    ]
    ask = pawl_object("ClusterStepTemplate", "ask", {"step": {"gate": {}}})

    def files():
        return yaml.dump_all([pawl_object("Pipeline", "p", {"template": {"steps": steps}}), ask])

    assert (
        '{{"a<br>gate, uses cluster/ask"}}'
        in cluster.kubectl("pawl", "graph", "-f-", stdin=files()).stdout
    )
    steps[1]["when"] = "steps.a.outputs.answer"
    lint = cluster.kubectl("pawl", "lint", "-f-", stdin=files(), check=False)
    assert 'spec.template.steps[1].when: the only output of gate "a" is "value"' in lint.stdout


def test_lint_finds_a_cycle_with_no_caller(cluster):
    pair = [pawl_object("StepTemplate", a, {"step": {"uses": b}}) for a, b in ("ab", "ba")]
    lint = cluster.kubectl("pawl", "lint", "-f-", stdin=yaml.dump_all(pair), check=False)
    assert "spec.step: a cycle of templates: a -> b -> a" in lint.stdout


def test_lint_checks_the_templates_that_no_step_uses(cluster):
    def template(**step):
        return {"step": {"script": "s"} | step}

    child = {
        "templates": {"inner": template(uses="sound", **{"with": {"x": 1}})},
        "steps": [{"name": "b", "uses": "used"}],
    }
    spec = {
        "defaults": {"image": "i"},
        "templates": {
            "sound": template(inputs={"A": "item"}),
            "spare": template(inputs={"A": "params.none"}),
            "used": template(uses="deep"),
            "deep": template(when="1 +"),
        },
        "steps": [{"name": "a", "workflow": child}],
    }
    text = yaml.dump(pawl_object("Pipeline", "p", {"template": spec}))
    lint = cluster.kubectl("pawl", "lint", "-o=json", "-f-", stdin=text, check=False)
    assert lint.returncode == 1
    assert sorted(finding["field"] for finding in json.loads(lint.stdout)["problems"]) == [
        "spec.template.steps[0].workflow.steps[0].uses",
        "spec.template.steps[0].workflow.templates.inner.step.with.x",
        "spec.template.templates.spare.step.inputs.A",
    ]
