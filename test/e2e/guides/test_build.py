"""docs/guides/build.md: real pushes, compilers and PostgreSQL."""

import shutil

import pytest

from harness.cluster import EXAMPLES, REPO
from harness.manual import DOCS, Reader, blocks, load_image

GUIDE = DOCS / "guides" / "build.md"
PATIENCE = 600
AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "test"), ("EMAIL", "test@example.com"))
}


def confine_receiver(reader, namespace, image):
    """Makes the reader's copy of the manifests put the receiver in the test's namespace."""
    manifests = reader.directory / "manifests"
    component = manifests / "components" / "webhooks"
    shutil.copytree(REPO / "manifests" / "components" / "webhooks", component)
    for file in (*component.iterdir(), manifests / "examples" / "build" / "git-server.yaml"):
        text = file.read_text().replace("pawl-system", namespace).replace("ClusterRole", "Role")
        file.write_text(text.replace("localhost/pawl-operator:dev", image))


def output(reader, command):
    result = reader.type(command)
    assert result.returncode == 0, result.stdout
    return result.stdout.strip()


def run_of_head(pawl, reader):
    commit = output(reader, "git -C ledger rev-parse HEAD")
    (run,) = (run for run in pawl.list("workflow") if run["spec"]["params"]["commit"] == commit)
    return run["metadata"]["name"], commit


def hold(pawl, name):
    """Keeps a run under way with its database up, however slowly the next push comes."""
    pawl.wait_list("pod", bool, PATIENCE, workflow=name, step="database")
    pawl.patch("workflow", name, {"spec": {"suspend": True}})
    pawl.wait_pod("Running", PATIENCE, workflow=name, step="database")


def test_the_excerpts_stand_in_the_example():
    example = (EXAMPLES / "build" / "pipeline.yaml").read_text()
    assert [excerpt in example for excerpt in blocks(GUIDE, "yml")] == [True, True]


@pytest.mark.slow
@pytest.mark.usefixtures("nodes")
def test_a_push_is_built_replaced_and_reported(pawl, helper_image, bucket, tmp_path):
    load_image("build")
    pawl.apply(bucket.secret(), bucket.store())
    reader = Reader(GUIDE, pawl, tmp_path)
    reader.env |= AUTHOR
    confine_receiver(reader, pawl.name, helper_image)
    reader.follow("Install the receiver")
    reader.follow("Start the Pipeline and a Git server")

    reader.follow("Push")
    main, main_commit = run_of_head(pawl, reader)
    hold(pawl, main)
    reader.follow("Push to another branch")
    first, _ = run_of_head(pawl, reader)
    hold(pawl, first)
    assert not any(run["spec"].get("cancel") for run in pawl.list("workflow"))

    reader.follow("Push to it again")
    second, second_commit = run_of_head(pawl, reader)
    assert pawl.finished(first, PATIENCE)["status"]["phase"] == "Aborted"
    assert pawl.starts(workflow=first)["database"] == 1
    assert "report" not in pawl.starts(workflow=first)
    assert pawl.get("workflow", main)["status"]["phase"] == "Running"
    pawl.patch("workflow", main, {"spec": {"suspend": False}})

    reader.follow("Read the report")
    for name in (main, second):
        assert pawl.starts(workflow=name) == {"checkout": 1, "database": 1, "test": 3, "report": 1}
    assert pawl.get("workflow", second)["status"]["phase"] == "Failed"
    assert output(reader, f"kubectl pawl cp {main}:report/text -").splitlines() == [
        f"main at {main_commit[:7]}: Succeeded",
        *(f"{cell}: 5 passed" for cell in ("gcc -O0", "gcc -O2", "tcc -O0")),
    ]
    report = output(reader, f"kubectl pawl cp {second}:report/text -")
    assert report.startswith(f"simpler at {second_commit[:7]}: Failed\n")
    cell = output(reader, f"kubectl pawl cp '{second}:test[1]/results' -")
    assert "did not succeed" in cell
    assert "gcc -O2\nok - a new account is empty\n" in cell
    log = output(reader, "kubectl pawl logs $RUN --failed").splitlines()
    assert {line.split()[0] for line in log} == {"test[cc=gcc,optimize=O2]"}

    for command in ("tag v1 main", "push origin v1", "push origin --delete simpler"):
        answer = output(reader, f"git -C ledger {command}")
        assert command.startswith("tag") or '"started":[]' in answer
    assert len(pawl.list("workflow")) == 3

    reader.follow("Clean up")
    pawl.wait_list("workflow", lambda runs: not runs, PATIENCE)
