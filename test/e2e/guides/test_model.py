"""The guide to a model runs as printed, and the cache reuses only the work that is the same."""

import textwrap

import pytest
import yaml

from harness.cluster import EXAMPLES
from harness.manual import COMMAND_TIMEOUT, DOCS, Reader, blocks, load_image

GUIDE = DOCS / "guides" / "model.md"
DIGITS = EXAMPLES / "model" / "digits.yaml"
KEY = "models/digits.joblib"
BEST_CELL = {"C": [1], "gamma": [0.001]}


def test_the_excerpts_stand_in_the_example():
    for excerpt in blocks(GUIDE, "yml"):
        indented = (textwrap.indent(excerpt, " " * width) for width in range(0, 12, 2))
        assert any(text in DIGITS.read_text() for text in indented), excerpt


def started_cells(pawl, run):
    starts = pawl.starts(by="index", workflow=run, step="sweep")
    return sorted(int(index) for index in starts.elements())


def run_and_reject(pawl, name, params):
    pawl.submit(name, {"pipeline": "digits", "params": params})
    pawl.kubectl("pawl", "reject", name, "approve")
    steps = pawl.finished(name, COMMAND_TIMEOUT)["status"]["steps"]
    assert steps["approve"]["reason"] == "Rejected"
    return steps


@pytest.mark.slow
def test_the_guide_runs_as_printed(nodes, pawl, helper_image, bucket, tmp_path):
    load_image("model")
    pawl.apply(bucket.secret(), bucket.store())
    reader = Reader(GUIDE, pawl, tmp_path)

    reader.follow("Sweep the grid")
    assert pawl.starts(workflow="small-grid") == {"prepare": 1, "sweep": 4, "retrain": 1}

    reader.follow("Look at the model")
    assert (reader.directory / "plot.png").read_bytes().startswith(b"\x89PNG")
    fetched = (reader.directory / "digits.joblib").read_bytes()
    assert bucket.keys("models/") == []

    reader.follow("Publish it")
    assert bucket.get(KEY) == fetched

    reader.follow("Add a value to the grid")
    assert pawl.starts(workflow="large-grid") == {"sweep": 2, "retrain": 1, "publish": 1}
    assert started_cells(pawl, "large-grid") == [1, 4]
    published = bucket.get(KEY)
    assert published != fetched

    # A value at the front moves every old cell to another index, and does not win.
    steps = run_and_reject(pawl, "front", {"C": [0.1, 1, 10], "gamma": [0.001]})
    assert pawl.starts(workflow="front") == {"sweep": 1}
    assert started_cells(pawl, "front") == [0]
    assert [round(score, 3) for score in steps["sweep"]["outputs"]["score"]] == [0.95, 0.986, 0.984]

    run_and_reject(pawl, "other-data", BEST_CELL | {"seed": 1})
    assert pawl.starts(workflow="other-data") == {"prepare": 1, "sweep": 1, "retrain": 1}
    assert bucket.get(KEY) == published

    pawl.apply(yaml.safe_load(DIGITS.read_text().replace("cv=3", "cv=2")))
    run_and_reject(pawl, "other-script", BEST_CELL)
    assert pawl.starts(workflow="other-script") == {"sweep": 1}

    reader.follow("Clean up")
    assert pawl.list("cachedresult", workflow="small-grid") == []
