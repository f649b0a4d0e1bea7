"""docs/guides/etl.md, as printed."""

import csv
import re
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from harness import EXAMPLES
from harness.manual import DOCS, Reader, blocks, load_image

pytestmark = pytest.mark.slow

GUIDE = DOCS / "guides" / "etl.md"
DAYS = [f"2025-03-{number:02}" for number in range(1, 11)]
BAD_DAY = "2025-03-07"
GOOD_DAYS = [day for day in DAYS if day != BAD_DAY]
CENT = Decimal("0.01")
BACKLOG_TIMEOUT = 600


def sales_of(day):
    """Each currency's orders in euros, worked out without SQLite or jq."""
    when = date.fromisoformat(day)
    thousandths = {"EUR": 1000, "GBP": 1200 - when.day, "USD": 900 + when.day}
    sales = {currency: [] for currency in thousandths}
    for order in range(1, 101):
        currency = list(sales)[order % 3]
        amount = 5 + order * when.timetuple().tm_yday % 97 + (order - 1) * CENT
        sales[currency].append(amount * thousandths[currency] / 1000)
    return sales


def is_rounded(printed, exact):
    return abs(Decimal(str(printed)) - exact) <= CENT / 2


def starts(pawl):
    """By step and day."""
    counts = Counter()
    for (step, run), count in pawl.starts(by=("step", "workflow")).items():
        if step:
            counts[step, re.search(r"\d{4}-\d\d-\d\d", run)[0]] += count
    return counts


def move_schedules_far_from_now(example):
    """A real tick must not fall into the test."""
    hour = (datetime.now(UTC).hour + 12) % 24
    for source in (example / "orders.yaml", example / "rates.yaml"):
        text, count = re.subn(r'"0 \d \* \* \*"', f'"0 {hour} * * *"', source.read_text())
        assert count == 1
        source.write_text(text)


def once(step, days):
    return Counter((step, day) for day in days)


def wait_for_revenue(pawl, days):
    def has_all(runs):
        return len(runs) >= len(days)

    return pawl.wait_list(
        "workflows", has_all, BACKLOG_TIMEOUT, pipeline="revenue", phase="Succeeded"
    )


def test_the_guide_quotes_the_example():
    for excerpt in blocks(GUIDE, "yml"):
        assert excerpt in (EXAMPLES / "etl" / "revenue.yaml").read_text()


@pytest.mark.usefixtures("nodes", "helper_image")
def test_one_day_of_a_backfill_is_mended_alone(pawl, bucket, tmp_path):
    load_image("etl")
    pawl.create(bucket.secret())
    pawl.create(bucket.store())
    workflows = pawl.record("workflows")
    reader = Reader(GUIDE, pawl, tmp_path)
    move_schedules_far_from_now(reader.directory / "manifests" / "examples" / "etl")

    reader.follow("Create the Pipelines")
    reader.follow("Backfill ten days")
    wait_for_revenue(pawl, GOOD_DAYS)
    sources = once("fetch", DAYS) + once("extract", DAYS) + once("load", DAYS)
    assert starts(pawl) == sources + once("add", GOOD_DAYS)

    reader.follow("Find the cause")
    reader.follow("Mend the Pipeline and rerun that day")
    reader.follow("Check the totals")
    revenue = pawl.list("workflows", pipeline="revenue")
    totals = {run["spec"]["params"]["day"]: run["status"]["outputs"]["euros"] for run in revenue}
    for day in DAYS:
        sales = sales_of(day)
        assert is_rounded(totals[day], sum(map(sum, sales.values())))
        report = list(csv.DictReader(bucket.get(f"revenue/{day}.csv").decode().splitlines()))
        assert [row["currency"] for row in report] == list(sales)
        for row, euros in zip(report, sales.values(), strict=True):
            assert int(row["orders"]) == len(euros) and is_rounded(row["euros"], sum(euros))

    reader.follow("Read the first log after its run is deleted")
    reader.follow("Clean up")
    pawl.wait_list("workflows", lambda runs: not runs)
    assert starts(pawl) == sources + once("load", [BAD_DAY]) + once("add", DAYS)
    joined = {
        run["metadata"]["uid"]: run["spec"]["params"]["day"]
        for run in workflows.versions()
        if run["metadata"]["name"].startswith("revenue-")
    }
    assert sorted(joined.values()) == DAYS
