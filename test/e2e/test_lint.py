"""`kubectl pawl lint` gives the cluster's verdict, with no cluster."""

import json

import yaml

from harness import EXAMPLES

HEAD = "apiVersion: pawl.dev/v1\nkind: {}\nmetadata: {{name: {}}}\nspec:\n"
STEP = "{name: a, sleep: 1s}"
POD = "name: a, image: i, script: s"
# The kind, the field that both must name, and the spec.
BROKEN = [
    ("Workflow", "spec.steps[0].scirpt", "steps: [{name: a, image: i, scirpt: s}]"),
    ("Workflow", "spec.steps[0].image", "steps: [{name: a, image: 1.5, script: s}]"),
    ("Workflow", "spec.steps[0].name", "steps: [{name: A, sleep: 1s}]"),
    ("Workflow", "spec.steps[0].sleep", "steps: [{name: a, sleep: 1 hour}]"),
    ("Workflow", "spec.keepPods", f"{{keepPods: all, steps: [{STEP}]}}"),
    ("Workflow", "spec.parallelism", f"{{parallelism: 0, steps: [{STEP}]}}"),
    ("Workflow", "spec.steps", "steps: []"),
    ("Workflow", "spec.steps[1].name", f"steps: [{STEP}, {STEP}]"),
    ("Workflow", "spec.steps[0].after[0]", "steps: [{name: a, gate: {}, after: [b]}]"),
    (
        "Workflow",
        "spec.steps[1].after[0]",
        "steps: [{name: a, gate: {}, after: [b]}, {name: b, gate: {}, after: [a]}]",
    ),
    ("Workflow", "spec.steps[0].when", "steps: [{name: a, gate: {}, when: 1 +}]"),
    ("Workflow", "spec.steps[0].when", "steps: [{name: a, gate: {}, when: !params.x }]"),
    ("Workflow", "spec.steps[0].inputs.false", f"steps: [{{{POD}, inputs: {{n: 1}}}}]"),
    ("Workflow", "spec.steps[0].forEach.count", f"steps: [{{{POD}, forEach: {{count: -1}}}}]"),
    ("Workflow", "spec.params.p", f"{{params: {{p: ''}}, requiredParams: [p], steps: [{STEP}]}}"),
    (
        "Workflow",
        "spec.steps[0].workflow.steps[0].slep",
        "steps: [{name: a, workflow: {steps: [{name: b, gate: {}, slep: 1s}]}}]",
    ),
    (
        "Pipeline",
        "spec.triggers[0].cron.schedule",
        f"{{template: {{steps: [{STEP}]}}, triggers: [{{cron: {{schedule: '61 * * * *'}}}}]}}",
    ),
    (
        "Pipeline",
        "spec.triggers[0].cron.timeZone",
        f"{{template: {{steps: [{STEP}]}},"
        " triggers: [{cron: {schedule: '@daily', timeZone: Mars/Base}}]}",
    ),
    (
        "Pipeline",
        "spec.template.steps[0].when",
        "template: {steps: [{name: a, gate: {}, when: x}]}",
    ),
    ("Environment", "spec.roles[1].name", "roles: [{name: a, image: i}, {name: a, image: i}]"),
    ("Environment", "spec.roles[0].after[0]", "roles: [{name: a, image: i, after: [b]}]"),
    ("Environment", "spec.state", "{state: Started, roles: [{name: a, image: i}]}"),
    ("Queue", "spec.slots", "slots: -1"),
]
TRICKY = """\
# Comments, anchors and merge keys, and YAML 1.1's scalars.
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: tricky}
spec:
  params:
    scalars: [yes, Off, y, 010, 0o17, 0x1F, 0b11, 08, 1_000, 1.10, 1e3, .5, +1, 2024-01-02, "é😀"]
    time: 1:30
    keys: {on: 1, 2: 2, 1.5: 3}
    tags: [!x a, !!str 1, !!int "2", ! 3]
    base: &base {a: 1, b: 1}
    merged: {a: 0, <<: [{b: 2}, *base], c: 3}
    twice: {a: 1, a: 2}
    text: |
      two
      lines
  steps: [{name: a, sleep: 1s}]
"""


