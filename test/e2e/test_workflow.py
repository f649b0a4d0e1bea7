"""A run's graph, its values and its bad input, on real pods."""

import hashlib
import json

import pytest
from steps import held, holding, phases, pod_spec, release, step, step_reaches, timer, verdict

from harness import condition, workflow

AWKWARD = "a'b\"c\nd $$ $(HOME) $HOME `id` {{x}} ${y} \\ %s é\t;exit 1 #\n"
DIGEST = 'printf "sum=%s" "$(printf %s "$V" | md5sum | cut -c1-32)" >"$PAWL_OUTPUT"'


def test_values_flow_through_the_graph(pawl):
    spec = r"""
    params: {size: 3, tag: "1"}
    defaults:
      env: [{name: FROM, value: defaults}, {name: KEPT, value: "yes"}]
      pod: {metadata: {labels: {team: data}}}
    steps:
    - name: first
      inputs: {SIZE: params.size, LIST: "[params.size, null]"}
      env: [{name: FROM, value: "step-$(SIZE)"}]
      workingDir: /dev
      pod: {spec: {securityContext: {runAsUser: 1000}}}
      script: |
        test ! -e /var/run/secrets/kubernetes.io/serviceaccount/token
        cat >"$PAWL_OUTPUT" <<END
        text=$PAWL_WORKFLOW $PAWL_STEP $PAWL_ATTEMPT $FROM $KEPT $PWD $(id -u)
        count=$((SIZE * 2))
        ratio=0.5
        good=true
        list=$LIST
        list[]=more
        object={"memory": "48Mi"}
        END
      outputs: {text: string, count: int, ratio: number, good: bool, list: list, object: object}
    - name: taken
      when: steps.first.outputs.good and steps.first.outputs.count / 4 == 1.5
      inherit: false
      computed:
        image: "'busybox:' + params.tag"
        resources: {limits: {memory: steps.first.outputs.object.memory}}
        nodeSelector: {kubernetes.io/os: "'linux'"}
      inputs: {WORD: "steps.first.outputs.list[2]"}
      command: [sh, -c, 'echo "said=$0 ${KEPT:-alone}" >"$PAWL_OUTPUT"']
      args: ["$(WORD)"]
      outputs: {said: string}
    - {name: passed, when: not steps.first.outputs.good, script: exit 1, outputs: {said: string}}
    - {name: behind, after: [passed], script: exit 1}
    - {name: flaky, allowFailure: true, script: echo no luck; exit 7}
    - name: join
      afterSkip: Run
      inputs:
        V: steps.passed.outputs.said ?? steps.taken.outputs.said
        CODE: steps.flaky.exitCode
      script: echo "all=$V $CODE" >"$PAWL_OUTPUT"
      outputs: {all: string}
    outputs: {first: steps.first.outputs, all: steps.join.outputs.all}
    """
    pawl.apply(workflow("graph", spec))
    pawl.kubectl("wait", "workflow/graph", "--for=condition=Finished", "--timeout=120s")
    run = pawl.completed("graph")
    status = run["status"]
    assert status["outputs"] == {
        "first": {
            "text": "graph first 1 step-3 yes /dev 1000",
            "count": 6,
            "ratio": 0.5,
            "good": True,
            "list": [3, None, "more"],
            "object": {"memory": "48Mi"},
        },
        "all": "more alone 7",
    }
    assert phases(run) == dict.fromkeys(("first", "taken", "join"), "Succeeded") | {
        "passed": "Skipped",
        "behind": "Skipped",
        "flaky": "Failed",
    }
    assert status["steps"]["flaky"]["message"] == "exit 7: no luck"
    assert (condition(run, "Succeeded"), status["observedGeneration"]) == ("True", 1)
    assert run["metadata"]["labels"]["pawl.dev/phase"] == "Succeeded"
    row = pawl.kubectl("get", "workflows", "--no-headers").stdout.split()
    assert row[:4] == ["graph", "Succeeded", "6/6", status["duration"]]

    pods = {pod["metadata"]["labels"]["pawl.dev/step"]: pod for pod in pawl.pods(workflow="graph")}
    assert not any(item["metadata"].get("finalizers") for item in (run, *pods.values()))
    assert pods["first"]["metadata"]["labels"]["team"] == "data"
    assert "team" not in pods["taken"]["metadata"]["labels"]
    assert pods["taken"]["spec"]["containers"][0]["resources"]["limits"] == {"memory": "48Mi"}
    assert pods["taken"]["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux"}
    assert pawl.starts() == dict.fromkeys(("first", "taken", "flaky", "join"), 1)


