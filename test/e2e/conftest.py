"""Fixtures for the end-to-end tests; docs/development.md says how to run them."""

import fcntl
import os

import pytest

from harness import Cluster, Namespace
from harness.nodes import Nodes
from harness.programs_image import pack, provide
from harness.s3 import Bucket, start_server


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    cluster = Cluster()
    # The parent is common to all of xdist's workers, of which only one should install.
    with (tmp_path_factory.getbasetemp().parent / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not cluster.has_pawl():
            cluster.install()
    return cluster


@pytest.fixture
def namespace(cluster, request, tmp_path):
    """A fresh namespace, with no operator until the test adds one."""
    namespace = request.node.pawl_namespace = Namespace(cluster, request.node.name, tmp_path)
    yield namespace
    namespace.close()


@pytest.fixture
def pawl(namespace, request):
    """A fresh namespace with a running operator of its own, `pawl.operator`."""
    flags = [flag for mark in request.node.iter_markers("operator_flags") for flag in mark.args]
    if "helper_image" in request.fixturenames:
        flags.append(f"--helper-image={request.getfixturevalue('helper_image')}")
    namespace.add_operator(*flags).start()
    return namespace


@pytest.fixture(scope="session")
def helper_image(cluster):
    """The image of the build. A test that asks for this and `pawl` has it as --helper-image."""
    return provide(cluster)


@pytest.fixture(scope="session")
def image_archive(cluster, tmp_path_factory):
    """The image of the build, under the name that the manifests give it."""
    archive = tmp_path_factory.mktemp("image") / "image.tar"
    pack(cluster, archive)
    return archive


@pytest.fixture(scope="session")
def image(cluster, image_archive):
    """For a test that installs the manifests."""
    cluster.control("import", image_archive)


@pytest.fixture
def nodes(cluster, request):
    """The three nodes of the cluster. A test that asks for them is run by `hack/test nodes`."""
    present = {node["metadata"]["name"] for node in cluster.api.get("/api/v1/nodes")["items"]}
    if not present.issuperset(Nodes.names):
        pytest.skip("needs the cluster of hack/cluster up --nodes 3")
    nodes = Nodes(cluster, is_exclusive=bool(request.node.get_closest_marker("exclusive")))
    yield nodes
    nodes.close()


@pytest.fixture(scope="session")
def s3_endpoint():
    if os.environ.get("PAWL_TEST_KUBECONFIG"):
        pytest.skip("needs the local cluster of hack/cluster")
    return start_server()


@pytest.fixture
def bucket(s3_endpoint):
    """A fresh bucket on a real S3 server that pods can reach."""
    bucket = Bucket(s3_endpoint)
    yield bucket
    bucket.close()


@pytest.fixture
def keeps_logs(pawl, bucket):
    """Gives `pawl` a checked default Store that keeps logs."""
    pawl.create(bucket.secret())
    pawl.create(bucket.store(logs=True))
    pawl.wait("store", "default", lambda store: store["status"]["checkedAt"])


@pytest.hookimpl(tryfirst=True)  # before -m picks by markers
def pytest_collection_modifyitems(items):
    for item in items:
        if "nodes" in item.fixturenames:
            item.add_marker("three_nodes")


def pytest_runtest_setup(item):
    if not item.get_closest_marker("exclusive"):
        return
    if os.environ.get("PAWL_TEST_KUBECONFIG"):
        pytest.skip("needs the local cluster of hack/cluster")
    if os.environ.get("PYTEST_XDIST_WORKER"):
        pytest.skip("cannot run beside other tests")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and hasattr(item, "pawl_namespace"):
        try:
            for section in item.pawl_namespace.report():
                report.sections.append(section)
        except Exception as error:
            report.sections.append(("the cluster could not be read", repr(error)))
