"""Each command of the plugin, through `kubectl pawl`."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios

import yaml

from harness import REPO, eventually, pawl_object, workflow
from harness.namespace import Namespace
from harness.waiting import TIMEOUT

REPORT = """
params: {tag: "", code: 0}
steps:
- name: count
  forEach: {count: 2, failurePolicy: Finish}
  inputs: {TAG: params.tag}
  script: echo "$TAG item $PAWL_INDEX"
- name: sub
  after: [count]
  inputs: {code: params.code}
  workflow:
    steps:
    - name: inner
      inputs: {CODE: params.code}
      script: printf 'try %s \\033[2J' "$PAWL_ATTEMPT"; exit "$CODE"
      retry: {limit: 1, delay: 0s}
"""
GATES = """
steps:
- {name: first, gate: {message: "Go \\e[2J on?"}}
- {name: sub, after: [first], workflow: {steps: [{name: second, gate: {}}]}}
outputs: {answer: steps.first.outputs.value}
"""


def plugin(namespace, *args, code=0, stdin=None):
    """Returns standard output, and for a failure standard error too."""
    result = namespace.kubectl("pawl", *args, stdin=stdin, check=False)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stdout + (result.stderr if code else "")


def start(namespace, *args, **streams):
    command = ["kubectl", "pawl", *args, f"--namespace={namespace.name}"]
    env = namespace.cluster.env | streams.pop("env", {})
    return subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, **streams)


def wait_at_gate(namespace, run, gate):
    namespace.wait(
        "workflow", run, lambda item: item["status"]["steps"][gate]["phase"] == "Waiting"
    )


def test_run_fail_inspect_and_retry(pawl):
    text = yaml.safe_dump(workflow("report", REPORT))
    flags = ("-f", "-", "-p", "tag=007", "-p", "code=3")
    assert plugin(pawl, "run", *flags, "-o", "name", stdin=text) == "workflow.pawl.dev/report\n"
    followed = plugin(pawl, "logs", "report", "-f")
    lines = [
        "count[0] | 007 item 0",
        "count[1] | 007 item 1",
        "sub/inner | try 1 \x1b[2J",
        "sub/inner#2 | try 2 \x1b[2J",
    ]
    assert sorted(followed.splitlines()) == lines
    assert "exit 3" in plugin(pawl, "wait", "report", code=1)

    for choice, expected in {
        (): lines,
        ("count", "--index", "1"): lines[1:2],
        ("count[1]",): lines[1:2],
        ("--failed",): lines[2:],
        ("sub/inner", "--attempt=2"): lines[3:],
        ("count", "--index=0", "--prefix=false"): ["007 item 0"],
        ("--tail=0",): [],
    }.items():
        assert plugin(pawl, "logs", "report", *choice).splitlines() == expected
    assert 'did you mean "count"' in plugin(pawl, "logs", "report", "cuont", code=1)
    assert "as in STEP[3]" in plugin(pawl, "logs", "report", "count[one]", code=1)
    assert "either in brackets" in plugin(pawl, "logs", "report", "count[1]", "--index=0", code=1)

    view = plugin(pawl, "get", "report")
    assert re.search(r"inner +Failed .* attempt 2, exit 3", view)
    assert f"kubectl pawl retry report -n {pawl.name}" in view
    assert "2/2" in view
    assert "\x1b" not in view
    as_json = json.loads(plugin(pawl, "get", "report", "-o", "json"))
    assert as_json["spec"]["params"] == {"tag": "007", "code": 3}
    assert yaml.safe_load(plugin(pawl, "get", "pwf/report", "-oyaml"))["spec"] == as_json["spec"]
    assert "sub\\nworkflow, Failed" in plugin(pawl, "graph", "report", "-o", "dot")

    retried = json.loads(plugin(pawl, "retry", "report", "-p", "code=0", "--watch", "-o", "json"))
    assert retried["spec"]["resumeFrom"] == "report"
    assert retried["status"]["phase"] == "Succeeded"
    assert pawl.starts() == {"count": 2, "inner": 3}


def test_failed_logs_include_attempts_that_exited_0(pawl):
    spec = """
    steps:
    - name: each
      after: [mended, sub]
      forEach: {count: 5, failurePolicy: Finish}
      outputs: {v: int}
      script: |
        echo hi
        case $PAWL_INDEX in
        2) echo v=1 ;;
        3) echo v=word ;;
        4) printf 'v=%05000d' 1 ;;
        esac >"$PAWL_OUTPUT"
    - name: mended
      forEach: {count: 1}
      outputs: {v: int}
      retry: {limit: 1, delay: 0s}
      script: echo hi; [ "$PAWL_ATTEMPT" = 1 ] || echo v=1 >"$PAWL_OUTPUT"
    - name: sub
      allowFailure: true
      workflow:
        steps:
        - {name: good, script: echo hi}
        - {name: bad, after: [good], outputs: {v: int}, script: echo hi}
    """
    pawl.submit("quiet", spec)
    errors = pawl.finished("quiet")["status"]["steps"]["each"]["errors"]
    assert {error["reason"]: error["indexes"] for error in errors} == {
        "OutputMissing": "0-1",
        "OutputInvalid": "3",
        "OutputTooLarge": "4",
    }
    (suggested,) = re.findall(r"kubectl (pawl logs .*)", plugin(pawl, "get", "quiet"))
    items = [f"each[{index}] | hi" for index in (0, 1, 3, 4)]
    assert pawl.cluster.kubectl(*suggested.split()).stdout.splitlines() == items
    everything = plugin(pawl, "logs", "quiet", "--failed").splitlines()
    assert sorted(everything) == [*items, "mended[0] | hi", "sub/bad | hi"]


def test_each_run_starts_in_the_namespace_that_kubectl_would_use(pawl, tmp_path):
    def names(namespace):
        return sorted(run["metadata"]["name"] for run in namespace.list("workflows"))

    view = pawl.cluster.kubectl("config", "view", "--minify", "--flatten", "--output=json")
    config = json.loads(view.stdout)
    config["contexts"][0]["context"]["namespace"] = pawl.name
    (tmp_path / "config").write_text(json.dumps(config))
    (tmp_path / "prod").mkdir()
    prod = Namespace(pawl.cluster, "prod", tmp_path / "prod")
    try:
        prod.add_operator().start()
        runs = [workflow(name, "steps: [{name: nap, sleep: 1s}]") for name in "abc"]
        for run in runs[::2]:
            run["metadata"]["namespace"] = prod.name
        text = yaml.safe_dump_all(runs)
        refusal = plugin(pawl, "run", "-f", "-", stdin=text, code=1)
        assert f"puts a in namespace {prod.name}, not in {pawl.name}" in refusal
        assert (names(prod), names(pawl)) == ([], [])

        flags = ("-f", "-", "--watch", f"--kubeconfig={tmp_path}/config")
        pawl.cluster.kubectl("pawl", "run", *flags, stdin=text)
        assert (names(prod), names(pawl)) == (["a", "c"], ["b"])
    finally:
        prod.close()


def test_steer_a_run(pawl):
    text = yaml.safe_dump(workflow("ask", GATES))
    plugin(pawl, "run", "-f", "-", stdin=text)
    other = plugin(pawl, "run", "-f", "-", "-o", "name", stdin=text).strip()
    assert other.startswith("workflow.pawl.dev/ask-")
    assert "already exists" in plugin(pawl, "run", "-f", "-", "--name=ask", stdin=text, code=1)
    wait_at_gate(pawl, "ask", "first")

    assert "timed out" in plugin(pawl, "wait", "ask", "--timeout", "10ms", code=1)
    assert "has not ended" in plugin(pawl, "retry", "ask", code=1)
    assert 'did you mean "first"' in plugin(pawl, "approve", "ask", "frist", code=1)
    assert 'did you mean "ask"' in plugin(pawl, "get", "aks", code=1)
    plugin(pawl, "suspend", "ask")
    assert "kubectl pawl resume ask" in plugin(pawl, "get", "ask")
    plugin(pawl, "resume", "ask")
    plugin(pawl, "approve", "ask", "--value", '{"by": 1}')
    assert "already approved" in plugin(pawl, "reject", "ask", "first", code=1)
    (child,) = pawl.wait_list("workflows", workflow="ask")
    wait_at_gate(pawl, child["metadata"]["name"], "second")
    assert f"{child['metadata']['name']} approved at second" in plugin(pawl, "approve", "ask")
    assert plugin(pawl, "wait", "ask") == "workflow.pawl.dev/ask Succeeded\n"
    assert pawl.get("workflow", "ask")["status"]["outputs"] == {"answer": {"by": 1}}
    assert "already ended" in plugin(pawl, "cancel", "ask", code=1)

    plugin(pawl, "reject", other, "first")
    assert "first Failed: Rejected" in plugin(pawl, "get", other, "--watch", code=1)
    plugin(pawl, "retry", other, "--name", "again")
    plugin(pawl, "cancel", "again")
    assert "again Aborted" in plugin(pawl, "wait", "again", code=1)
    assert re.search(r"^again +Aborted", plugin(pawl, "get"), re.MULTILINE)

    completed = pawl.cluster.kubectl("__complete", "pawl", "approve", "-n", pawl.name, "ask", "")
    assert completed.stdout.splitlines() == ["first", ":4"]


def test_gates_and_logs_are_found_deep_in_a_fan_out(pawl):
    spec = """
    steps:
    - name: each
      forEach: {count: 5}
      inputs: {place: index}
      workflow:
        steps:
        - {name: ask, when: params.place >= 3, gate: {}}
        - name: deep
          after: [ask]
          when: params.place == 4
          workflow: {steps: [{name: say, script: echo deep}]}
        - {name: hold, sleep: 1h}
    """
    run = pawl.submit("wide", spec)
    eventually(lambda: len(pawl.list("workflows", workflow="wide")) == 5)
    children = {
        int(child["metadata"]["labels"]["pawl.dev/index"]): child["metadata"]["name"]
        for child in pawl.list("workflows", workflow="wide")
    }
    for name in children.values():
        pawl.wait("workflow", name, lambda item: item["status"]["steps"]["ask"]["phase"])
    pawl.wait("workflow", "wide", lambda item: item["status"]["reason"] == "AwaitingSignal")
    for index in (3, 4):
        pawl.wait("workflow", children[index], lambda item: item["status"]["reason"])
    suggested = re.findall(r"kubectl pawl approve (\S+) ask", plugin(pawl, "get", "wide"))
    assert sorted(suggested) == sorted([children[3], children[4]])
    assert "2 gates match" in plugin(pawl, "approve", "wide", code=1)
    plugin(pawl, "approve", children[3])
    assert f"{children[4]} approved at ask" in plugin(pawl, "approve", "wide", "ask")

    assert plugin(pawl, "logs", children[4], "deep", "-f") == "deep/say | deep\n"
    assert plugin(pawl, "logs", "wide") == "each[4]/deep/say | deep\n"
    assert plugin(pawl, "logs", children[3]) == ""
    (pod,) = pawl.pods(step="say")
    assert pod["metadata"]["labels"]["pawl.dev/root-uid"] == run["metadata"]["uid"]


def test_the_live_view_fits_a_narrow_terminal(pawl):
    pawl.submit("ask", GATES)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 40, 0, 0))
    env = {"TERM": "xterm", "NO_COLOR": "1", "LC_ALL": "C.UTF-8"}
    watcher = start(pawl, "get", "ask", "--watch", stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""

    def read_until(text):
        nonlocal shown
        while text not in shown:
            assert select.select([ours], [], [], TIMEOUT)[0], shown
            shown += os.read(ours, 65536)

    try:
        read_until(b"waits for approval")
        pawl.patch("workflow", "ask", {"spec": {"cancel": True}})
        read_until(b"kubectl pawl retry")
        assert watcher.wait(TIMEOUT) == 1
    finally:
        watcher.kill()
        os.close(ours)
    text = re.sub(r"\x1b\[(\d+A|2K|J)|\r", "", shown.decode())
    assert "◷ first" in text
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 40


def test_pipelines_queues_and_environments(pawl):
    template = {
        "params": {"day": ""},
        "requiredParams": ["day"],
        "queue": "one",
        "steps": [{"name": "ask", "gate": {}}],
    }
    tick = {"cron": {"schedule": "0 0 29 2 *"}, "params": {"day": "trigger.date"}}
    pawl.apply(
        pawl_object("Queue", "one", {}),
        pawl_object(
            "Environment",
            "rig",
            {"roles": [{"name": "sink", "image": "busybox:1", "script": "exec sleep 999"}]},
        ),
        pawl_object("Pipeline", "nightly", {"template": template, "triggers": [tick]}),
    )
    assert "requiredParams" in plugin(pawl, "run", "nightly", code=1)
    assert 'did you mean "day"' in plugin(pawl, "run", "nightly", "-p", "dya=1", code=1)
    assert pawl.list("workflows") == []
    plugin(pawl, "run", "nightly", "-p", "day=1", "--name", "manual")
    wait_at_gate(pawl, "manual", "ask")
    assert "kubectl pawl approve manual ask" in plugin(pawl, "get", "manual")
    assert re.search(r"^manual +1$", plugin(pawl, "get", "queue", "one"), re.MULTILINE)
    view = plugin(pawl, "get", "nightly")
    assert "0 0 29 2 * (UTC)" in view
    assert re.search(r"^manual +Running", view, re.MULTILINE)
    assert 's0{{"ask<br>gate"}}' in plugin(pawl, "graph", "pipeline/nightly")
    plugin(pawl, "cancel", "manual")
    pawl.finished("manual")
    plugin(pawl, "retry", "manual", "--name", "again")
    wait_at_gate(pawl, "again", "ask")
    assert re.search(r"^Pipeline +nightly$", plugin(pawl, "get", "again"), re.MULTILINE)
    assert re.search(r"^again +Running", plugin(pawl, "get", "nightly"), re.MULTILINE)
    for kind, name in (("pipeline", "nightly"), ("queue", "one")):
        plugin(pawl, "suspend", f"{kind}/{name}")
        assert pawl.get(kind, name)["spec"]["suspend"] is True

    pawl.wait("environment", "rig", lambda item: item["status"]["phase"] == "Running")
    view = plugin(pawl, "get", "penv/rig")
    assert view.startswith("environment/rig  Running  desired: Running\n")
    assert re.search(r"^sink +1/1 +yes$", view, re.MULTILINE)
    assert re.search(r"^RUN .*\n1 ", view, re.MULTILINE)


def test_a_watch_outlasts_an_outage_and_sees_what_it_missed(namespace):
    idle = namespace.add_operator()  # Only its kubeconfig is used, which leads through the proxy.
    proxy = namespace.add_proxy(idle)
    namespace.submit("unseen", GATES)
    flags = ("--watch", "-o", "name", f"--kubeconfig={idle.kubeconfig}")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    watcher = start(namespace, "get", "unseen", *flags, **pipes)
    try:
        eventually(lambda: any(request.is_watch for request in proxy.requests))
        proxy.rule = lambda request: 503
        before = len(proxy.requests)
        proxy.cut()
        eventually(lambda: len(proxy.requests) > before)
        namespace.delete("workflow", "unseen")
        proxy.rule = lambda request: None
        said = watcher.communicate(timeout=TIMEOUT)
    finally:
        watcher.kill()
    assert said == (b"workflow.pawl.dev/unseen\n", b"error: unseen was deleted\n")
    assert watcher.returncode == 1


def test_lint_judges_a_generated_name_by_its_prefix(cluster):
    def problems(metadata):
        spec = {"roles": [{"name": "sink", "image": "busybox:1", "script": "true"}]}
        manifest = {"apiVersion": "pawl.dev/v1", "kind": "Environment", "metadata": metadata}
        text = json.dumps(manifest | {"spec": spec})
        report = cluster.kubectl("pawl", "lint", "-f", "-", "-o", "json", stdin=text, check=False)
        return [problem["message"] for problem in json.loads(report.stdout)["problems"]]

    assert problems({"generateName": "rig-"}) == []
    assert problems({"generateName": "1st-"}) == [
        "must begin with a letter, as it also names a Service"
    ]
    assert problems({"labels": {"a": "b"}}) == ["is required"]


def test_the_manuals_lint_sample_is_what_lint_prints(cluster, tmp_path):
    manual = (REPO / "docs" / "plugin.md").read_text()
    sample = re.search(r"\$ cat run.yaml\n(.*?)\$ kubectl (.*?)\n(.*?)```", manual, re.DOTALL)
    text, command, printed = sample.groups()
    (tmp_path / "run.yaml").write_text(text)
    words = command.replace("run.yaml", f"{tmp_path}/run.yaml").split()
    assert cluster.kubectl(*words, check=False).stdout.replace(f"{tmp_path}/", "") == printed


def test_help_and_version_need_no_cluster(cluster, tmp_path):
    def offline(*args, check=True):
        return cluster.kubectl("pawl", *args, f"--kubeconfig={tmp_path}/none", check=check)

    assert re.fullmatch(r"kubectl-pawl \d+\.\d+\.\d+\n", offline("version", "--client").stdout)
    assert "approve" in offline("--help").stdout
    assert "--attempt N" in offline("logs", "--help").stdout
    assert f"{tmp_path}/none" in offline("get", "a", check=False).stderr
    script = offline("completion", "bash").stdout
    script += 'COMP_WORDS=(kubectl-pawl re); COMP_CWORD=1; _kubectl_pawl; echo "${COMPREPLY[@]}"'
    words = subprocess.check_output(["bash", "-c", script], env=cluster.env, text=True)
    assert words == "reject resume restart retry\n"
