"""docs/guides/samples.md, followed as it is printed."""

import collections
import contextlib
import re
import statistics

import pytest

from harness import Namespace
from harness.cluster import REPO
from harness.manual import DOCS, Reader, blocks, load_image
from harness.waiting import eventually

GUIDE = DOCS / "guides" / "samples.md"
EXAMPLE = REPO / "manifests" / "examples" / "samples"
STEPS = ("trim", "filter", "measure")
PATIENCE = 900
ALL_READS_AT_ONCE = """
    seqtk trimfq /usr/share/doc/seqkit-examples/tests/Illimina1.8.fq.gz |
      seqtk rename - r | seqtk seq -L 100 -q 20 -n N | seqtk comp
"""


@pytest.fixture
def second(cluster, helper_image, tmp_path):
    with contextlib.closing(Namespace(cluster, "second-lab", tmp_path / "second")) as second:
        second.add_operator(f"--helper-image={helper_image}").start()
        yield second


@pytest.fixture
def reader(pawl, second, tmp_path):
    """The names that are cluster-wide become the test's own, in the guide and in the example."""

    def rename(source, target):
        text = source.read_text().replace("read-quality", pawl.name)
        target.write_text(text.replace("second-lab", second.name))

    rename(GUIDE, tmp_path / GUIDE.name)
    reader = Reader(tmp_path / GUIDE.name, pawl, tmp_path)
    for file in (reader.directory / EXAMPLE.relative_to(REPO)).glob("*.yaml"):
        rename(file, file)
    yield reader
    pawl.cluster.kubectl("delete", "clustersteptemplate", pawl.name, "--ignore-not-found")


def rows_without_pawl(namespace):
    """From the same tools in a plain pod. Reads are numbered from 1, and ten make a sample."""
    main = {"name": "main", "image": "localhost/samples:1"}
    main["command"] = ["sh", "-c", ALL_READS_AT_ONCE]
    spec = {"restartPolicy": "Never", "containers": [main]}
    namespace.create({"kind": "Pod", "metadata": {"name": "plain"}, "spec": spec})
    namespace.wait("pod", "plain", lambda pod: pod["status"]["phase"] == "Succeeded")
    bases, strong = collections.Counter(), collections.Counter()
    for line in namespace.logs("plain").splitlines():
        read, _, a, c, g, t, *_ = (int(word.removeprefix("r")) for word in line.split())
        bases[(read - 1) // 10] += a + c + g + t
        strong[(read - 1) // 10] += c + g
    return [f"s{n:03},{bases[n]},{100 * strong[n] / bases[n]:.2f}" for n in range(1000)]


def clip(rows):
    """The shares that each turn keeps."""
    shares = [float(row.split(",")[2]) for row in rows]
    turns = [shares]
    while len(turns) < 2 or len(turns[-1]) != len(turns[-2]):
        mean, deviation = statistics.fmean(turns[-1]), statistics.pstdev(turns[-1])
        turns.append([share for share in shares if abs(share - mean) <= 2.5 * deviation])
    return turns


def attempts_logged(namespace):
    """How often each (step, index, attempt) has printed its one line, by the kubelet's logs."""
    logs = "".join(namespace.logs(pod["metadata"]["name"]) for pod in namespace.pods(warm="true"))
    found = re.findall(r"^(\w+)\[(\d+)\]#(\d+) \| ", logs, re.MULTILINE)
    return collections.Counter((step, int(index), int(number)) for step, index, number in found)


def first_attempts(count):
    return collections.Counter((step, index, 1) for step in STEPS for index in range(count))


def check_results(namespace, rows):
    status = namespace.get("workflow", "samples")["status"]
    table = namespace.kubectl("pawl", "cp", "samples:table", "-").stdout
    assert table.splitlines() == ["sample,bases,gc", *rows]
    turns = clip(rows)
    assert status["steps"]["clip"]["attempts"] == len(turns)
    assert status["outputs"]["kept"] == len(turns[-1])
    assert status["outputs"]["gc"] == pytest.approx(statistics.fmean(turns[-1]), abs=1e-4)


def test_the_guide_quotes_the_example():
    def lines(text):
        return "".join(f"{line.strip()}\n" for line in text.splitlines())

    example = lines("".join(file.read_text() for file in EXAMPLE.glob("*.yaml")))
    excerpts = blocks(GUIDE, "yml")
    assert excerpts
    for excerpt in excerpts:
        assert lines(excerpt) in example


@pytest.mark.slow
@pytest.mark.usefixtures("nodes", "helper_image")
def test_the_samples_guide(pawl, second, bucket, reader):
    load_image("samples")
    pawl.apply(bucket.secret(), bucket.store())
    rows = rows_without_pawl(second)

    reader.follow("Share the three steps")
    reader.follow("Start the run")

    def only_one_is_left(children):
        return children[0]["status"]["steps"]["filter"]["items"]["succeeded"] == 999

    (child,) = pawl.wait_list("workflows", only_one_is_left, PATIENCE, step="quality")
    eventually(lambda: "has run for" in reader.type("kubectl pawl get samples").stdout, "the item")
    reader.follow("Find the sample that hangs")
    slip = reader.type("kubectl pawl restart samples quality --index 417")
    assert "write 'quality/STEP[417]'" in slip.stdout
    reader.follow("Restart it")
    reader.follow("Read the results")
    assert attempts_logged(pawl) == first_attempts(1000) + collections.Counter([("filter", 417, 2)])
    check_results(pawl, rows)
    # Four, and three more if the idle ones went while the one sample hung.
    assert pawl.starts(by="workflow")[child["metadata"]["name"]] <= 7

    reader.follow("Run it in a second namespace")
    assert attempts_logged(second) == first_attempts(50)
    check_results(second, rows[:50])

    reader.follow("Clean up")
    assert not pawl.find("workflow", "samples")
