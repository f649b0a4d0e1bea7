"""The image of the build under test, for an operator's --helper-image."""

import fcntl
import hashlib
import os
import tempfile

import pytest

from harness.checkout import BUILD_TIMEOUT
from harness.cluster import REPO, run


def tag_of(build):
    """Named by its programs, so that a cluster that is kept never runs a stale one."""
    digest = hashlib.sha256((REPO / "hack" / "image").read_bytes())
    for program in sorted(build.glob("pawl-*")):
        if program.is_file() and os.access(program, os.X_OK) and program.name != "pawl-operator":
            digest.update(program.read_bytes())
    return f"localhost/pawl-helper:{digest.hexdigest()[:12]}"


def pack(cluster, archive, *options):
    """Runs hack/image, one at a time, as it also brings the build up to date."""
    with (cluster.build / "image.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        options = ("--build", cluster.build, "--output", archive, *options)
        run(REPO / "hack" / "image", *options, timeout=BUILD_TIMEOUT)


def provide(cluster):
    """Returns the image's name, once the cluster has it. Of parallel workers, one imports it."""
    if os.environ.get("PAWL_TEST_KUBECONFIG"):
        return os.environ.get("PAWL_TEST_IMAGE") or pytest.skip("needs PAWL_TEST_IMAGE")
    with (cluster.build / "helper-image.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        tag = tag_of(cluster.build)
        if tag not in cluster.control("exec", "ctr", "images", "list", "--quiet").split():
            with tempfile.NamedTemporaryFile() as archive:
                pack(cluster, archive.name, "--tag", tag)
                cluster.control("import", archive.name)
    return tag
