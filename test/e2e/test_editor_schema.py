"""The JSON Schema for editors accepts what Pawl accepts, and marks mistakes where they are."""

import json

import jsonschema
import pytest
import yaml
from samples import as_manifest

from harness import EXAMPLES, REPO, workflow
from harness.manual import PAGES, blocks

SCHEMA = json.loads((REPO / "manifests" / "editor" / "pawl.schema.json").read_text())


class AsKubernetes(yaml.SafeLoader):
    """Reads a date as the text that it is to kubectl and to editors."""


AsKubernetes.add_constructor("tag:yaml.org,2002:timestamp", AsKubernetes.construct_yaml_str)


def mistakes(manifest):
    errors = jsonschema.Draft7Validator(SCHEMA).iter_errors(manifest)
    return {".".join(map(str, error.absolute_path)): error.message for error in errors}


def test_it_is_a_json_schema():
    jsonschema.Draft7Validator.check_schema(SCHEMA)


def test_the_examples_and_the_manuals_samples_pass():
    texts = [path.read_text() for path in EXAMPLES.glob("*.yaml")]
    texts += [as_manifest(sample) for page in PAGES for sample in blocks(page, "yaml")]
    manifests = [item for text in texts if text for item in yaml.load_all(text, AsKubernetes)]
    assert {"Workflow", "Pipeline", "Environment", "Queue"} <= {item["kind"] for item in manifests}
    for manifest in manifests:
        assert mistakes(manifest) == {}, manifest


@pytest.mark.parametrize(
    ("fields", "where"),
    [
        ({"scirpt": "true"}, ""),
        ({"name": "Not A Label"}, ".name"),
        ({"timeout": "5 minutes"}, ".timeout"),
        ({"after": "b"}, ".after"),
        ({"retry": {"limit": -1}}, ".retry.limit"),
        ({"outputs": {"n": "integer"}}, ".outputs.n"),
        ({"cache": True}, ".cache"),
        ({"workflow": {"steps": [{"script": "true"}]}}, ".workflow.steps.0"),
    ],
)
def test_a_mistake_in_a_step_is_marked(fields, where):
    assert mistakes(workflow("run", {"steps": [{"name": "a", "cache": False}]})) == {}
    manifest = workflow("run", {"steps": [{"name": "a"} | fields]})
    assert mistakes(manifest).keys() == {f"spec.steps.0{where}"}


def test_only_pawls_own_kinds_are_checked():
    assert mistakes({"apiVersion": "pawl.dev/v1", "kind": "Workflwo"}).keys() == {"kind"}
    assert mistakes({"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "spec": 1}) == {}
