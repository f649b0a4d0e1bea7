"""forEach: its items, their order and their failures."""

from harness import EXAMPLES


def phase_of(run, step):
    return run["status"]["steps"][step]["phase"]


def test_the_report_example_fans_out_and_waits_for_approval(pawl):
    runs = pawl.record("workflows")
    pawl.apply(EXAMPLES / "report.yaml")
    pawl.wait("workflow", "report", lambda run: run["status"]["reason"] == "AwaitingSignal")
    row = pawl.kubectl("get", "workflow", "report").stdout.splitlines()[1]
    assert row.split()[:3] == ["report", "Running", "2/5"]
    assert row.endswith("approve: Publish the report?")

    signal = '{"spec":{"signals":{"approve":{"approved":true}}}}'
    pawl.kubectl("patch", "workflow", "report", "--type=merge", "-p", signal)
    run = pawl.succeeded("report")
    assert run["status"]["outputs"] == {"rows": [1, 2, 3]}
    assert phase_of(run, "alert") == "Skipped"
    assert pawl.step_logs("report", "publish") == "publishing [1,2,3]\n"
    assert pawl.most_at_once(step="count") == 2
    assert "count: 0/3 items" in [v.get("status", {}).get("message") for v in runs.versions()]


def test_fan_in_is_a_list_in_input_order_whatever_its_shape(pawl):
    run = pawl.run(
        "shapes",
        """
        steps:
        - {name: none, forEach: {items: []}, script: exit 1, outputs: {v: int}}
        - name: one
          forEach: {count: 1}
          script: echo "v=$PAWL_INDEX" >> "$PAWL_OUTPUT"
          outputs: {v: int}
        - name: reverse
          forEach: {items: [{v: a}, {v: bad}, {v: flaky}, {v: 'q"$$'}], minSuccesses: "51%"}
          inputs: {V: item.v, WAIT: 3 - index}
          retry: {limit: 1, delay: 1s, rules: [{exitCodes: [3], action: Fail}]}
          script: |
            [ "$V" != bad ] || { echo "no good"; exit 3; }
            [ "$V$PAWL_ATTEMPT" != flaky1 ]
            sleep "$WAIT"
            printf 'v=%s\\n' "$V" >> "$PAWL_OUTPUT"
          outputs: {v: string}
        - name: again
          forEach: {itemsFrom: "[steps.reverse.outputs.v[1], steps.reverse.outputs.v[3]]"}
          inputs: {V: "item ?? 'missing'"}
          script: printf 'v=%s!\\n' "$V" >> "$PAWL_OUTPUT"
          outputs: {v: string}
        outputs:
          none: steps.none.outputs.v
          one: steps.one.outputs.v
          reverse: steps.reverse.outputs.v
          again: steps.again.outputs.v
        """,
    )
    assert run["status"]["outputs"] == {
        "none": [],
        "one": [0],
        "reverse": ["a", None, "flaky", 'q"$$'],
        "again": ["missing!", 'q"$$!'],
    }
    step = run["status"]["steps"]["reverse"]
    assert step["items"] == {"total": 4, "succeeded": 3, "failed": 1, "running": 0}
    assert step["message"] == "1 of 4 items failed: [1]: exit 3: no good"
    assert pawl.logs(step["errors"][0]["pod"]) == "no good\n"
    assert pawl.starts(by="index", step="reverse") == {"0": 1, "1": 1, "2": 2, "3": 1}


def test_fail_fast_stops_the_items_and_finish_tries_them_all(pawl):
    script = """
        trap exit TERM
        case $PAWL_INDEX in 0) exit 3 ;; 1) sleep "$NAP" & wait ;; 2) exit 4 ;; esac
    """
    for name, policy, nap in (("fast", "FailFast", 600), ("finish", "Finish", 0)):
        each = {"count": 4, "parallelism": 2, "failurePolicy": policy}
        step = {"name": "s", "forEach": each, "inputs": {"NAP": nap}, "script": script}
        pawl.submit(name, {"steps": [step]})

    fast = pawl.finished("fast")["status"]
    assert (fast["phase"], fast["reason"]) == ("Failed", "Error")
    assert fast["message"] == "s: 1 of 4 items failed: [0]: exit 3"
    assert len(pawl.pods_seen(workflow="fast")) == 2

    finish = pawl.finished("finish")["status"]["steps"]["s"]
    assert finish["items"] == {"total": 4, "succeeded": 2, "failed": 2, "running": 0}
    assert finish["message"] == "2 of 4 items failed: [0]: exit 3; [2]: exit 4"


def test_a_fan_out_that_cannot_work_fails_before_any_pod(namespace):
    namespace.add_operator("--max-items=500000").start()
    cases = {
        "negative": ({"count": "steps.g.outputs.value"}, -1, {}, "whole number"),
        "text": ({"count": "steps.g.outputs.value"}, "7", {}, "int()"),
        "not-a-list": ({"itemsFrom": "steps.g.outputs.value"}, "a,b", {}, "must be a list"),
        "too-many": ({"count": "steps.g.outputs.value"}, 500001, {}, "limit of 500000"),
        "cannot-fit": ({"count": "steps.g.outputs.value"}, 200000, {"v": "int"}, "256 KiB"),
        "minimum": ({"count": "steps.g.outputs.value", "minSuccesses": 3}, 2, {}, "only 2 items"),
        "literal": ({"count": 500001}, 0, {}, "500"),
    }
    for name, (each, value, outputs, _) in cases.items():
        step = {"name": "s", "forEach": each, "script": "true", "outputs": outputs}
        signals = {"g": {"approved": True, "value": value}}
        namespace.submit(name, {"steps": [{"name": "g", "gate": {}}, step], "signals": signals})
    for name, (*_, words) in cases.items():
        status = namespace.finished(name)["status"]
        assert status["phase"] == "Failed" and words in status["message"], status
    assert namespace.pods_seen() == []
