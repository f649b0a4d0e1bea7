"""The manual's YAML samples, as whole objects."""

import json

import yaml

from harness import workflow

# A sample that shows only some fields of a spec is laid over one of these.
STEPS = [{"name": "work", "image": "busybox:1", "script": "true"}]
PIPELINE = ("Pipeline", {"template": {"params": {"day": ""}, "steps": STEPS}})
ENVIRONMENT = ("Environment", {"roles": [STEPS[0] | {"name": "sink"}]})
HOME_OF_FIELD = {"triggers": PIPELINE, "workers": PIPELINE, "hooks": ENVIRONMENT}


def as_manifest(sample):
    """The sample as whole objects for lint, or None if it is a kustomization."""
    first = next(yaml.safe_load_all(sample))
    if isinstance(first, list):
        return json.dumps(workflow("sample", {"steps": first}))
    if "kind" in first:
        return sample
    if first.keys() & {"resources", "components", "patches"}:
        return None
    kind, spec = HOME_OF_FIELD.get(next(iter(first)), ("Workflow", {}))
    return json.dumps(workflow("sample", {}) | {"kind": kind, "spec": spec | first})
