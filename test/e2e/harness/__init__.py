"""What end-to-end tests are written with; conftest.py turns it into fixtures."""

from harness.api import Api, ApiError, Recorder
from harness.cluster import EXAMPLES, REPO, Cluster
from harness.namespace import Namespace, chain, condition, pawl_object, uid, workflow
from harness.operator import Operator
from harness.waiting import eventually

__all__ = [
    "EXAMPLES",
    "REPO",
    "Api",
    "ApiError",
    "Cluster",
    "Namespace",
    "Operator",
    "Recorder",
    "chain",
    "condition",
    "eventually",
    "pawl_object",
    "uid",
    "workflow",
]