def lint(cluster, *args, stdin=None):
    result = cluster.kubectl("pawl", "lint", "-o", "json", *args, stdin=stdin, check=False)
    report = json.loads(result.stdout)
    errors = [entry for entry in report["problems"] if entry["severity"] == "error"]
    assert result.returncode == (1 if errors else 0)
    return report


def test_every_example_passes_lint_and_the_api_server(namespace):
    report = lint(namespace.cluster, "-f", EXAMPLES)
    assert report["problems"] == []
    accepted = namespace.kubectl("apply", "--dry-run=server", "-o", "name", "-f", EXAMPLES).stdout
    assert report["objects"] == accepted.count(".pawl.dev/") > 0


def test_lint_and_the_cluster_refuse_the_same_field(pawl):
    texts = [f"{HEAD.format(kind, f'c{n}')}  {spec}\n" for n, (kind, _, spec) in enumerate(BROKEN)]
    stream = "---\n".join(texts)
    found = lint(pawl.cluster, "-f", "-", stdin=stream)["problems"]
    errors = [(entry["line"], entry["field"]) for entry in found if entry["severity"] == "error"]
    assert errors == [(6 * n + 5, field) for n, (_, field, _) in enumerate(BROKEN)]

    refusals = pawl.apply(stream, check=False).stderr
    for n, (kind, field, _) in enumerate(BROKEN):
        if pawl.find(kind, f"c{n}"):
            failed = pawl.wait(
                kind, f"c{n}", lambda item: item["status"]["reason"] == "InvalidSpec"
            )
            assert field in failed["status"]["message"]
        else:
            assert field in refusals
    assert pawl.pods() == []


def test_a_file_is_read_as_kubectl_reads_it(namespace, tmp_path):
    path = tmp_path / "tricky.yaml"
    path.write_text(TRICKY)
    by_kubectl = namespace.kubectl("create", "--dry-run=server", "-o", "json", "-f", path).stdout
    expected = json.loads(by_kubectl)["spec"]
    for content in (
        TRICKY.encode(),
        TRICKY.replace("\n", "\r\n").encode("utf-8-sig"),
        TRICKY.encode("utf-16"),
        json.dumps(json.loads(by_kubectl), indent="\t").encode(),
    ):
        path.write_bytes(content)
        run = namespace.kubectl("pawl", "run", "-f", path, "-o", "yaml").stdout
        assert yaml.safe_load(run)["spec"] == expected


def test_findings_give_file_line_column_and_fix(cluster, tmp_path):
    path = tmp_path / "run.yaml"
    path.write_text(
        HEAD.format("Workflow", "run") + "  params: {version: 1.10}\n"
        "  steps:\n"
        "  - &step {name: build, image: i, script: s, retry: {factor: 1.50, limt: 1}}\n"
        "  - {<<: *step, name: test, after: [biuld]}\n"
        "---\n"
        "{apiVersion: v1, kind: ConfigMap, data: {n: 1.10}}\n"
        "---\n"
        "{apiVersion: pawl.dev/v1, kind: Workflw}\n"
        "---\n"
        "a: b: c\n"
    )
    result = cluster.kubectl("pawl", "lint", "-f", path, "-f", tmp_path / "none", check=False)
    assert result.returncode == 1
    assert result.stdout.replace(f"{tmp_path}/", "").splitlines() == [
        "none: error: No such file or directory",
        "run.yaml:5:21: warning: spec.params.version: YAML reads 1.10 as 1.1;"
        " if it is text, put it in quotes",
        'run.yaml:7:68: error: spec.steps[0].retry.limt: unknown field; did you mean "limit"?',
        'run.yaml:8:37: error: spec.steps[1].after[0]: no step is named "biuld";'
        ' did you mean "build"?',
        'run.yaml:12:27: error: kind: Pawl has no kind "Workflw"; did you mean "Workflow"?',
        "run.yaml:14:5: error: mapping values are not allowed in this context;"
        ' check the indentation, and quote a value that holds ": "',
        "2 objects checked: 5 errors, 1 warning",
    ]


