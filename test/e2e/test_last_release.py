"""What a user of the last release has, its examples and its flags, under today's operator."""

import datetime
import hashlib
import json
import re

import pytest
import yaml

from harness import REPO, condition, eventually
from harness.checkout import RELEASED
from harness.cluster import run
from harness.servers import Sink

pytestmark = pytest.mark.slow
PATIENCE = 900  # All the examples run at once.


def released(path):
    """A file of the last release, or the listing of a directory."""
    return run("git", "-C", REPO, "show", f"{RELEASED}:{path}").stdout


def outputs(pawl, name):
    return pawl.succeeded(name, PATIENCE)["status"].get("outputs")


def approve(pawl, name, **more):
    def waits(item):
        return item["status"]["reason"] == "AwaitingSignal"

    pawl.wait("workflow", name, waits, PATIENCE)
    pawl.signal(name, "approve", **more)


def check_backfill(pawl):
    days = [datetime.date(2024, 2, 10) + datetime.timedelta(days) for days in range(30)]
    assert outputs(pawl, "backfill") == {"partitions": [f"day={day}" for day in days]}


def check_branch(pawl):
    assert outputs(pawl, "branch") == {"verdict": "2100 is a common year"}
    assert pawl.starts(workflow="branch") == {"measure": 1, "common": 1, "report": 1}


def check_ci(pawl):
    checksum = hashlib.sha256(b"<h1>Release 1.4.2</h1>\n").hexdigest()
    assert outputs(pawl, "ci") == {"checksum": checksum[:12]}
    assert pawl.step_logs("ci", "test").startswith(checksum)
    assert pawl.step_logs("ci", "report") == "Succeeded; failed steps: []\n"


def check_diamond(pawl):
    assert outputs(pawl, "diamond") == {"sum": 48}


def check_hello(pawl):
    pawl.succeeded("hello", PATIENCE)
    assert pawl.step_logs("hello", "greet") == "Hello, world!\n"


def check_load_test(pawl):
    def has_ended(item):
        return condition(item, "Finished") == "True"

    (first,) = pawl.wait("environment", "load-test", has_ended, PATIENCE)["status"]["runs"]
    assert (first["number"], first["reason"]) == (1, "TimeUp")
    for pod in ("sink-0", "source-0", "source-1", "source-2"):
        assert pawl.logs(f"load-test-{pod}").split() == ["configure", "start", "stop"]
    (archive,) = pawl.list("workflows", hook="archive")
    hits = pawl.kubectl("exec", "load-test-sink-0", "--", "cat", "/tmp/www/hits").stdout.split()
    assert archive["status"]["outputs"] == {"run": 1, "hits": len(hits)}


def check_nightly(pawl):
    def of_that_day(runs):
        return [each for each in runs if each["spec"]["params"]["day"] == "2026-03-01"]

    pawl.submit("now", {"pipeline": "ingest", "params": {"day": "2026-03-01"}})
    (last,) = of_that_day(pawl.wait_list("workflows", of_that_day, PATIENCE, pipeline="report"))
    name = last["metadata"]["name"]
    pawl.succeeded(name, PATIENCE)
    assert pawl.step_logs(name, "print") == "the total for 2026-03-01 is 2030\n"


def check_primes(pawl):
    assert outputs(pawl, "primes") == {"primes": 2262, "perBlock": [669, 560, 525, 508]}
    assert len(pawl.list("cachedresults")) == 4


def check_release(pawl):
    approve(pawl, "release")
    pawl.succeeded("release", PATIENCE)
    assert pawl.step_logs("release", "publish") == "published 4f2a9c1\n"
    starts = {"fetch": 1, "lint": 2, "build": 1, "test": 12, "publish": 1}
    assert pawl.starts(workflow="release") == starts


def check_report(pawl):
    approve(pawl, "report")
    assert outputs(pawl, "report") == {"rows": [1, 2, 3]}
    assert pawl.step_logs("report", "publish") == "publishing [1,2,3]\n"
    assert pawl.starts(workflow="report") == {"split": 1, "count": 3, "publish": 1}


def check_scatter_gather(pawl):
    assert outputs(pawl, "scatter-gather") == {"errors": 428, "perPart": [142, 143, 143]}


