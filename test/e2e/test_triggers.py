"""Joins, keyed concurrency and backfills on the real API server."""

import json

import pytest
from pipelines import GATE, NAP, approve, pipeline, reaches

DAILY = {"cron": {"schedule": "30 2 * * *", "timeZone": "Europe/Berlin", "catchUp": 0}}
DAY = NAP | {"params": {"day": ""}, "outputs": {"day": "params.day"}}


def days_run(record, name):
    """The `day` of each run that a Pipeline has ever had."""
    runs = {run["metadata"]["uid"]: run["spec"] for run in record.versions()}
    return sorted(spec["params"]["day"] for spec in runs.values() if spec["pipeline"] == name)


def has_successes(pawl, name, count, **options):
    return pawl.wait("pipeline", name, lambda item: item["status"]["successes"] == count, **options)


def test_a_join_fires_once_for_a_key_and_shows_what_it_waits_for(pawl):
    runs = pawl.record("workflows")
    source = NAP | {"params": {"day": "", "rows": 0}}
    source["outputs"] = {"day": "params.day", "rows": "params.rows"}
    join = {
        "upstream": {"all": ["orders", "users"], "key": "outputs.day"},
        "when": "trigger.key != 'holiday'",
        "params": {"day": "trigger.key", "rows": "trigger.outputs.orders.rows"},
    }
    pawl.apply(pipeline("orders", template=source), pipeline("users", template=source))
    pawl.apply(pipeline("sales", template=source, triggers=[join], runName="'Sales_' + params.day"))
    pawl.wait("pipeline", "sales", lambda item: all(c["uid"] for c in item["status"]["cursors"]))

    def succeed(name, upstream, day, rows=0):
        pawl.run(name, {"pipeline": upstream, "params": {"day": day, "rows": rows}})

    succeed("o1", "orders", "mon", 1)
    succeed("o2", "orders", "tue", 2)
    pawl.wait("pipeline", "sales", lambda item: len(item["status"]["joinKeys"]) == 2)
    shown = pawl.kubectl("pawl", "get", "pipeline/sales").stdout
    assert "successes of all of orders, users with the same outputs.day" in " ".join(shown.split())
    rows = [line.split() for line in shown.splitlines()]
    assert [row[:1] + row[2:] for row in rows if row[:1] == ["tue"]] == [["tue", "orders", "users"]]

    pawl.operator.restart()
    succeed("o3", "orders", "holiday")
    succeed("u3", "users", "holiday")
    succeed("u2", "users", "tue")
    first = has_successes(pawl, "sales", 1)["status"]["lastRun"]["name"]
    assert first.startswith("sales-tue-")
    assert pawl.get("workflow", first)["spec"]["params"] == {"day": "tue", "rows": 2}
    succeed("o2-again", "orders", "tue", 20)
    second = has_successes(pawl, "sales", 2)["status"]["lastRun"]["name"]
    assert pawl.get("workflow", second)["spec"]["params"] == {"day": "tue", "rows": 20}
    assert days_run(runs, "sales") == ["tue", "tue"]


def test_a_users_run_replaces_only_the_run_of_its_own_key(pawl):
    template = GATE | {"params": {"branch": "main"}}
    keyed = {"key": "params.branch", "policy": "Replace"}
    pawl.apply(pipeline("ci", template=template, concurrency=keyed))
    reaches(pawl, "ci", "Standby")

    def runs(name, **params):
        pawl.submit(name, {"pipeline": "ci", "params": params})
        pawl.wait("workflow", name, lambda run: run["status"]["reason"] == "AwaitingSignal")

    runs("main-1")
    runs("topic", branch="topic")
    runs("main-2", branch="main")
    assert pawl.get("workflow", "main-1")["status"]["phase"] == "Aborted"
    for name in ("topic", "main-2"):
        approve(pawl, name)
        pawl.succeeded(name)

    refused = pawl.run("long", {"pipeline": "ci", "params": {"branch": "x" * 300}})["status"]
    assert refused["reason"] == "InputInvalid"
    assert 'concurrency.key: "params.branch" must give a value of at most 253' in refused["message"]


