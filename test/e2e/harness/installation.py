"""The operator as users run it: a Deployment in pawl-system, from the real image."""

import contextlib

from harness.cluster import REPO

DEPLOYMENT = ("deployment/pawl-operator", "--namespace=pawl-system")
OPERATOR_PODS = ("--selector=app.kubernetes.io/name=pawl-operator", "--namespace=pawl-system")


def manual(heading):
    """The first block of code under a heading of the manual's pages on installing."""
    pages = ("install.md", "memory.md", "uninstalling.md")
    text = "".join((REPO / "docs" / page).read_text() for page in pages)
    return text.partition(f"# {heading}\n")[2].split("```")[1].partition("\n")[2]


def write_overlay(directory, text):
    """The manual's overlays lie beside a checkout named pawl."""
    directory.mkdir()
    (directory / "kustomization.yaml").write_text(text)
    if not (directory.parent / "pawl").exists():
        (directory.parent / "pawl").symlink_to(REPO)
    return directory


@contextlib.contextmanager
def applied(cluster, kustomization):
    try:
        yield cluster.kubectl("apply", "--kustomize", kustomization)
    finally:
        print(cluster.kubectl("logs", *OPERATOR_PODS, "--tail=50", check=False).stdout)
        # It watches every namespace, so it must be gone before the next test starts its own.
        cluster.kubectl("delete", *DEPLOYMENT, "--cascade=foreground", "--ignore-not-found")


def leader(cluster):
    """The operator's pod that holds the Lease, or None."""
    pods = cluster.api.get(cluster.path("pawl-system", "pods"))["items"]
    leases = cluster.api.get(cluster.path("pawl-system", "leases"))["items"]
    holders = " ".join(lease["spec"].get("holderIdentity", "") for lease in leases)
    return next((pod for pod in pods if pod["metadata"]["name"] in holders), None)


def reinstall(cluster):
    """Puts back what the other tests need, after one that removed Pawl."""
    cluster.install()
    cluster.control("restart", "controllers")  # for the garbage collector to see the kinds
    vars(cluster).pop("operator_token", None)  # The account may be a new one.
