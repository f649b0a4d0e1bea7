"""forEach, large values, Queues and cached results."""

import itertools
import json

from harness import EXAMPLES, workflow


def phase_of(run, step):
    return run["status"]["steps"][step]["phase"]


def most_at_once(pawl, **labels):
    """The most pods that existed and had not ended, over the pods' whole history."""
    wanted = {(f"pawl.dev/{key}", value) for key, value in labels.items()}
    alive, most = set(), 0
    for pod in pawl.pod_record.versions():
        if not wanted <= pod["metadata"]["labels"].items():
            continue
        states = [entry["state"] for entry in pod["status"].get("containerStatuses", [])]
        has_ended = pod["status"]["phase"] in ("Succeeded", "Failed") or any(
            "terminated" in state for state in states
        )
        is_gone = pod["metadata"].get("deletionGracePeriodSeconds") == 0
        (alive.discard if has_ended or is_gone else alive.add)(pod["metadata"]["uid"])
        most = max(most, len(alive))
    return most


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
    assert most_at_once(pawl, step="count") == 2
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


def test_thousands_of_values_pass_through_large_outputs_and_input_files(pawl):
    def lister(name, count):
        script = (
            f"""seq 0 {count - 1} | awk '{{ printf "files[]=data/part-%05d.parquet\\n", $1 }}'"""
        )
        script += ' >> "$PAWL_OUTPUT"'
        return {"name": name, "script": script, "outputs": {"files": "list"}, "largeOutputs": True}

    count = "$(tr , '\\n' < /pawl/inputs/files.json | grep -c parquet)"
    reader = {
        "name": "read",
        "inputFiles": {"files.json": "steps.list.outputs.files"},
        "script": f'echo "count={count}" >> "$PAWL_OUTPUT"',
        "outputs": {"count": "int"},
    }
    too_large = lister("too-large", 10000) | {"allowFailure": True}
    run = pawl.run("large", {"steps": [lister("list", 8000), reader, too_large]})
    steps = run["status"]["steps"]
    assert steps["list"]["outputs"]["files"] == [f"data/part-{n:05}.parquet" for n in range(8000)]
    assert steps["read"]["outputs"] == {"count": 8000}
    assert steps["too-large"]["reason"] == "OutputTooLarge"
    assert pawl.starts() == {"list": 1, "read": 1, "too-large": 1}


def large_step(script, **fields):
    """It writes v=7 last, and fails where another would run again for a lost log."""
    script = f'({script}; echo v=7) > "$PAWL_OUTPUT"'
    large = {"outputs": {"v": "int"}, "largeOutputs": True, "retry": {"disruptions": 0}}
    return {"name": "a", "script": script} | large | fields


def test_large_outputs_survive_a_runtime_that_is_behind_with_the_log(pawl):
    # containerd writes each line by itself, so these fill its pipes for long after the last.
    pawl.submit("lines", {"steps": [large_step("yes '' | head -n 150000", forEach={"count": 3})]})
    assert pawl.succeeded("lines")["status"]["steps"]["a"]["outputs"] == {"v": [7, 7, 7]}


def test_large_outputs_survive_a_sidecar_that_starts_after_main_has_ended(pawl):
    slow_shell = """#!/bin/sh
        if [ $$ = 1 ]; then until [ -s /pawl/outputs/output ]; do sleep 0.2; done; sleep 5; fi
        exec /bin/sh "$@"
    """
    pawl.create({"kind": "ConfigMap", "metadata": {"name": "slow"}, "data": {"sh": slow_shell}})
    sidecar = {
        "name": "pawl-outputs",
        "env": [{"name": "PATH", "value": "/slow:/bin"}],
        "volumeMounts": [{"name": "slow", "mountPath": "/slow"}],
    }
    volume = {"name": "slow", "configMap": {"name": "slow", "defaultMode": 0o755}}
    pod = {"spec": {"initContainers": [sidecar], "volumes": [volume]}}
    pawl.submit("late", {"steps": [large_step("true", pod=pod)]})
    assert pawl.succeeded("late")["status"]["steps"]["a"]["outputs"] == {"v": 7}


def test_the_primes_example_shares_a_queue_and_reuses_its_results(pawl):
    pawl.apply(EXAMPLES / "primes.yaml")
    expected = {"primes": 2262, "perBlock": [669, 560, 525, 508]}
    assert pawl.succeeded("primes")["status"]["outputs"] == expected
    assert most_at_once(pawl, step="sieve") == 2
    entries = pawl.list("cachedresults")
    assert len(entries) == 4

    # Deleting an entry forgets that item alone.
    (first,) = (entry for entry in entries if entry["spec"]["outputs"] == {"primes": 669})
    pawl.delete("cachedresult", first["metadata"]["name"])
    pawl.kubectl("delete", "workflow", "primes")
    pawl.apply(EXAMPLES / "primes.yaml")
    again = pawl.succeeded("primes")["status"]
    assert again["outputs"] == expected
    assert again["steps"]["sieve"]["message"] == "4/4 items, 3 cached"
    assert pawl.starts(by="index", step="sieve") == {"0": 2, "1": 1, "2": 1, "3": 1}
    row = pawl.kubectl("get", "queue", "number-crunchers").stdout.splitlines()
    assert row[0].split()[:4] == ["NAME", "SLOTS", "USED", "WAITING"]