def test_data_is_never_code(pawl):
    sums = {"outputs": {"sum": "string"}}
    steps = [
        step(
            "relay",
            'printf %s "$OBJECT" >"$PAWL_OUTPUT"',
            inputs={"OBJECT": "{'text': params.text}"},
            outputs={"text": "string"},
        ),
        step(
            "item",
            DIGEST,
            when="steps.relay.outputs.text == params.text",
            forEach={"itemsFrom": "[steps.relay.outputs.text]"},
            inputs={"V": "item"},
            **sums,
        ),
        step("script", f"V=$(cat <<'END'\n{AWKWARD}.\nEND\n); V=${{V%.}}; {DIGEST}", **sums),
    ]
    outputs = {
        "text": "steps.relay.outputs.text",
        "sums": "steps.item.outputs.sum + [steps.script.outputs.sum]",
    }
    pawl.submit("data", {"params": {"text": AWKWARD}, "steps": steps, "outputs": outputs})
    expected = {"text": AWKWARD, "sums": [hashlib.md5(AWKWARD.encode()).hexdigest()] * 2}
    assert pawl.succeeded("data")["status"]["outputs"] == expected


def writes(name, size, **fields):
    """A step whose $PAWL_OUTPUT has exactly `size` bytes."""
    script = f"{{ printf v=; head -c {size - 2} /dev/zero | tr '\\0' x; }} >\"$PAWL_OUTPUT\""
    return step(name, script, outputs={"v": "string"}, **fields)


def test_outputs_arrive_whole_or_fail_by_name(pawl):
    others = [{"name": f"c{n}", "image": "busybox:1", "command": ["true"]} for n in range(11)]
    crowd = {"pod": pod_spec(containers=others)}
    steps = [
        writes("under", 4095),
        writes("at", 4096),
        writes("over", 5000),
        writes("crowd-under", 1023, **crowd),
        writes("crowd-over", 1025, **crowd),
        step("binary", "printf 'v=\\377' >\"$PAWL_OUTPUT\"", outputs={"v": "string"}),
        step("mistyped", 'echo v=many >"$PAWL_OUTPUT"', outputs={"v": "int"}),
        step("none", outputs={"v": "string"}),
        step("null-input", inputs={"V": "steps.none.outputs.v"}),
    ]
    pawl.submit("outputs", {"steps": [entry | {"allowFailure": True} for entry in steps]})
    results = pawl.succeeded("outputs")["status"]["steps"]
    assert results.pop("under")["outputs"] == {"v": "x" * 4093}
    assert results.pop("crowd-under")["outputs"] == {"v": "x" * 1021}
    assert {name: entry["reason"] for name, entry in results.items()} == {
        "at": "OutputTooLarge",
        "over": "OutputTooLarge",
        "crowd-over": "OutputTooLarge",
        "binary": "OutputInvalid",
        "mistyped": "OutputInvalid",
        "none": "OutputMissing",
        "null-input": "InputInvalid",
    }
    assert "steps.none.outputs.v" in results["null-input"]["message"]
    assert not pawl.pods(step="null-input")