def check_sweep(pawl):
    approve(pawl, "sweep", value="production")
    losses = [9 * (1 - 2 * rate) ** 40 for rate in (0.01, 0.3, 1.1)]
    assert outputs(pawl, "sweep") == {"rate": 0.3, "losses": pytest.approx(losses, abs=1e-5)}
    log = pawl.step_logs("sweep", "release")
    assert log == "releasing the model trained at rate 0.3 to production\n"


def check_word_count(pawl):
    top = ["that: 7", "a: 5", "and: 4"]
    assert outputs(pawl, "word-count") == {"words": 102, "distinct": 71, "top": top}


def check_worker_pool(pawl):
    assert outputs(pawl, "shout-hello") == {"answer": "HELLO"}


def flags_of(deployment, helper_image):
    """A Deployment's arguments and variables, but for the port and the directory of its pod."""
    (container,) = yaml.safe_load(deployment)["spec"]["template"]["spec"]["containers"]
    args = [arg for arg in container["args"] if not arg.startswith(("--listen=", "--state-dir="))]
    filled_in = {"PAWL_HELPER_IMAGE": helper_image, "PAWL_MEMORY_LIMIT": str(2**30)}
    names = [each["name"] for each in container.get("env", ())]
    return args, {name: filled_in[name] for name in names}


@pytest.mark.parametrize("flags", ["today", "released"])
def test_every_example_runs_unchanged(namespace, helper_image, flags):
    path = "manifests/deployment.yaml"
    deployment = released(path) if flags == "released" else (REPO / path).read_text()
    args, env = flags_of(deployment, helper_image)
    assert ("PAWL_HELPER_IMAGE" in env) == (flags == "today")
    namespace.add_operator(*args).start(env=env)

    names = re.findall(r"^(.+)\.yaml$", released("manifests/examples"), re.MULTILINE)
    checks = {name: check for name, check in globals().items() if name.startswith("check_")}
    assert {f"check_{name.replace('-', '_')}" for name in names} == checks.keys()
    applied = namespace.apply(*(released(f"manifests/examples/{name}.yaml") for name in names))
    assert applied.stderr == ""
    for check in checks.values():
        check(namespace)
    assert set(namespace.starts(by="pod").values()) == {1}


@pytest.mark.parametrize("as_variables", [False, True], ids=["arguments", "variables"])
def test_every_flag_is_still_accepted(namespace, tmp_path, as_variables):
    operator = namespace.add_operator()
    (tmp_path / "token").write_text("secret")
    with Sink() as sink:
        values = {
            "context": "test",
            "lease-namespace": namespace.name,
            "qps": "50.5",
            "burst": "100",
            "default-ttl": "7d",
            "max-failed-attempts": "3",
            "max-items": "2",
            "allow-ingress": "false",
            "event-sink": sink.url,
            "event-sink-token-file": str(tmp_path / "token"),
            "event-sink-ca-file": "/etc/ssl/certs/ca-certificates.crt",
            "log-link": "https://logs.example.com/{namespace}/{pod}",
            "log-format": "json",
            "log-level": "debug",
        }
        always_given = {"kubeconfig", "namespace", "leader-elect", "listen", "state-dir"}
        commands = {"help", "version"}
        had = re.findall(
            r'^    \{"([a-z-]+)", FLAG_', released("cmd/pawl-operator/flags.c"), re.MULTILINE
        )
        assert set(had) == values.keys() | always_given | commands
        for name in commands:
            assert run(operator.program, f"--{name}", env=namespace.cluster.env).stdout

        if as_variables:
            names = (f"PAWL_{name.upper().replace('-', '_')}" for name in values)
            operator.start(env=dict(zip(names, values.values(), strict=True)))
        else:
            operator.start(*(f"--{name}={value}" for name, value in values.items()))
        many = {"steps": [{"name": "a", "forEach": {"count": 3}, "script": "true"}]}
        assert namespace.run("many", many)["status"]["phase"] == "Failed"
        assert not namespace.pods_seen()
        eventually(lambda: "Failed" in sink.phases("many"))
        assert sink.headers[0]["Authorization"] == "Bearer secret"
        assert all(json.loads(line) for line in operator.log().splitlines())
        operator.stop()
