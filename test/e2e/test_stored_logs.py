"""`kubectl pawl logs` gives the same answer from a Store as from pods."""

import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("helper_image")

FLAKY = 'echo "try $PAWL_ATTEMPT"; printf "  two  words"; [ "$PAWL_ATTEMPT" = 2 ]'
INNER = {"steps": [{"name": "inner", "script": "seq 3"}]}
SPEC = {
    "keepPods": "All",
    "steps": [
        {"name": "zeta", "script": FLAKY, "retry": {"limit": 1, "delay": "0s"}},
        {
            "name": "cells",
            "after": ["zeta"],
            "forEach": {"matrix": {"rate": [0.5, 1.5]}},
            "script": 'echo; echo "cell $PAWL_INDEX"',
        },
        {"name": "child", "after": ["zeta"], "workflow": INNER},
    ],
}


def logs(pawl, *words):
    return pawl.kubectl("pawl", "logs", *words)


def readers(pawl):
    return len(pawl.pods_seen(transfer="true"))


@pytest.mark.usefixtures("keeps_logs")
def test_logs_outlive_their_pods_and_their_run(pawl):
    pawl.submit("w", SPEC)
    child = pawl.succeeded("w")["status"]["steps"]["child"]["workflow"]
    pawl.completed("w")
    assert logs(pawl, "w", "zeta").stdout.splitlines()[-2:] == [
        "zeta#2 | try 2",
        "zeta#2 |   two  words",
    ]
    assert readers(pawl) == 0
    whole = logs(pawl, "w").stdout
    assert "cells[rate=1.5] | cell 1\n" in whole and "child/inner | 3\n" in whole

    pawl.delete("pod", pawl.pods(step="zeta", attempt=1)[0]["metadata"]["name"])
    pawl.wait_list("pods", lambda pods: len(pods) == 1, step="zeta")
    assert logs(pawl, "w").stdout == whole

    pawl.kubectl("delete", "pods", "--selector=pawl.dev/step")
    assert logs(pawl, child, "--tail=1").stdout == "inner | 3\n"

    pawl.kubectl("delete", "workflow", "w")
    gone = logs(pawl, "w")
    assert gone.stdout == whole and "w is gone" in gone.stderr
    assert logs(pawl, "w", "--failed").stdout == "zeta | try 1\nzeta |   two  words\n"


@pytest.mark.usefixtures("keeps_logs")
def test_a_name_that_is_used_again_means_the_latest_run(pawl):
    def run_once(text):
        bare = {"name": "bare", "args": ["true"]}
        pawl.submit(
            "w",
            {
                "keepPods": "None",
                "steps": [{"name": "a", "script": f"seq 30000; echo {text}"}, bare],
            },
        )
        pawl.completed("w")
        pawl.wait_list("pods", lambda pods: not pods, workflow="w")

    run_once("first")
    pawl.kubectl("delete", "workflow", "w")
    run_once("second")
    present = logs(pawl, "w", "--tail=1")
    assert present.stdout == "a | second\n"
    assert "bare: a pod of it is gone, and a step with neither script nor command" in present.stderr
    pawl.kubectl("delete", "workflow", "w")
    gone = logs(pawl, "w", "a", "--tail=20001", "--prefix=false")
    assert gone.stdout.split() == [*map(str, range(10001, 30001)), "second"]
    assert "the latest run of that name" in gone.stderr
    assert '"other" not found' in pawl.kubectl("pawl", "logs", "other", check=False).stderr


@pytest.mark.usefixtures("keeps_logs")
def test_a_deleted_run_is_found_by_the_start_of_its_name(pawl):
    scripts = {"day-1-abc": "false", "day-1-xyz": "true", "day-10": "true"}
    for name, script in scripts.items():
        pawl.submit(name, {"steps": [{"name": "a", "script": f"echo {name}; {script}"}]})
    for name in scripts:
        pawl.completed(name)
    pawl.kubectl("delete", "workflows", "--all")
    result = pawl.kubectl("pawl", "logs", "day-1", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    _, newer, older, error = result.stderr.splitlines()
    assert newer.startswith("day-1-xyz (created at ") and "failed" not in newer
    assert older.startswith("day-1-abc (created at ") and "an attempt failed" in older
    assert '"day-1" not found' in error


@pytest.mark.usefixtures("keeps_logs")
def test_following_begins_with_the_logs_of_pods_that_are_gone(pawl):
    steps = [
        {"name": "a", "script": "echo early"},
        {"name": "gate", "after": ["a"], "gate": {}},
        {"name": "b", "after": ["gate"], "script": "echo late"},
    ]
    pawl.submit("w", {"keepPods": "None", "steps": steps})
    pawl.wait("workflow", "w", lambda run: run["status"]["steps"]["gate"])
    pawl.wait_list("pods", lambda pods: not pods, workflow="w")
    command = ("kubectl-pawl", "logs", "w", "--follow", f"--namespace={pawl.name}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=pawl.cluster.env) as plugin:
        first = plugin.stdout.readline()
        pawl.kubectl("pawl", "approve", "w")
        assert (first, plugin.stdout.read()) == (b"a | early\n", b"b | late\n")
    assert plugin.returncode == 0
