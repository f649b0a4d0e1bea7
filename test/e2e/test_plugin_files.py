"""Files to and from the plugin, which reaches only the API server."""

import json
import os
import signal
import subprocess

import pytest
from stores import claim, restrict, store, wait_reason

from harness import workflow

pytestmark = pytest.mark.usefixtures("helper_image")

# Gives its params back, with no pod.
ECHO = {
    "requiredParams": ["data", "tree"],
    "params": {"note": ""},
    "steps": [{"name": "a", "sleep": "1ms"}],
    "outputs": {"data": "params.data", "tree": "params.tree", "both": "[params.data, params.tree]"},
}
CONTENT = bytes(range(256)) * 8192


def make_tree(directory):
    (directory / "deep" / "empty").mkdir(parents=True)
    (directory / "deep" / "a +%ü.txt").write_text("text")
    (directory / "tool").write_text("#!/bin/sh")
    (directory / "tool").chmod(0o755)
    (directory / "link").symlink_to("tool")
    return directory


def contents(directory):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    return {path.relative_to(directory): describe(path) for path in directory.rglob("*")}


def send(pawl, tmp_path, *params, check=True, **spec):
    (tmp_path / "run.json").write_text(json.dumps(workflow("echo", ECHO | spec)))
    flags = [f"--param={param}" for param in params]
    return pawl.kubectl("pawl", "run", "-f", tmp_path / "run.json", *flags, check=check)


def send_both(pawl, tmp_path, **spec):
    (tmp_path / "data").write_bytes(CONTENT)
    make_tree(tmp_path / "tree")
    send(pawl, tmp_path, f"data=@{tmp_path}/data", f"tree=@{tmp_path}/tree", **spec)
    return pawl.succeeded("echo")


def refusal(pawl, *words):
    result = pawl.kubectl("pawl", *words, check=False)
    assert result.returncode == 1
    return result.stderr


def no_pods(pawl):
    pawl.wait_list("pods", lambda pods: not pods)


@pytest.mark.parametrize("place", ["bucket", "claim", "workspace"])
def test_files_go_there_and_back(pawl, place, request, tmp_path):
    restrict(pawl)
    spec = {}
    if place == "bucket":
        bucket = request.getfixturevalue("bucket")
        pawl.create(bucket.secret())
        pawl.create(bucket.store())
    elif place == "claim":
        pawl.create(claim("data", "local"))
        pawl.create(store(claimName="data"))
        wait_reason(pawl, "Checked")
    else:
        pawl.create(claim("data", "local"))
        spec = {"workspace": {"claimName": "data"}}
    send_both(pawl, tmp_path, **spec)

    (tmp_path / "out").mkdir()
    pawl.kubectl("pawl", "cp", "echo:both", tmp_path / "out")
    assert os.listdir(tmp_path / "out") == ["both"]
    assert (tmp_path / "out/both/0").read_bytes() == CONTENT
    assert contents(tmp_path / "out/both/1") == contents(tmp_path / "tree")
    assert "data = <file 2.0 MiB>" in pawl.kubectl("pawl", "get", "echo").stdout
    no_pods(pawl)
    for pod in pawl.pods_seen():
        assert not pod["spec"]["automountServiceAccountToken"]


def test_cp_gives_nothing_that_it_cannot_vouch_for(pawl, bucket, tmp_path):
    pawl.create(bucket.secret())
    pawl.create(bucket.store())
    outputs = send_both(pawl, tmp_path)["status"]["outputs"]
    data, tree = (
        f"{pawl.name}/default/files/{outputs[name]['pawlFile'].rpartition(':')[2]}"
        for name in ("data", "tree")
    )
    out = tmp_path / "out"
    out.mkdir()
    (out / "data").write_text("mine")
    bucket.put(data, CONTENT[::-1])
    bucket.delete(tree)
    assert "no longer matches its hash" in refusal(pawl, "cp", "echo:data", out)
    assert "the file is gone" in refusal(pawl, "cp", "echo:both[1]", out / "tree")
    assert 'did you mean "data"' in refusal(pawl, "cp", "echo:dta", out)
    assert "has 2 items" in refusal(pawl, "cp", "echo:both[2]", out)
    assert "only one file" in refusal(pawl, "cp", "echo:both", "-")
    assert "exists" in refusal(pawl, "cp", "echo:tree", out / "data")
    assert "RUN:STEP/OUTPUT" in refusal(pawl, "cp", "echo:a[x]/b", out)
    assert os.listdir(out) == ["data"] and (out / "data").read_text() == "mine"
    shown = pawl.kubectl("pawl", "get", "store/default").stdout
    assert f"s3://{bucket.name}/" in shown and "files for ever" in shown


