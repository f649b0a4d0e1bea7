"""Files and outputs that go through the helper, on the real kubelet and a real S3 server."""

import hashlib
import shutil

import pytest
from steps import RESTRICTED, step, verdict

from harness import EXAMPLES, REPO
from harness.cluster import run as run_program
from harness.nodes import node_of, on


@pytest.fixture
def store(pawl, helper_image, bucket):
    assert helper_image
    pawl.create(bucket.secret())
    pawl.create(bucket.store())
    return bucket


@pytest.fixture(scope="session")
def bare_image(cluster, tmp_path_factory):
    """It holds one static program, /cp, which is also its entry point."""
    root = tmp_path_factory.mktemp("bare")
    root.chmod(0o755)
    shutil.copy(shutil.which("busybox"), root / "cp")
    name, archive = f"localhost/only-cp:{root.parent.name}", root.with_suffix(".tar")
    script = 'source "$0"; image_archive "$1" "$2" \'{"Entrypoint": ["/cp"]}\' > "$3"'
    run_program("bash", "-c", script, REPO / "hack/lib/common.sh", root, name, archive)
    cluster.control("import", archive)
    return name


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def steps_of(run):
    return run["status"]["steps"]


def test_the_example_passes_a_directory_gathers_files_and_is_cached(pawl, store):
    pawl.apply(EXAMPLES / "files.yaml")
    top = "0 3000\n1 6000\n4 6000\n5 3000\n6 6000\n9 6000\n"
    outputs = pawl.succeeded("files")["status"]["outputs"]
    assert outputs["digits"] == 6
    assert (outputs["top"]["sha256"], outputs["top"]["size"]) == (sha256(top), len(top))
    assert top.encode() in [store.get(key) for key in store.keys(f"{pawl.name}/default/files/")]
    assert (
        pawl.kubectl("logs", steps_of(pawl.get("workflow", "files"))["merge"]["pod"]).stdout
        == "6\n"
    )

    pawl.kubectl("delete", "workflow", "files")
    pawl.apply(EXAMPLES / "files.yaml")
    again = pawl.succeeded("files")
    assert steps_of(again)["split"]["reason"] == "Cached"
    assert again["status"]["outputs"]["top"]["sha256"] == sha256(top)


def test_a_tree_keeps_its_shape_under_restricted_pod_security(pawl, store):
    label = "pod-security.kubernetes.io/enforce=restricted"
    pawl.kubectl("label", "namespace", pawl.name, label)
    store.put("landing/a b+c%é/one", "1")
    store.put("landing/two", "2")
    make = """
        cd /pawl/outputs; mkdir -p tree/empty tree/private; chmod 700 tree/private
        echo secret > 'tree/private/a b+%é'; chmod 600 tree/private/*; ln -s private tree/link
        printf '#!/bin/sh\\necho ran\\n' > tool; chmod +x tool
    """
    look = """
        cd /pawl/inputs; stat -c '%a %n' tree/private tree/private/* /etc/note; ls -d tree/empty
        readlink tree/link; cat /in/tree/link/*; built; find raw -type f | sort
        stat -c %u own; cat /etc/note
        env | grep -c -i 'AWS\\|PAWL_JOB' || true; grep -rl local-secret /pawl /var/run || true
    """
    inputs = {
        "tree": {"value": "steps.make.outputs.tree", "path": "/in/tree"},
        "own": "steps.make.outputs.tree",
        "tool": {"value": "steps.make.outputs.tool", "path": "/bin/built"},
        "raw": f"file('{store.url('landing/')}')",
        "note": {"value": "'noted'", "path": "/etc/note", "mode": 0o444},
    }
    seen = {"seen": {"type": "string", "from": "stdout"}}
    steps = [
        step("make", make, outputs={"tree": "file", "tool": "file"}),
        step("look", look, inputFiles=inputs, outputs=seen),
    ]
    pawl.submit("tree", {"defaults": {"pod": RESTRICTED}, "steps": steps})
    assert steps_of(pawl.succeeded("tree"))["look"]["outputs"]["seen"].splitlines() == [
        *("700 tree/private", "600 tree/private/a b+%é", "444 /etc/note", "tree/empty"),
        *("private", "secret", "ran", "raw/a b+c%é/one", "raw/two", "1001", "noted0"),
    ]


def copy_in(image, source, **fields):
    """Two steps that copy a file, with and without a command that Pawl knows."""
    first = {"name": "wrapped", "command": ["/cp", "/pawl/inputs/in", "/pawl/outputs/out"]}
    first |= {"inputFiles": {"in": source}, "outputs": {"out": "file"}}
    second = {"name": "unwrapped", "args": ["/pawl/inputs/in", "/tmp/copy"]}
    second |= {"inputFiles": {"in": "steps.wrapped.outputs.out"}}
    second |= {"outputs": {kind: {"type": kind, "path": "/tmp/copy"} for kind in ("file", "int")}}
    return [entry | {"image": image} | fields for entry in (first, second)]


