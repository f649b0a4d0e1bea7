"""docs/guides/from-argo.md, as printed."""

import datetime
import json
import zoneinfo

import pytest

from harness import EXAMPLES
from harness.manual import DOCS, Reader, blocks, load_image

GUIDE = DOCS / "guides" / "from-argo.md"


def has_excerpt(file, excerpt):
    def flush_left(text):
        return "\n".join(line.strip() for line in text.splitlines())

    return flush_left(excerpt) in flush_left(file.read_text())


def changes_in_berlin(year):
    """Summer time begins and ends on the last Sundays of March and October."""
    for month, offset in ((3, "+02"), (10, "+01")):
        last = datetime.date(year, month, 31)
        yield f"{last - datetime.timedelta(last.isoweekday() % 7)},Europe/Berlin,{offset}"


@pytest.mark.slow
@pytest.mark.usefixtures("nodes", "helper_image")
def test_a_library_is_converted_and_runs_at_once_and_on_schedule(pawl, bucket, tmp_path):
    load_image("from-argo")
    pawl.create(bucket.secret())
    pawl.create(bucket.store(s3={"prefix": "team"}))
    reader = Reader(GUIDE, pawl, tmp_path)

    reader.follow("Convert the files")
    before, after = blocks(GUIDE, "yml")
    assert has_excerpt(EXAMPLES / "from-argo/clock-changes.yaml", before)
    assert has_excerpt(reader.directory / "converted/clock-changes.yaml", after)

    reader.follow("Apply them and start a run")
    starts = {"list": 1, "scan": 9, "merge": 1, "announce": 1, "tell-ops": 1}
    assert pawl.starts(workflow="year-2024") == starts

    reader.follow("Fetch the calendar")
    _, *rows = (reader.directory / "calendar.csv").read_text().splitlines()
    parts = [bucket.get(key).decode() for key in bucket.keys("team/year-2024/changes/")]
    assert len(parts) == 9 and rows == sorted("".join(parts).splitlines())
    assert {"2024-03-10,America/New_York,-04", "2024-10-06,Australia/Sydney,+11"} <= set(rows)
    announced = json.loads(pawl.step_logs("year-2024", "announce"))
    assert announced["text"] == f"Clocks change {len(rows)} times in 2024."

    reader.follow("See the schedule start a run")
    run = pawl.succeeded(reader.type('echo "$RUN"').stdout.strip())
    assert run["metadata"]["annotations"]["pawl.dev/cause"].endswith(":00Z")
    (child,) = pawl.list("workflows", workflow=run["metadata"]["name"])
    assert pawl.starts(workflow=child["metadata"]["name"]) == starts
    rows = (reader.directory / "this-year.csv").read_text().splitlines()
    year = int(run["status"]["startedAt"][:4])
    assert [row for row in rows if "Berlin" in row] == list(changes_in_berlin(year))

    def is_due_at_night(pipeline):
        tick = datetime.datetime.fromisoformat(pipeline["status"]["nextTick"])
        return tick.astimezone(zoneinfo.ZoneInfo("Europe/Berlin")).time() == datetime.time(4, 30)

    pawl.wait("pipeline", "clock-changes-nightly", is_due_at_night)

    reader.follow("Clean up")
    pawl.wait_list("workflows", lambda runs: not runs)