def test_text_that_starts_with_an_at_sign_stays_text(pawl, tmp_path):
    here = f"@{tmp_path}"
    assert "needs a Store" in send(pawl, tmp_path, f"data={here}", "tree=1", check=False).stderr
    assert "no param is named" in send(pawl, tmp_path, f"dta={here}", check=False).stderr
    result = send(pawl, tmp_path, "data=@scope/name", f'tree="{here}"', f"note={here}")
    assert "there is no file scope/name" in result.stderr and "default is text" in result.stderr
    params = pawl.get("workflow", "echo")["spec"]["params"]
    assert params == {"data": "@scope/name", "tree": here, "note": here}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_plugin_that_is_stopped_leaves_no_pod(pawl, bucket, tmp_path, ending):
    pawl.create(bucket.secret())
    pawl.create(bucket.store())
    (tmp_path / "large").write_bytes(CONTENT * 16)
    send(pawl, tmp_path, f"data=@{tmp_path}/large", "tree=1")
    pawl.succeeded("echo")
    # A suite that a script starts in the background inherits an ignored SIGINT.
    command = ("env", "--default-signal=INT", "kubectl-pawl", "cp", "echo:data", "-")
    command += (f"--namespace={pawl.name}",)
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=pawl.cluster.env) as plugin:
        assert plugin.stdout.read(1024) == CONTENT[:1024]  # and now it is stuck, mid-file
        plugin.send_signal(ending)
        assert plugin.wait(timeout=60) == -ending
        no_pods(pawl)


def test_succeed_sends_a_file_as_the_output(pawl, tmp_path):
    steps = [
        {"name": "hold", "gate": {}},
        {"name": "make", "after": ["hold"], "script": "exit 1", "outputs": {"out": "file"}},
        {
            "name": "read",
            "inputFiles": {"data": "steps.make.outputs.out"},
            "script": "grep -x given /pawl/inputs/data",
        },
    ]
    pawl.submit("mend", {"workspace": {"size": "10Mi"}, "steps": steps})
    pawl.wait("workflow", "mend", lambda run: run["status"]["phase"] == "Running")
    (tmp_path / "data").write_text("given\n")
    succeed = ("succeed", "mend", "make", "--set")
    assert "give @PATH" in refusal(pawl, *succeed, f"out={tmp_path}/data")
    assert "No such file" in refusal(pawl, *succeed, f"out=@{tmp_path}/absent")
    pawl.kubectl("pawl", *succeed, f"out=@{tmp_path}/data")
    pawl.kubectl("pawl", "approve", "mend", "hold")
    pawl.succeeded("mend")


def test_get_of_a_run_that_has_gone_points_to_its_logs(pawl):
    assert "kubectl pawl logs gone" in refusal(pawl, "get", "gone")
    assert "kubectl pawl logs gone" in refusal(pawl, "get", "workflow", "gone")
    assert "pawl logs" not in refusal(pawl, "get", "queue/gone")


def test_cp_finds_what_steps_wrote_in_a_workspace(pawl, tmp_path):
    gives = {"outputs": {"out": "file"}}
    inner = {"name": "inner", "script": "echo inner > /pawl/outputs/out"} | gives
    items = {"forEach": {"count": 2}, "script": "echo $PAWL_INDEX > /pawl/outputs/out"}
    fails = {"script": "echo half > /pawl/outputs/out; exit 1", "allowFailure": True}
    steps = [
        {"name": "items"} | items | gives,
        {"name": "fails"} | fails | gives,
        {"name": "child", "workflow": {"steps": [inner]}},
    ]
    pawl.submit("w", {"workspace": {"size": "1Gi", "storageClassName": "disk"}, "steps": steps})
    pawl.succeeded("w")
    pawl.kubectl("pawl", "cp", "w:items/out", tmp_path / "all")
    assert [(tmp_path / "all" / name).read_text() for name in "01"] == ["0\n", "1\n"]
    assert pawl.kubectl("pawl", "cp", "w:items[1]/out", "-").stdout == "1\n"
    assert "as in w:items/OUTPUT; it has out" in refusal(pawl, "cp", "w:items", "-")
    assert pawl.kubectl("pawl", "cp", "w:child/inner/out", "-").stdout == "inner\n"
    assert "write 'w:child/inner/out'" in refusal(pawl, "cp", "w:inner/out", "-")
    assert 'has not reached a step named "absent"' in refusal(pawl, "cp", "w:absent/out", "-")
    partial = pawl.kubectl("pawl", "cp", "w:fails/out", "-")
    assert partial.stdout == "half\n" and "did not succeed" in partial.stderr