def test_an_image_with_no_shell_and_no_libc_passes_files_through_the_workspace(
    pawl, helper_image, bare_image
):
    assert helper_image
    steps = copy_in(bare_image, "'42'", pod=RESTRICTED, workspace=False)
    pawl.submit("bare", {"workspace": {"size": "1Mi", "storageClassName": "disk"}, "steps": steps})
    outputs = steps_of(pawl.succeeded("bare"))["unwrapped"]["outputs"]
    assert (outputs["int"], outputs["file"]["sha256"]) == (42, sha256("42"))


@pytest.mark.usefixtures("helper_image")
def test_a_step_may_mount_the_claim_of_its_store_read_only(pawl):
    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}
    claim["resources"] = {"requests": {"storage": "1Mi"}}
    for version, kind, name, spec in (
        ("v1", "PersistentVolumeClaim", "data", claim),
        ("pawl.dev/v1", "Store", "default", {"claimName": "data"}),
    ):
        pawl.create({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data", "readOnly": True}}
    main = {"name": "main", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    look = step(
        "look",
        "touch /data/new 2>&1 | tee /pawl/outputs/kept",
        outputs={"kept": "file", "said": {"type": "string", "from": "stdout"}},
        pod={"spec": {"volumes": [volume], "containers": [main]}},
    )
    pawl.submit("reader", {"steps": [look]})
    outputs = steps_of(pawl.succeeded("reader"))["look"]["outputs"]
    assert "Read-only file system" in outputs["said"]
    assert outputs["kept"]["sha256"] == sha256(outputs["said"] + "\n")


@pytest.mark.usefixtures("store")
def test_a_file_made_on_one_node_is_read_on_another(pawl, nodes, bare_image):
    assert nodes
    steps = copy_in(bare_image, "'42'")
    for entry, node in zip(steps, ("node-2", "node-3"), strict=True):
        entry["pod"] = {"spec": RESTRICTED["spec"] | on(node)}
    pawl.submit("across", {"steps": steps})
    assert steps_of(pawl.succeeded("across"))["unwrapped"]["outputs"]["int"] == 42
    assert [node_of(pod) for pod in pawl.pods_seen(workflow="across")] == ["node-2", "node-3"]


def test_outputs_may_be_optional_large_partial_or_published(pawl, store):
    spec = """
        params: {tag: "v 1+é"}
        steps:
        - name: odd
          largeOutputs: true
          script: |
            echo "long=$(seq 20000 | tr -d '\\n')" > "$PAWL_OUTPUT"
            echo model > /pawl/outputs/model
          outputs:
            long: string
            unsaid: {type: int, default: 7}
            epochs: {type: int, path: /tmp/epochs, default: 0}
            plot: {type: file, optional: true}
            model: {type: file, to: "'releases/' + params.tag"}
        - name: test
          allowFailure: true
          script: echo 2 failed > /pawl/outputs/report; echo count=2 > "$PAWL_OUTPUT"; exit 1
          outputs: {report: {type: file, to: "'unwanted'"}, count: int, never: file}
        - name: none
          forEach: {count: 0}
          script: "true"
          outputs: {each: file}
        - name: tell
          inputs: {COUNT: steps.test.partialOutputs.count, WHOLE: steps.test.outputs != null}
          inputFiles:
            report: steps.test.partialOutputs.report
            plot: steps.odd.outputs.plot
            all: steps.none.outputs.each
          script: cd /pawl/inputs; echo $COUNT $WHOLE $(cat report) $(ls -dp *)
          outputs: {said: {type: string, from: stdout}}
    """
    pawl.submit("odd", spec)
    steps = steps_of(pawl.succeeded("odd"))
    odd = steps["odd"]["outputs"]
    assert odd["long"] == "".join(map(str, range(1, 20001)))
    assert (odd["unsaid"], odd["epochs"], odd["plot"]) == (7, 0, None)
    assert steps["tell"]["outputs"]["said"] == "2 false 2 failed all/ report"
    assert set(steps["test"]["partialOutputs"]) == {"report", "count"}
    assert store.get("releases/v 1+é") == b"model\n"
    assert store.keys("unwanted") == []
    assert pawl.wait_pod("Succeeded", step="odd")["spec"].get("initContainers") is None


def test_equal_content_gives_an_equal_key_whoever_made_it(pawl, store):
    assert store
    for name, script, note in (("one", "echo a > f", 1), ("two", "touch f; echo a >> f", 2)):
        make = f"mkdir /pawl/outputs/tree; cd /pawl/outputs/tree; {script}"
        use = step("use", inputFiles={"tree": "steps.make.outputs.tree"}, inputs={"NOTE": note})
        use["cache"] = {"ignore": ["NOTE"]}
        pawl.submit(name, {"steps": [step("make", make, outputs={"tree": "file"}), use]})
        last = pawl.succeeded(name)
    assert verdict(steps_of(last)["use"]) == ("Succeeded", "Cached")
