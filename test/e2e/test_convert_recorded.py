"""Runs Argo's files on Pawl, and compares each run with a record of what Argo did with the file.

Neither is a part of the project; docs/comparison.md says how to name them. Import the files'
images first. PAWL_TEST_ARGO_GIVEN lists the files that each example may need.

Each line of the record has six fields between tabs: the file's name without `.yaml`; `store`,
`rights` or `-` for what it needs; the phase; the number of pods; how many printed lines vary; and
the other lines, as a JSON list.
"""

import json
import os
import re
from pathlib import Path

import pytest

FILES = Path(os.environ.get("PAWL_TEST_ARGO_FILES", ""))
RECORD = os.environ.get("PAWL_TEST_ARGO_RECORD")
GIVEN = [Path(name) for name in os.environ.get("PAWL_TEST_ARGO_GIVEN", "").split()]
FLAGS = os.environ.get("PAWL_TEST_ARGO_FLAGS", "").split()
RUN_TIMEOUT = 900
ADDED_IMAGE = re.compile("pawl-helper|alpine/kubectl")  # which do the work of Argo's own

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("helper_image")]


def recorded():
    lines = Path(RECORD).read_text().splitlines() if RECORD else []
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [pytest.param(*row, id=row[0]) for row in rows]


def for_this_cluster(path):
    """The local cluster has BusyBox under one tag, and pulls nothing."""
    return re.sub(r"image: +busybox *$", "image: busybox:1", path.read_text(), flags=re.MULTILINE)


def printed(pawl):
    """By the containers that the file names, in order."""
    lines = []
    for pod in pawl.pods():
        status = pod["status"]
        for each in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
            if not ADDED_IMAGE.search(each["image"]) and "waiting" not in each["state"]:
                lines += pawl.logs(pod["metadata"]["name"], each["name"]).splitlines()
    return sorted(filter(None, map(str.rstrip, lines)))


@pytest.mark.parametrize(("name", "needs", "phase", "pods", "varying", "lines"), recorded())
def test_it_ends_and_prints_as_in_argo(pawl, request, name, needs, phase, pods, varying, lines):
    if needs == "store":
        bucket = request.getfixturevalue("bucket")
        pawl.apply(bucket.secret(), bucket.store())
    if needs == "rights":
        account = f"--serviceaccount={pawl.name}:default"
        pawl.kubectl("create", "rolebinding", "edit", "--clusterrole=edit", account)
    others = [path for path in GIVEN if "argoproj.io/v1alpha1" not in path.read_text()]
    if others:
        pawl.apply(*others)
    text = "\n---\n".join(map(for_this_cluster, [FILES / f"{name}.yaml", *GIVEN]))
    converted = pawl.kubectl("pawl", "convert", "-f", "-", *FLAGS, stdin=text)
    print(converted.stderr)
    pawl.kubectl("pawl", "run", "-f", "-", *FLAGS, stdin=text)

    run = min(pawl.list("workflows"), key=lambda each: "ownerReferences" in each["metadata"])
    assert pawl.finished(run["metadata"]["name"], RUN_TIMEOUT)["status"]["phase"] == phase
    rest = printed(pawl)
    print(f"{len(pawl.pods())} pods, and {pods} in Argo: {rest}")
    for line in json.loads(lines):
        assert line in rest
        rest.remove(line)
    assert len(rest) == int(varying), rest