def test_large_values_pass_pod_security_and_a_strict_quota(pawl):
    label = "pod-security.kubernetes.io/enforce=restricted"
    pawl.cluster.kubectl("label", "namespace", pawl.name, label)
    hard = {"requests.cpu": "4", "limits.memory": "4Gi"}
    pawl.create({"kind": "ResourceQuota", "metadata": {"name": "strict"}, "spec": {"hard": hard}})
    security = {
        "runAsUser": 1000,
        "runAsNonRoot": True,
        "readOnlyRootFilesystem": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    defaults = {
        "resources": {"requests": {"cpu": "10m"}, "limits": {"memory": "64Mi"}},
        "pod": pod_spec(containers=[{"name": "main", "securityContext": security}]),
    }
    steps = [
        writes("most", 256 * 1024, largeOutputs=True),
        writes("over", 256 * 1024 + 1, largeOutputs=True, allowFailure=True),
        step(
            "files",
            f'test "$(wc -c </pawl/inputs/big)" = 200000; V=$(cat /pawl/inputs/odd); {DIGEST}',
            inputFiles={"big": "params.big", "odd": "params.odd"},
            outputs={"sum": "string"},
        ),
    ]
    odd = AWKWARD.strip()
    params = {"big": "y" * 200000, "odd": odd}
    outputs = {"size": "size(steps.most.outputs.v)", "sum": "steps.files.outputs.sum"}
    pawl.submit(
        "large", {"params": params, "defaults": defaults, "steps": steps, "outputs": outputs}
    )
    status = pawl.succeeded("large")["status"]
    assert status["outputs"] == {
        "size": 256 * 1024 - 2,
        "sum": hashlib.md5(odd.encode()).hexdigest(),
    }
    assert verdict(status["steps"]["over"]) == ("Failed", "OutputTooLarge")


def nested(depth):
    spec = {"steps": [timer("a")]}
    for _ in range(depth):
        spec = {"steps": [{"name": "a", "workflow": spec}]}
    return spec


# Each with the words that its message must hold.
BAD_SPECS = {
    "cycle": ([step("a", after=["b"]), step("b", after=["a"])], "cycle"),
    "self": ([step("a", inputs={"V": "steps.a.phase"})], "spec.steps[0]"),
    "twice": ([step("a"), step("a")], "spec.steps[1].name"),
    "unknown": ([step("a"), step("b", after=["c"])], "spec.steps[1].after[0]"),
    "expression": ([step("a"), step("b", when="1 +")], "spec.steps[1].when"),
    "deep-expression": ([step("a", when="(" * 5000 + "true" + ")" * 5000)], "spec.steps[0].when"),
    "two-kinds": ([step("a", sleep="1s")], "spec.steps[0]"),
    "misspelt": (
        [step("a"), step("b", after=["a"], pod=pod_spec(nodeSelecter={"a": "b"}))],
        "nodeSelecter",
    ),
    "nameless": ([step("a", pod=pod_spec(containers=[{"image": "x"}]))], "containers[0].name"),
    "long-script": ([step("a"), step("b", "#" * 131072, after=["a"])], "128 KiB"),
    "huge-count": ([step("a", forEach={"count": 10**15})], "count"),
    "null-step": ([{"name": "a", "workflow": {"steps": [None]}}], "steps[0]"),
    "deep-runs": (nested(20)["steps"], "16"),
}


def test_a_bad_run_fails_alone_and_names_its_field(pawl):
    refused = pawl.apply(workflow("typed", {"steps": [step("a", after="b")]}), check=False)
    assert refused.returncode and "spec.steps[0].after" in refused.stderr

    clean_up = {"finally": [step("never")]}
    for name, (steps, _) in BAD_SPECS.items():
        pawl.submit(name, {"steps": steps} | clean_up)
    pawl.submit("healthy", {"steps": [step("well")]})

    pawl.succeeded("healthy")
    for name, (_, words) in BAD_SPECS.items():
        status = pawl.completed(name)["status"]
        assert verdict(status) == ("Failed", "InvalidSpec"), name
        assert words in status["message"], name
    assert [pod["metadata"]["labels"]["pawl.dev/step"] for pod in pawl.pods_seen()] == ["well"]


@pytest.mark.operator_flags("--max-failed-attempts=2")
def test_a_run_that_breaks_the_operators_round_is_given_up(pawl):
    spec = {"steps": [held("work")], "finally": [step("never")], "ttl": "1h"}
    pawl.submit("poison", spec)
    pod = holding(pawl, step="work")
    history = pawl.record("workflows")
    too_deep = json.loads("[" * 600 + "]" * 600)
    signals = {"any": {"approved": True, "value": too_deep}}
    pawl.patch("workflow", "poison", {"spec": {"signals": signals}})
    pawl.submit("healthy", {"steps": [timer("a")]})
    born_so = pawl.run("deep", {"steps": [timer("a")], "params": {"p": too_deep}})["status"]
    assert verdict(born_so) == ("Failed", "InvalidSpec") and "failedAttempts" not in born_so

    pawl.succeeded("healthy")
    run = pawl.completed("poison")
    assert verdict(run["status"]) == ("Failed", "SystemError")
    assert "too deep" in run["status"]["message"]
    assert "pawl.dev/expires" in run["metadata"]["labels"]
    failing = [item["status"] for item in history.versions("poison")]
    assert {status.get("failedAttempts", 0) for status in failing} == {0, 1, 2, 3}
    assert pawl.get("pod", pod)["status"]["phase"] == "Failed"
    assert pawl.starts() == {"work": 1}


def test_dense_graphs_cost_no_more_than_their_size(pawl):
    """Walking every path of either graph would take for ever."""
    names = [f"s{n}" for n in range(100)]
    dense = [timer(name, after=names[:n]) for n, name in enumerate(names)]
    diamonds = [timer("join0")]
    for n in range(60):
        sides = [f"left{n}", f"right{n}"]
        diamonds += [timer(side, after=[f"join{n}"]) for side in sides]
        diamonds.append(timer(f"join{n + 1}", after=sides))
    pawl.submit("dense", {"steps": dense})
    pawl.submit("diamonds", {"steps": diamonds})
    pawl.submit("small", {"steps": [timer("only")]})
    for name, progress in (("small", "1/1"), ("dense", "100/100"), ("diamonds", "181/181")):
        assert pawl.succeeded(name)["status"]["progress"] == progress


def test_parallelism_limits_launches(pawl):
    pawl.submit("narrow", {"parallelism": 2, "steps": [step(f"s{n}") for n in range(5)]})
    pawl.succeeded("narrow")
    assert pawl.most_at_once() == 2


def test_failure_policies(pawl):
    steps = [
        held("slow"),
        held("broken", "echo no table; exit 3"),
        timer("after-slow", after=["slow"]),
        timer("after-broken", after=["broken"]),
    ]
    pawl.submit("fast", {"steps": steps})
    pawl.submit("finish", {"steps": steps, "failurePolicy": "Finish"})
    for name in ("fast", "finish"):
        slow = holding(pawl, workflow=name, step="slow")
        release(pawl, holding(pawl, workflow=name, step="broken"))
    run = step_reaches(pawl, "finish", "broken", phase="Failed")
    assert condition(run, "Finished") != "True"
    release(pawl, slow)

    fast, finish = pawl.finished("fast"), pawl.finished("finish")
    for run in (fast, finish):
        assert verdict(run["status"]) == ("Failed", "Error")
        assert "broken" in run["status"]["message"] and "no table" in run["status"]["message"]
        assert run["status"]["steps"]["broken"]["exitCode"] == 3
        assert phases(run).get("after-broken") in (None, "Skipped")
        assert condition(run, "Succeeded") == "False"
    assert phases(fast)["slow"] == "Aborted"
    assert phases(finish)["slow"] == phases(finish)["after-slow"] == "Succeeded"


def test_a_run_that_outgrows_its_object_fails_with_a_reason(pawl):
    big = {"params": {"text": "x" * 300000}}
    copies = {f"copy{n}": "params.text" for n in range(6)}
    pawl.submit("results", big | {"steps": [timer("a")], "outputs": copies})
    growing = [writes(f"s{n}", 250000, largeOutputs=True) for n in range(3)]
    pawl.submit("steps", big | {"steps": [held("slow"), *growing], "finally": [step("never")]})
    # The round that outgrows the limit is also the one that would launch `never`.
    gate = {"name": "ask", "gate": {}}
    signals = {"ask": {"approved": True, "value": "x" * 600000}}
    pawl.submit("launch", {"steps": [gate, step("never", after=["ask"])], "signals": signals})
    pawl.submit("spec", {"params": {"text": "x" * 1400000}, "steps": [step("never")]})
    for name in ("results", "steps", "launch", "spec"):
        status = pawl.completed(name)["status"]
        assert verdict(status) == ("Failed", "TooLarge")
        assert "1024 KiB" in status["message"]
    assert not pawl.pods_seen(step="never")
    assert all(pod["status"]["phase"] == "Failed" for pod in pawl.pods(step="slow"))
