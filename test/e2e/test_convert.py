"""`kubectl pawl convert`, and `run -f` on Argo's files."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ARGO = Path(__file__).parent / "argo"
SHARE = Path(__file__).parents[2] / "hack/convert-share"
CONFIG = "# Keep this.\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: limits}  # and this\n"


def printed(pawl):
    logs = [pawl.logs(pod["metadata"]["name"]) for pod in pawl.pods()]
    return sorted(line for log in logs for line in log.splitlines())


@pytest.mark.usefixtures("helper_image")
def test_a_workflow_runs_with_its_library_its_recursion_and_its_lock(pawl):
    files = (f"-f{ARGO / name}" for name in ("values.yaml", "library.yaml"))
    started = pawl.kubectl("pawl", "run", *files, "-p", "who=Ada")
    assert "created the Queue reports" in started.stderr
    pawl.succeeded("values")
    said = ["Ada: $0 left", "Ada: $1 left", "Ada: $[9,1]"]
    assert printed(pawl) == ["1", "9", *said, "values Succeeded"]


@pytest.mark.usefixtures("helper_image")
def test_files_pass_and_a_failure_that_omits_a_task_fails_the_run(pawl):
    pawl.apply(pawl.kubectl("pawl", "convert", "-f", ARGO / "files.yaml").stdout)
    assert pawl.finished("files")["status"]["phase"] == "Failed"
    assert printed(pawl) == ["check Failed", "made in parts", "noted", "second"]


def test_a_daemon_outlasts_a_gate(pawl):
    pawl.kubectl("pawl", "run", "-f", ARGO / "server.yaml")
    pawl.kubectl("pawl", "approve", "server", "approve", "--value", "Ada")
    pawl.succeeded("server")
    assert printed(pawl) == ["served Ada"]


def test_run_replaces_no_shared_template(pawl):
    library = pawl.kubectl("pawl", "convert", "-f", ARGO / "library.yaml").stdout
    pawl.apply(library.replace("busybox:1", "busybox:2"))
    refused = pawl.kubectl(
        "pawl", "run", "-f", ARGO / "values.yaml", "-f", ARGO / "library.yaml", check=False
    )
    assert "the cluster has another StepTemplate tools-" in refused.stderr
    assert not pawl.list("workflows")


def test_a_tree_is_written_again_without_what_has_errors(cluster, tmp_path):
    source, out = tmp_path / "argo", tmp_path / "pawl"
    shutil.copytree(ARGO, source / "flows")
    (source / "chart.yaml").write_text("{{ if .Values.on }}: [\n")
    server = (ARGO / "server.yaml").read_text()
    broken = server.replace("suspend: {}", "plugin: {}").replace("name: server", "name: broken")
    (source / "mixed.yaml").write_text(f"{CONFIG}---\n{broken}")

    result = cluster.kubectl("pawl", "convert", "-f", source, "--out", out, check=False)
    assert result.returncode == 1
    assert (
        f"{source}/mixed.yaml:28:5: error: spec.templates[2]: Pawl has no plugin" in result.stderr
    )
    assert (out / "mixed.yaml").read_text() == CONFIG
    assert (out / "chart.yaml").read_text() == "{{ if .Values.on }}: [\n"
    library = yaml.safe_load_all((out / "flows/library.yaml").read_text())
    assert [each["metadata"]["name"] for each in library] == ["tools-calculate", "tools-say"]
    cluster.kubectl("pawl", "lint", "-f", out / "flows")

    over = cluster.kubectl("pawl", "convert", "-f", source, "--out", source, check=False)
    assert "--out would replace" in over.stderr
    assert (source / "flows/server.yaml").read_text() == server

    command = [sys.executable, SHARE, source, "--plugin", cluster.build / "kubectl-pawl"]
    measured = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "7 of 8 files (87.5%) pass" in measured.stdout


@pytest.mark.usefixtures("helper_image")
def test_a_delete_by_selector_takes_only_what_matches(pawl):
    for name in ("old", "kept"):
        metadata = {"name": name, "labels": {"age": name}}
        pawl.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    pawl.kubectl("create", "role", "tidy", "--verb=deletecollection", "--resource=configmaps")
    account = f"--serviceaccount={pawl.name}:default"
    pawl.kubectl("create", "rolebinding", "tidy", "--role=tidy", account)
    pawl.kubectl("pawl", "run", "-f", ARGO / "tidy.yaml")
    pawl.succeeded("tidy")
    assert pawl.find("configmap", "kept")
    assert not pawl.find("configmap", "old")


@pytest.mark.usefixtures("helper_image")
def test_an_input_stays_on_the_volume_that_its_path_is_on(pawl):
    pawl.kubectl("pawl", "run", "-f", ARGO / "volume.yaml", "-p", "read=true")
    pawl.succeeded("volume")
    assert printed(pawl) == ["kept"]


def test_a_file_keeps_its_heading_and_its_place_beside_its_json(cluster, tmp_path):
    source, out = tmp_path / "argo", tmp_path / "pawl"
    source.mkdir()
    text = (ARGO / "server.yaml").read_text()
    heading = "\ufeff# yaml-language-server: $schema=argo.json\r\n# Owner: ops\r\n---\r\n"
    (source / "a.yaml").write_text(heading + text)
    (source / "a.json").write_text(json.dumps(yaml.safe_load(text)))
    cluster.kubectl("pawl", "convert", "-f", source, "--out", out)
    assert (out / "a.yaml").read_text() == "# Owner: ops\n" + (out / "a.json.yaml").read_text()


def test_a_template_keeps_the_comment_above_it_and_its_descriptions(cluster):
    library = """
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: lib}
spec:
  templates:
  - name: first
    script:
      image: i
      command: [sh]
      source: |
        true
        # This stays in its script.
  # Says a word,
  # and no more.
  - name: second
    inputs: {parameters: [{name: word, description: "Short.\\nkind: polite"}]}
    container: {image: i, args: ["{{inputs.parameters.word}}"]}