def test_lint_warns_of_an_output_that_an_upstream_does_not_give(cluster, tmp_path):
    def pipeline(name, outputs="", triggers=""):
        template = f"{{steps: [{STEP}], outputs: {{{outputs}}}}}"
        return HEAD.format("Pipeline", name) + f"  template: {template}\n  triggers:\n{triggers}"

    triggers = (
        "  - upstream: {all: [orders, rates, elsewhere], key: outputs.day}\n"
        "    when: trigger.outputs.orders.row > (trigger.outputs.rates.least ?? 0)\n"
        "  - upstream: {pipeline: rates}\n"
        "    when: trigger.outputs.euros > trigger.outputs.rows\n"
    )
    pipelines = [
        pipeline("orders", "day: 1, rows: 1", "  - cron: {schedule: '@daily'}\n"),
        pipeline("rates", "euros: 1", "  - cron: {schedule: '@daily'}\n"),
        pipeline("revenue", triggers=triggers),
    ]
    path = tmp_path / "all.yaml"
    path.write_text("---\n".join(pipelines))
    *findings, summary = cluster.kubectl("pawl", "lint", "-f", path).stdout.splitlines()
    add = "add it to spec.template.outputs there"
    assert [finding.partition(": warning: spec.triggers")[2] for finding in findings] == [
        f'[0].upstream.key: the Pipeline rates has no output "day"; {add}',
        '[0].when: the Pipeline orders has no output "row"; did you mean "rows"?',
        f'[1].when: the Pipeline rates has no output "rows"; {add}',
    ]
    assert summary == "3 objects checked: 0 errors, 3 warnings"


def nulls_in(value, field):
    if value is None:
        return {field}
    if isinstance(value, dict):
        return {null for key, each in value.items() for null in nulls_in(each, f"{field}.{key}")}
    if isinstance(value, list):
        return {null for n, each in enumerate(value) for null in nulls_in(each, f"{field}[{n}]")}
    return set()


def test_lint_warns_of_exactly_the_nulls_that_apply_drops(namespace):
    text = HEAD.format("Workflow", "nulls") + (
        "  timeout:\n"
        "  params: {tag: null, list: [null, {a: ~}], lr: 1.0, wd: 1e-4, eps: 1.0e-8}\n"
        "  steps:\n"
        "  - {name: a, image: i, script: s, cache: null, pod: {spec: {affinity: null}}}\n"
    )
    stored = namespace.kubectl("apply", "--dry-run=server", "-o", "json", "-f", "-", stdin=text)
    written = nulls_in(yaml.safe_load(text)["spec"], "spec")
    dropped = written - nulls_in(json.loads(stored.stdout)["spec"], "spec")
    client = json.loads(namespace.cluster.kubectl("version", "-ojson").stdout)["clientVersion"]
    if client["minor"] == "30":  # It still sends them, and the server keeps these free-form ones.
        dropped |= {"spec.params.tag", "spec.params.list[1].a", "spec.steps[0].pod.spec.affinity"}
    found = lint(namespace.cluster, "-f", "-", stdin=text)["problems"]
    assert sorted(entry["field"] for entry in found) == sorted(dropped)
    assert len(dropped) == 5


def test_lint_refuses_each_number_that_would_change(cluster):
    params = {"id": 12345678901234567890, "long": 10**30 + 1, "fine": [0.1, 6.02e23, 2**63 - 1]}
    spec = {"params": params, "steps": [{"name": "a", "sleep": "1s"}]}
    run = {"apiVersion": "pawl.dev/v1", "kind": "Workflow", "metadata": {"name": "a"}, "spec": spec}
    for text in (yaml.safe_dump(run), json.dumps(run)):
        found = lint(cluster, "-f", "-", stdin=text)["problems"]
        assert [(entry["severity"], entry["field"]) for entry in found] == [
            ("error", "spec.params.id"),
            ("error", "spec.params.long"),
        ]
