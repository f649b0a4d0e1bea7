"""Pipelines on the real API server and kubelet."""

import datetime

import yaml
from pipelines import GATE, NAP, approve, pipeline, reaches

from harness import EXAMPLES, condition


def example(name):
    return list(yaml.safe_load_all((EXAMPLES / name).read_text()))


def test_a_chain_passes_outputs_downstream(pawl):
    ingest, transform, report = example("nightly.yaml")
    # A real tick must not fall into the test.
    ingest["spec"]["triggers"][0]["cron"]["schedule"] = "30 2 29 2 *"
    pawl.apply(transform, report)
    reaches(pawl, "transform", "Standby", "UpstreamMissing")
    pawl.apply(ingest)
    assert reaches(pawl, "ingest", "Standby")["nextTick"].endswith("-02-29T01:30:00Z")

    pawl.submit("now", {"pipeline": "ingest", "params": {"day": "2026-03-09"}})
    last = pawl.wait("pipeline", "report", lambda item: item["status"]["lastRun"])["status"]
    run = pawl.succeeded(last["lastRun"]["name"])
    assert pawl.step_logs(run["metadata"]["name"], "print") == "the total for 2026-03-09 is 2038\n"
    assert run["metadata"]["annotations"]["pawl.dev/cause"].startswith("transform-1-")
    assert pawl.starts() == {"fetch": 1, "add": 1, "print": 1}
    table = pawl.kubectl("get", "pipelines", "report").stdout.split()
    assert table[:8] == ["NAME", "PHASE", "ACTIVE", "LAST", "NEXT", "WORKERS", "AGE", "MESSAGE"]
    assert table[8:12] == ["report", "Standby", "0", "Succeeded"]

    pawl.completed("now")
    for name in ("ingest", "report"):
        pawl.delete("pipeline", name)
    pawl.wait_gone("workflow", run["metadata"]["name"])
    assert pawl.get("workflow", "now")["metadata"]["labels"]["pawl.dev/pipeline"] == "ingest"


def test_each_tick_runs_once_through_restarts(pawl):
    runs = pawl.record("workflows")
    trigger = {"cron": {"schedule": "@every 1s", "catchUp": 100}, "params": {"at": "trigger.time"}}
    spec = {"concurrency": {"limit": 3}, "history": {"succeeded": 2}, "triggers": [trigger]}
    pawl.apply(pipeline("clock", template=NAP | {"params": {"at": ""}}, **spec))
    for count in (1, 3, 5):
        pawl.wait("pipeline", "clock", lambda item, n=count: item["status"]["successes"] >= n)
        pawl.operator.restart()
    pawl.patch("pipeline", "clock", {"spec": {"triggers": []}})
    fired = reaches(pawl, "clock", "Standby")["fired"]
    pawl.wait_list("workflows", lambda items: len(items) == 2)

    seen = {run["metadata"]["uid"]: run["spec"]["params"]["at"] for run in runs.versions()}
    ticks = sorted(datetime.datetime.fromisoformat(at).timestamp() for at in seen.values())
    assert ticks == [ticks[0] + second for second in range(fired)]


def test_runs_take_turns_and_firings_skip_or_replace(pawl):
    pawl.apply(pipeline("source", template=NAP), pipeline("single", template=GATE))
    pawl.submit("first", {"pipeline": "single"})
    pawl.wait("workflow", "first", lambda run: run["status"]["phase"] == "Running")
    pawl.submit("second", {"pipeline": "single"})
    second = pawl.wait("workflow", "second", lambda run: "a turn" in run["status"]["message"])
    assert second["status"]["phase"] == "Pending"
    approve(pawl, "first")
    pawl.wait("workflow", "second", lambda run: run["status"]["phase"] == "Running")

    for policy in ("Skip", "Replace"):
        triggers = [{"upstream": {"pipeline": "source"}}]
        change = {"concurrency": {"policy": policy}, "triggers": triggers}
        pawl.patch("pipeline", "single", {"spec": change})
        reaches(pawl, "single", "Running")
        pawl.run(policy.lower(), {"pipeline": "source"})
        pawl.wait("pipeline", "single", lambda item: item["status"]["dropped"]["count"] == 1)
    note = "1 firing got no run: Skipped"
    pawl.wait_list("events", lambda events: note in [event["message"] for event in events])
    assert pawl.finished("second")["status"]["phase"] == "Aborted"
    (triggered,) = pawl.wait_list(
        "workflows",
        lambda items: items[0]["status"]["phase"] == "Running",
        pipeline="single",
        completed="false",
    )
    pawl.delete("pipeline", "single", propagationPolicy="Foreground")
    pawl.wait_gone("pipeline", "single")
    pawl.wait_gone("workflow", triggered["metadata"]["name"])