def test_successes_are_cached_when_their_step_fails_until_version_or_ttl_ends_them(pawl):
    def spec(items, **cache):
        step = {
            "name": "s",
            "forEach": {"items": items, "failurePolicy": "Finish"},
            "inputs": {"V": "item"},
            "script": '[ "$V" != bad ]; echo "v=$V" >> "$PAWL_OUTPUT"',
            "outputs": {"v": "string"},
            "cache": cache,
        }
        return {"steps": [step]}

    assert pawl.run("first", spec(["a", "bad"]))["status"]["phase"] == "Failed"
    hit = pawl.run("hit", spec(["a"]))["status"]["steps"]["s"]
    assert (hit["reason"], hit["outputs"]) == ("Cached", {"v": ["a"]})
    (old,) = pawl.list("cachedresults")

    pawl.submit("version", spec(["a"], version="2"))
    pawl.submit("expired", spec(["a"], ttl="1ms"))
    assert "reason" not in pawl.succeeded("version")["status"]["steps"]["s"]
    assert "reason" not in pawl.succeeded("expired")["status"]["steps"]["s"]
    assert pawl.starts(by="workflow") == {"first": 2, "version": 1, "expired": 1}
    assert old["metadata"]["uid"] not in [e["metadata"]["uid"] for e in pawl.list("cachedresults")]


def holders(pawl, queue):
    return sorted(h["workflow"] for h in pawl.get("queue", queue)["status"].get("holders", []))


def test_a_queue_drains_whatever_becomes_of_its_holders_and_waiters(pawl):
    """Runs that hold their slot at a gate, so that the test decides when each lets go."""
    history = pawl.record("workflows")
    names = [f"run-{n:02}" for n in range(20)]
    for name in names:
        priority = 5 if name == "run-19" else 0
        pawl.submit(
            name, {"queue": "two", "priority": priority, "steps": [{"name": "g", "gate": {}}]}
        )
    pawl.wait_list(
        "workflows", lambda runs: {r["status"]["reason"] for r in runs} == {"QueueMissing"}
    )
    pawl.create(
        {
            "apiVersion": "pawl.dev/v1",
            "kind": "Queue",
            "metadata": {"name": "two"},
            "spec": {"slots": 2},
        }
    )
    pawl.wait("queue", "two", lambda queue: queue["status"]["waiting"] == 18)
    assert holders(pawl, "two") == ["run-00", "run-19"]

    pawl.patch("workflow", "run-05", {"spec": {"cancel": True}})
    pawl.delete("workflow", "run-06")
    endings = itertools.cycle(
        [
            lambda name: pawl.patch("workflow", name, {"spec": {"cancel": True}}),
            lambda name: pawl.delete("workflow", name),
            lambda name: pawl.patch(
                "workflow", name, {"spec": {"signals": {"g": {"approved": False}}}}
            ),
            lambda name: pawl.patch(
                "workflow", name, {"spec": {"signals": {"g": {"approved": True}}}}
            ),
        ]
    )
    ended = {"run-05", "run-06"}

    def running(runs):
        return [
            r["metadata"]["name"]
            for r in runs
            if r["status"]["phase"] == "Running" and r["metadata"]["name"] not in ended
        ]

    while len(ended) < len(names):
        name = running(pawl.wait_list("workflows", running))[0]
        if len(ended) % 7 == 0:
            pawl.operator.kill()
            next(endings)(name)
            pawl.operator.start()
        else:
            next(endings)(name)
        ended.add(name)
    pawl.wait("queue", "two", lambda q: (q["status"]["used"], q["status"]["waiting"]) == (0, 0))

    at_work, most = set(), 0
    for run in history.versions():
        is_at_work = run.get("status", {}).get("phase") == "Running"
        (at_work.add if is_at_work else at_work.discard)(run["metadata"]["name"])
        most = max(most, len(at_work))
    assert most == 2


def test_a_queue_key_is_a_mutex_for_each_value(pawl):
    queue = {"apiVersion": "pawl.dev/v1", "kind": "Queue", "metadata": {"name": "db"}, "spec": {}}
    step = {
        "name": "s",
        "queue": "db",
        "queueKey": "item",
        "script": "trap exit TERM; sleep 600 & wait",
    }
    pawl.apply(
        queue, workflow("keyed", {"steps": [step | {"forEach": {"items": ["a", "a", "b"]}}]})
    )
    pawl.wait("queue", "db", lambda q: (q["status"]["used"], q["status"]["waiting"]) == (2, 1))
    pawl.wait_list("pods", lambda pods: [p["status"]["phase"] for p in pods] == ["Running"] * 2)
    assert pawl.starts(by="index") == {"0": 1, "2": 1}
    assert "waiting for a slot of Queue db" in json.dumps(pawl.get("workflow", "keyed")["status"])

    pawl.patch("workflow", "keyed", {"spec": {"cancel": True}})
    assert pawl.finished("keyed")["status"]["phase"] == "Aborted"
    pawl.wait("queue", "db", lambda q: (q["status"]["used"], q["status"]["waiting"]) == (0, 0))
    assert len(pawl.pods_seen()) == 2
