"""A workspace on a user's own claim."""

import json

from steps import pod_spec, step

from harness import condition, workflow

BUSYBOX = {"defaults": {"image": "busybox:1"}}
STAT = "stat -c '%a %u:%g' "
NOBODY = pod_spec(securityContext={"runAsUser": 1234})


def make_claim(pawl):
    resources = {"requests": {"storage": "10Mi"}}
    spec = {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "resources": resources}
    pawl.create({"kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec})


def test_an_existing_claim_keeps_its_owners_and_modes(pawl):
    make_claim(pawl)
    existing = {"workspace": {"claimName": "data"}}
    make = "touch /workspace/key; chmod 600 /workspace/key; chown 999:999 /workspace/key"
    child = {"name": "child", "after": ["make"], "workflow": {"steps": [step("look")]}}
    look = step("look", STAT + "/workspace/key", after=["child"])
    pawl.submit("mounts", BUSYBOX | existing | {"steps": [step("make", make), child, look]})
    pawl.succeeded("mounts")
    assert pawl.step_logs("mounts", "look") == "600 999:999\n"
    denied = step("denied", "touch /workspace/new", pod=NOBODY)
    pawl.submit("denied", BUSYBOX | existing | {"steps": [denied]})
    assert "set workspace.fsGroup" in pawl.finished("denied")["status"]["message"]

    beside = pod_spec(
        securityContext={"runAsUser": 1234},
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        containers=[{"name": "main", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
    )
    steps = [
        {"name": "child", "workflow": {"steps": [step("write", "touch /workspace/a", pod=NOBODY)]}},
        step("both", "touch /workspace/b; " + STAT + "/data/key", pod=beside, after=["child"]),
    ]
    own = {"workspace": {"size": "10Mi", "storageClassName": "disk"}}
    pawl.submit("beside", BUSYBOX | own | {"steps": steps})
    pawl.succeeded("beside")
    assert pawl.step_logs("beside", "both") == "600 999:999\n"


def test_fs_group_is_a_number_or_false(pawl):
    make_claim(pawl)
    steps = [{"name": "child", "workflow": {"steps": [step("look", "stat -c %g /workspace")]}}]
    none = {"size": "10Mi", "storageClassName": "disk", "fsGroup": False}
    for name, workspace in {"some": {"claimName": "data", "fsGroup": 7}, "none": none}.items():
        pawl.submit(name, BUSYBOX | {"workspace": workspace, "steps": steps})
    for name, group in {"some": "7\n", "none": "0\n"}.items():
        child = pawl.succeeded(name)["status"]["steps"]["child"]["workflow"]
        assert pawl.step_logs(child, "look") == group


def test_a_step_can_leave_the_cache_and_a_cached_claim_is_warned_of(pawl):
    make_claim(pawl)
    spec = {
        "defaults": {"image": "busybox:1", "cache": {"version": 1}},
        "workspace": {"claimName": "data"},
        "steps": [step("prepare"), step("publish", cache=False)],
    }
    warning = 'cached step "prepare" mounts claim "data"'
    lint = pawl.kubectl(
        "pawl", "lint", "--strict", "-f", "-", stdin=json.dumps(workflow("w", spec)), check=False
    )
    assert lint.returncode == 1
    assert warning in lint.stdout + lint.stderr
    assert "publish" not in lint.stdout + lint.stderr

    for name in ("first", "second"):
        pawl.submit(name, spec)
        run = pawl.succeeded(name)
        assert warning in run["status"]["message"]
        assert condition(run, "CacheSafe") == "False"
    assert "Warning: cached step" in pawl.kubectl("pawl", "get", "second").stdout
    assert pawl.starts() == {"prepare": 1, "publish": 2}

    spec["steps"][1]["cache"] = {"version": 2}
    edit = pawl.apply(workflow("first", spec), check=False)
    assert "spec.steps cannot change" in edit.stderr


def test_an_existing_claim_is_shared_with_children_and_outlives_the_run(pawl):
    spec = """
        workspace: {claimName: data, fsGroup: 65532}
        defaults:
          pod: {spec: {securityContext: {runAsUser: 1000}}}
        steps:
        - {name: write, script: echo shared > /workspace/note}
        - {name: apart, workspace: false, script: "[ ! -e /workspace ]"}
        - name: child
          after: [write]
          workflow:
            steps: [{name: read, script: grep shared /workspace/note}]
    """
    missing = pawl.run("missing", spec)["status"]
    assert (missing["phase"], missing["reason"]) == ("Failed", "WorkspaceMissing")
    assert '"data"' in missing["message"]

    size = {"requests": {"storage": "1Mi"}}
    claim = {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "resources": size}
    pawl.create({"kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim})
    pawl.submit("present", spec)
    pawl.succeeded("present")
    assert pawl.starts() == {"write": 1, "apart": 1, "read": 1}
    pawl.kubectl("delete", "workflow", "present", "--cascade=foreground")
    assert "deletionTimestamp" not in pawl.get("persistentvolumeclaim", "data")["metadata"]
