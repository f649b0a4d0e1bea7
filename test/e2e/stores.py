"""Stores and claims for tests, and ways to wait for them."""

from harness import pawl_object


def store(name="default", **spec):
    return pawl_object("Store", name, spec)


def claim(name, storage_class="disk", mode="ReadWriteOnce"):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    spec["storageClassName"] = storage_class
    kind = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
    return kind | {"metadata": {"name": name}, "spec": spec}


def wait_reason(pawl, reason, name="default"):
    """Returns the status once Ready has that reason for the present spec."""

    def has_reason(item):
        is_current = item["status"]["observedGeneration"] == item["metadata"]["generation"]
        return is_current and item["status"]["conditions"][0]["reason"] == reason

    return pawl.wait("store", name, has_reason)["status"]


def restrict(pawl):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    path = f"/api/v1/namespaces/{pawl.name}"
    pawl.api.request(
        "PATCH", path, {"metadata": {"labels": labels}}, "application/merge-patch+json"
    )