"""
    converted = cluster.kubectl("pawl", "convert", "--strict", "-f", "-", stdin=library).stdout
    headings = [text.partition("apiVersion")[0] for text in converted.split("---\n")]
    assert headings == [
        "",
        "# Says a word,\n# and no more.\n# Param word: Short.\n# kind: polite\n",
    ]


def test_a_clone_has_its_revision_and_its_password(cluster, tmp_path):
    def git(directory, *words, **options):
        command = ["git", "-C", directory, "-c", "user.name=a", "-c", "user.email=a@b", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout

    git(tmp_path, "init", "origin")
    git(tmp_path / "origin", "commit", "--allow-empty", "-m", "reviewed")
    git(tmp_path / "origin", "update-ref", "refs/pull/7/head", "HEAD")
    git(tmp_path / "origin", "commit", "--amend", "--allow-empty", "-m", "latest")

    converted = yaml.safe_load(cluster.kubectl("pawl", "convert", "-f", ARGO / "clone.yaml").stdout)
    clone, own = converted["spec"]["steps"][0]["pod"]["spec"]["initContainers"]
    assert (own["name"], clone["volumeMounts"]) == ("own", [{"name": "work", "mountPath": "/work"}])
    env = {each["name"]: each.get("value", "a %s $b") for each in clone["env"]}
    env |= {"REPO": str(tmp_path / "origin"), "TARGET": str(tmp_path / "clone")}
    env |= {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": str(tmp_path / "config")}
    subprocess.run(clone["command"], env=env, check=True)
    assert git(tmp_path / "clone", "log", "-1", "--format=%s") == "reviewed\n"
    filled = git(tmp_path, "credential", "fill", input="url=https://git.invalid\n", env=env)
    assert "password=a %s $b\n" in filled