def test_bad_specs_fail_by_name_and_edits_revive_them(pawl):
    cron = {"schedule": "0 0 29 2 *", "timeZone": "../../../etc/localtime"}
    pawl.apply(
        pipeline("zone", template=NAP, triggers=[{"cron": cron}]),
        pipeline("ping", template=NAP, triggers=[{"upstream": {"pipeline": "pong"}}]),
        pipeline("pong", template=NAP, triggers=[{"upstream": {"pipeline": "ping"}}]),
        pipeline("pool", template=NAP, workers={"image": "x", "pod": {"spec": {"nodeNam": "x"}}}),
    )
    assert "spec.triggers[0].cron.timeZone" in reaches(pawl, "zone", "Failed")["message"]
    assert "nodeNam" in reaches(pawl, "pool", "Failed", "WorkersRejected")["message"]
    for name in ("ping", "pong"):
        reaches(pawl, name, "Failed", "TriggerCycle")

    cron["timeZone"] = "Asia/Kathmandu"
    pawl.patch("pipeline", "zone", {"spec": {"triggers": [{"cron": cron}]}})
    pawl.patch("pipeline", "pool", {"spec": {"workers": {"pod": None}}})
    pawl.patch("pipeline", "ping", {"spec": {"triggers": []}})
    assert reaches(pawl, "zone", "Standby")["nextTick"].endswith("-02-28T18:15:00Z")
    for name in ("pool", "ping", "pong"):
        reaches(pawl, name, "Standby")
        assert condition(pawl.get("pipeline", name), "Ready") == "True"

    pawl.wait("deployment", "pool-workers")
    pawl.patch("pipeline", "pool", {"spec": {"workers": {"pod": {"spec": {"hostnam": "x"}}}}})
    assert "hostnam" in reaches(pawl, "pool", "Failed", "WorkersRejected")["message"]


def test_workers_wake_serve_and_sleep(pawl):
    deployments = pawl.record("deployments")
    pool, run = example("worker-pool.yaml")
    pool["spec"]["workers"]["standbyAfter"] = "1h"
    pawl.apply(pool)
    reaches(pawl, "shout", "Standby")
    pawl.wait("deployment", "shout-workers")
    pawl.apply(run)
    assert pawl.succeeded("shout-hello")["status"]["outputs"] == {"answer": "HELLO"}
    assert pawl.get("pipeline", "shout")["status"]["workers"]["ready"] == "2/2"

    pawl.operator.restart()
    pawl.delete("service", "shout-workers")
    pawl.wait("service", "shout-workers")
    pawl.patch("pipeline", "shout", {"spec": {"workers": {"standbyAfter": "1s"}}})
    reaches(pawl, "shout", "Standby")
    pawl.wait_list(
        "pods", lambda pods: not pods, workers=pawl.get("pipeline", "shout")["metadata"]["uid"]
    )
    scales = {
        item["metadata"]["generation"]: item["spec"]["replicas"] for item in deployments.versions()
    }
    assert list(scales.values()) == [0, 1, 2, 0]
    assert pawl.starts(by="pipeline")["shout"] == 2


def test_crashing_shows_its_cause_and_clears(pawl):
    secret = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "late", "key": "key"}}}
    step = {"name": "use", "image": "busybox:1", "script": "true", "env": [secret]}
    pawl.apply(
        pipeline("job", template={"steps": [step]}),
        pipeline("pool", workers={"image": "pawl.invalid/x:1", "script": "echo oops; exit 3"}),
    )
    pawl.submit("run", {"pipeline": "job"})
    assert '"late"' in reaches(pawl, "job", "Crashing", "CreateContainerConfigError")["message"]
    pawl.create({"kind": "Secret", "metadata": {"name": "late"}, "stringData": {"key": "x"}})

    def edit(**workers):
        pawl.patch("pipeline", "pool", {"spec": {"workers": workers}})

    reaches(pawl, "pool", "Crashing", "ErrImagePull", "ImagePullBackOff")
    edit(image="busybox:1", pod={"spec": {"nodeSelector": {"absent": "yes"}}})
    reaches(pawl, "pool", "Crashing", "Unschedulable")
    edit(pod=None)
    assert "oops" in reaches(pawl, "pool", "Crashing", "CrashLoopBackOff")["message"]
    edit(script="trap exit TERM; httpd -f -p 8080 & wait", port=8080)
    reaches(pawl, "pool", "Running")
    assert pawl.get("service", "pool-workers")["spec"]["ports"][0]["port"] == 8080

    pawl.succeeded("run")
    reaches(pawl, "job", "Standby")


def test_a_missing_volume_is_crashing_until_it_arrives(pawl):
    volume = {"name": "v", "configMap": {"name": "late"}}
    main = {"name": "main", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
    mounted = {
        "image": "busybox:1",
        "script": "trap exit TERM; sleep 600 & wait",
        "pod": {"spec": {"volumes": [volume], "containers": [main]}},
    }
    pawl.create(pipeline("pool", workers=mounted))
    pawl.create(pipeline("plain", template={"steps": [{"name": "a", **mounted}]}))
    pawl.submit("run", {"pipeline": "plain"})
    for name in ("pool", "plain"):
        assert '"late" not found' in reaches(pawl, name, "Crashing", "NotStarting")["message"]
    pawl.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "late"}})
    for name in ("pool", "plain"):
        reaches(pawl, name, "Running")


def test_a_backfill_runs_the_template_for_each_day(pawl):
    daily, backfill = example("backfill.yaml")
    daily["spec"]["suspend"] = True  # against a real midnight
    pawl.apply(daily, backfill)
    days = [datetime.date(2024, 2, 10) + datetime.timedelta(days) for days in range(30)]
    outputs = pawl.succeeded("backfill", timeout=300)["status"]["outputs"]
    assert outputs == {"partitions": [f"day={day}" for day in days]}
    assert pawl.starts() == {"load": 30}
    assert "lastRun" not in pawl.get("pipeline", "daily")["status"]
