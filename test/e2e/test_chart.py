"""The Helm chart: that it makes what the kustomization makes, and that Helm can install it."""

import json
import os
import shutil

import pytest
import yaml
from queues import queue
from steps import held, holding, release

from harness import REPO, Namespace, eventually
from harness.cluster import empty_cluster, run
from harness.installation import leader, manual, write_overlay

CHART = REPO / "manifests" / "chart"
COMPONENTS = sorted(path.name for path in (REPO / "manifests" / "components").iterdir())
ADDING = [name for name in COMPONENTS if name != "one-namespace"]


def by_name(text):
    objects = yaml.load_all(text, yaml.CSafeLoader)
    return {(item["kind"], item["metadata"]["name"]): item for item in objects if item}


def template(cluster, values, check=True):
    command = ("helm", "template", "pawl", CHART, "--namespace=team-a", "--values=-")
    return run(*command, stdin=json.dumps(values), env=cluster.env, check=check)


@pytest.mark.parametrize(
    "components",
    [[], ["one-namespace"], ADDING, [*ADDING, "one-namespace"]],
    ids=["none", "one-namespace", "adding", "all"],
)
def test_the_chart_makes_what_the_kustomization_makes(cluster, tmp_path, components):
    overlay = {
        "namespace": "team-a",
        "resources": ["../pawl/manifests"],
        "components": [f"../pawl/manifests/components/{name}" for name in components],
        "images": [{"name": "localhost/pawl-operator", "newName": "example.com/p", "newTag": "7"}],
    }
    directory = write_overlay(tmp_path / "overlay", json.dumps(overlay))
    expected = by_name(cluster.kubectl("kustomize", directory).stdout)
    expected.pop(("Namespace", "team-a"), None)

    values = {"components": components, "image": {"repository": "example.com/p", "tag": 7}}
    made = by_name(template(cluster, values).stdout)
    assert made.keys() == expected.keys(), "run hack/generate"
    for key, item in made.items():
        if item["kind"] == "CustomResourceDefinition":
            assert item["metadata"].pop("annotations") == {"helm.sh/resource-policy": "keep"}
        assert item == expected[key]


def test_the_chart_has_the_projects_version(cluster):
    version = run(cluster.build / "pawl-operator", "--version").stdout.split()[-1]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == version


def test_values_add_to_the_operators_own_settings(cluster):
    text = "{{ .Release.Name }}: 'a'\nnamespace: pawl-system"
    of_container = {
        "args": [f"--log-link={text}"],
        "env": [{"name": "A", "value": text}],
        "volumeMounts": [{"name": "token", "mountPath": "/token"}],
    }
    of_pod = {
        "volumes": [{"name": "token", "secret": {"secretName": "sink"}}],
        "tolerations": [{"operator": "Exists"}],
        "imagePullSecrets": [{"name": "registry"}],
    }
    rest = {
        "crds": False,
        "replicas": 0,
        "resources": {"limits": {"memory": "2Gi"}},
        "nodeSelector": {"pool": "system"},
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
        "priorityClassName": "high",
        "podLabels": {"team": "a"},
        "podAnnotations": {"note": text},
    }
    key = ("Deployment", "pawl-operator")
    expected = by_name(template(cluster, {"crds": False}).stdout)[key]
    made = by_name(template(cluster, of_container | of_pod | rest).stdout)
    assert "CustomResourceDefinition" not in {kind for kind, _ in made}

    expected["spec"]["replicas"] = 0
    metadata, pod = (expected["spec"]["template"][part] for part in ("metadata", "spec"))
    for target, lists in ((pod["containers"][0], of_container), (pod, of_pod)):
        target |= {name: target.get(name, []) + more for name, more in lists.items()}
    pod["containers"][0]["resources"]["limits"]["memory"] = "2Gi"
    pod["nodeSelector"]["pool"] = "system"
    pod["affinity"] |= rest["affinity"]
    pod["priorityClassName"] = "high"
    metadata["labels"]["team"] = "a"
    metadata.setdefault("annotations", {})["note"] = text
    assert made[key] == expected


def test_a_value_that_is_left_empty_changes_nothing(cluster):
    defaults = yaml.safe_load((CHART / "values.yaml").read_text())
    empty = {name: None for name, value in defaults.items() if not value}
    assert template(cluster, empty).stdout == template(cluster, {}).stdout


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicaCount": 1}, "replicaCount"),
        ({"components": ["ingres"]}, "choose from ingress, "),
        ({"image": {"tag": 1.5}}, "tag"),
        ({"image": {"repository": "a b"}}, "repository"),
    ],
)
def test_a_wrong_value_is_refused(cluster, values, named):
    reply = template(cluster, values, check=False)
    assert reply.returncode and named in reply.stderr


def older_checkout(directory):
    """Holds a chart whose Queues have no `suspend` yet."""
    shutil.copytree(CHART, directory / "manifests" / "chart")
    path = directory / "manifests" / "chart" / "generated" / "crds.yaml"
    crds = yaml.load(path.read_text(), yaml.CSafeLoader)
    (queues,) = (item for item in crds["objects"] if item["spec"]["names"]["kind"] == "Queue")
    root = queues["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    del root["properties"]["spec"]["properties"]["suspend"]
    path.write_text(json.dumps(crds))
    return directory


@pytest.fixture
def empty(image_archive):
    if os.environ.get("PAWL_TEST_KUBECONFIG"):
        pytest.skip("needs the local cluster of hack/cluster")
    with empty_cluster() as cluster:
        cluster.control("import", image_archive)
        yield cluster


def test_helm_installs_upgrades_and_uninstalls_as_the_manual_says(empty, tmp_path):
    def follow(heading):
        env = empty.env | {f"HELM_{part}_HOME": str(tmp_path) for part in ("CACHE", "CONFIG")}
        return run("sh", "-ec", manual(heading), env=env, cwd=tmp_path, timeout=600)

    checkout, values = tmp_path / "pawl", tmp_path / "pawl-values.yaml"
    checkout.symlink_to(older_checkout(tmp_path / "older"))
    values.write_text("replicas: 1")
    follow("Installing and upgrading with Helm")
    empty.control("restart", "controllers")  # for the garbage collector to see the kinds
    team = Namespace(empty, "team", tmp_path)
    try:
        team.submit("run", {"steps": [held("a")]})
        pod = holding(team, step="a")
        assert "suspend" in team.apply(queue(suspend=True), check=False).stderr

        checkout.unlink()
        checkout.symlink_to(REPO)
        values.write_text(json.dumps(yaml.safe_load(manual("With Helm")) | {"image": {}}))
        follow("Installing and upgrading with Helm")
        eventually(lambda: team.apply(queue(suspend=True), check=False).returncode == 0)
        eventually(lambda: "--allow-ingress" in json.dumps(leader(empty)))
        release(team, pod)
        team.completed("run")
        team.succeeded("run")
        assert team.starts() == {"a": 1}
    finally:
        team.pod_record.close()

    assert (
        "[CustomResourceDefinition] workflows.pawl.dev" in follow("Uninstalling with Helm").stdout
    )
    team.wait_list("pods", lambda pods: not pods)
    left = empty.kubectl("get", "crds,namespaces,clusterroles,clusterrolebindings", "-oname")
    assert "pawl" not in left.stdout