def test_a_repeated_backfill_runs_only_the_day_that_failed(pawl):
    runs = pawl.record("workflows")
    # On one day its condition is no bool, which fails the run.
    check = {"name": "check", "sleep": "1ms", "when": "params.day != '2024-03-30' or params.day"}
    daily = DAILY | {"params": {"day": "trigger.date"}}
    follows = {"upstream": {"pipeline": "ingest"}, "params": {"day": "trigger.outputs.day"}}
    spec = {"triggers": [daily], "history": {"succeeded": 1}, "concurrency": {"limit": 2}}
    # A real tick must not fall into the test.
    daily["when"] = "trigger.date < '2025'"
    pawl.apply(pipeline("ingest", template=DAY | {"steps": [check]}, **spec))
    pawl.apply(pipeline("report", template=DAY, triggers=[follows]))
    pawl.wait("pipeline", "report", lambda item: item["status"]["cursors"][0]["uid"])

    def backfill(*flags):
        return pawl.kubectl("pawl", "backfill", *flags, check=False)

    days = ["2024-03-29", "2024-03-30", "2024-03-31", "2024-04-01"]
    flags = ("ingest", "--from", days[0], "--to", days[-1], "--watch")
    first = backfill(*flags)
    assert first.returncode == 1
    assert "Failed, 4/4 ticks (3 succeeded, 1 failed, 0 skipped)" in first.stdout
    pawl.wait_list("workflows", lambda kept: len(kept) == 2, pipeline="ingest")

    pawl.patch("pipeline", "ingest", {"spec": {"template": {"steps": NAP["steps"]}}})
    second = backfill(*flags)
    assert second.returncode == 0
    assert "Succeeded, 4/4 ticks (1 succeeded, 0 failed, 3 skipped)" in second.stdout
    assert "4/4 ticks" in pawl.kubectl("pawl", "get", "pipeline/ingest").stdout
    has_successes(pawl, "report", 4)
    assert days_run(runs, "ingest") == sorted([*days, "2024-03-30"])
    assert days_run(runs, "report") == days

    for flags, complaint in {
        ("ingest", "--from=2024-02-30", "--to=2024-03-01"): "from: must be a date",
        ("ingest", "--from=2024-03-02", "--to=2024-03-01"): "to: is before from",
        ("ingest", "--from=2001-01-01", "--to=2024-03-01"): "more than 2000 ticks",
        ("ingest", "--from=2999-01-01", "--to=2999-03-01"): "no tick of the schedule has passed",
        ("report", "--from=2024-03-01", "--to=2024-03-01"): "needs a cron trigger",
        ("ingest", "--from=2024-03-01"): "give --from DATE and --to DATE",
    }.items():
        assert complaint in backfill(*flags).stderr

    pawl.patch("pipeline", "ingest", {"spec": {"suspend": True}})
    assert "suspended" in backfill("ingest", "--from=2024-05-01", "--to=2024-05-02").stderr
    assert "is under way" in backfill("ingest", "--from=2024-06-01", "--to=2024-06-02").stderr
    assert backfill("ingest", "--stop").returncode == 0
    assert "backfill" not in reaches(pawl, "ingest", "Paused")


@pytest.mark.slow
def test_a_backfill_of_a_year_reaches_a_slower_pipeline_whole(pawl):
    runs = pawl.record("workflows")
    daily = DAILY | {"params": {"day": "trigger.date"}, "when": "trigger.date < '2024'"}
    follows = {"upstream": {"pipeline": "ingest"}, "params": {"day": "trigger.outputs.day"}}
    pawl.apply(pipeline("ingest", template=DAY, triggers=[daily], concurrency={"limit": 10}))
    pawl.apply(pipeline("report", template=DAY, triggers=[follows]))
    pawl.wait("pipeline", "report", lambda item: item["status"]["cursors"][0]["uid"])
    pawl.kubectl("pawl", "backfill", "ingest", "--from=2023-01-01", "--to=2023-12-31")
    assert "dropped" not in has_successes(pawl, "report", 365, timeout=900)["status"]
    days = days_run(runs, "ingest")
    assert len(days) == len(set(days)) == 365
    assert days_run(runs, "report") == days


def test_the_list_of_runs_takes_selectors_and_hides_children(pawl):
    parent = {"steps": [{"name": "inner", "workflow": NAP}]}
    child = pawl.run("parent", parent)["status"]["steps"]["inner"]["workflow"]
    pawl.run("other", NAP)
    pawl.patch("workflow", "other", {"metadata": {"labels": {"team": pawl.name}}})

    def listed(*flags):
        reply = json.loads(pawl.kubectl("pawl", "get", "-o", "json", *flags).stdout)
        return {run["metadata"]["name"] for run in reply["items"]}

    assert listed() == {"parent", "other"}
    assert listed("--children") == {"parent", "other", child}
    assert listed("-l", "pawl.dev/workflow=parent") == {child}
    assert listed("workflows", "-l", f"team={pawl.name}") == {"other"}
    table = pawl.cluster.kubectl("pawl", "get", "-A", "-l", f"team={pawl.name}").stdout
    rows = [line.split()[:3] for line in table.splitlines()]
    assert rows == [["NAMESPACE", "RUN", "PHASE"], [pawl.name, "other", "Succeeded"]]
    assert "--children" in pawl.kubectl("pawl", "get", "-l", "pawl.dev/step=inner").stderr
    assert "leave out the name" in pawl.kubectl("pawl", "get", "other", "-A", check=False).stderr
