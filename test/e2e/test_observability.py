"""Events, the event sink, metrics, log links and trace context."""

import contextlib
import json
import math
import socket
import subprocess
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from harness import REPO, eventually, workflow
from harness.cluster import run
from harness.operator import die_with_parent, private_address
from harness.servers import Sink, self_signed

MONITORING = REPO / "manifests" / "components" / "monitoring"
TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
NAP = {"name": "nap", "sleep": "1ms"}
GATE = {"name": "ask", "gate": {"message": "Go on?"}}


def events_of(namespace, name):
    events = namespace.list("events", fields=f"involvedObject.name={name}")
    return {event["reason"]: event for event in events}


def is_completed(namespace, name):
    labels = namespace.get("workflow", name)["metadata"].get("labels", {})
    return labels.get("pawl.dev/completed") == "true"


def test_a_run_tells_its_story(namespace, tmp_path):
    tls = self_signed(tmp_path)
    (tmp_path / "token").write_text("open-sesame\n")
    spec = """
        steps:
        - name: flaky
          script: echo "$TRACEPARENT $HIDDEN"; test "$PAWL_ATTEMPT" = 2 || exit 3
          env: [{name: HIDDEN, value: hunter2}]
          retry: {limit: 1, delay: 1ms}
        - {name: ask, after: [flaky], gate: {message: "Go on?"}}
        - {name: child, after: [ask], workflow: {steps: [{name: nap, sleep: 1ms}]}}
        - {name: items, after: [child], forEach: {count: 1}, script: echo hunter2; exit 4}
    """
    manifest = workflow("story", spec)
    manifest["metadata"]["annotations"] = {"traceparent": TRACEPARENT}
    with Sink(tls) as sink:
        operator = namespace.add_operator(
            f"--event-sink={sink.url}/events",
            f"--event-sink-token-file={tmp_path / 'token'}",
            f"--event-sink-ca-file={tls[0]}",
            "--log-link=https://logs.example/{namespace}/{pod}?a={attempt}&i={index}&t={finishedAt}",
            "--log-level=debug",
        ).start()
        namespace.create(manifest)
        eventually(lambda: "GateWaiting" in events_of(namespace, "story"))
        namespace.signal("story", "ask")
        steps = namespace.completed("story")["status"]["steps"]
        child = namespace.completed(steps["child"]["workflow"])["metadata"]

    assert sink.phases("story")[-1] == "Failed"
    assert "Failed" not in sink.phases("story", "flaky"), "a failure that is retried is not one"
    assert {name: sink.phases("story", name)[-1] for name in steps} == {
        name: step["phase"] for name, step in steps.items()
    }
    assert sink.phases(child["name"])[-1] == "Succeeded"
    assert {event["traceparent"] for event in sink.events} == {TRACEPARENT}
    assert {headers["Authorization"] for headers in sink.headers} == {"Bearer open-sesame"}
    assert sink.headers[0].get_content_type() == "application/cloudevents-batch+json"

    eventually(lambda: "Failed" in events_of(namespace, "story"))
    events = events_of(namespace, "story")
    assert " ".join(sorted(events)) == "Failed GateApproved GateWaiting Retrying Started StepFailed"
    assert events["Retrying"]["metadata"]["annotations"] == {"traceparent": TRACEPARENT}
    described = namespace.kubectl("describe", "workflow", "story").stdout
    assert "attempt 1 failed: Error, exit code 3" in described

    assert TRACEPARENT in namespace.step_logs("story", "flaky")
    assert TRACEPARENT in operator.log()
    links = f"https://logs.example/{namespace.name}"
    flaky, sample = steps["flaky"], steps["items"]["errors"][0]
    assert flaky["logUrl"].startswith(f"{links}/{flaky['pod']}?a=2&i=&t=2")
    assert sample["logUrl"].startswith(f"{links}/{sample['pod']}?a=1&i=0&t=2")

    metrics = operator.metrics()
    assert metrics['pawl_attempts_total{outcome="Failed",reason="Error"}'] == 2
    assert metrics['pawl_steps_total{outcome="Succeeded",reason=""}'] == 4
    assert metrics["pawl_launch_delay_seconds_count"] == 3
    told = json.dumps([events, metrics]) + operator.log()
    for secret in ("hunter2", "open-sesame", namespace.cluster.operator_token):
        assert secret not in told


def test_a_dead_sink_holds_up_nothing_and_later_learns_every_end(namespace):
    with Sink() as sink:
        sink.answer = 403
        operator = namespace.add_operator(f"--event-sink={sink.url}").start()
        namespace.submit("done", {"steps": [NAP, NAP | {"name": "second", "after": ["nap"]}]})
        for name in ("cancelled", "deleted"):
            namespace.submit(name, {"steps": [GATE]})
            namespace.wait("workflow", name, lambda run: run["status"]["steps"]["ask"])
        template = {"spec": {"template": {"steps": [NAP]}}, "metadata": {"name": "idle"}}
        namespace.create({"apiVersion": "pawl.dev/v1", "kind": "Pipeline", **template})
        eventually(lambda: "HTTP 403" in operator.log())

        sink.answer = b"\0garbage\r\n\r\n"
        namespace.patch("workflow", "cancelled", {"spec": {"cancel": True}})
        assert namespace.finished("cancelled")["status"]["phase"] == "Aborted"
        namespace.delete("workflow", "deleted")
        namespace.wait_gone("workflow", "deleted")
        namespace.succeeded("done")
        eventually(lambda: operator.metrics()["pawl_sink_failures_total"] >= 2)
        assert operator.metrics()["pawl_sink_backlog_events"] > 0
        assert not is_completed(namespace, "done")

        operator.kill()
        sink.answer = 200
        operator.start()
        for name in ("done", "cancelled"):
            status = namespace.completed(name)["status"]
            assert sink.phases(name) == [status["phase"]]
            for step, state in status["steps"].items():
                assert sink.phases(name, step) == [state["phase"]]

        def is_marked(pipeline):
            _, changed, accepted, *_ = pipeline["status"]["reported"].split(":")
            return changed == accepted

        pipeline = namespace.wait("pipeline", "idle", is_marked)
        assert sink.phases("idle") == [pipeline["status"]["phase"]]
        operator.restart()
        assert operator.metrics()["pawl_sink_backlog_events"] == 0


def test_slow_and_malformed_clients_block_nothing(pawl):
    host, _, port = pawl.operator.address.partition(":")
    beginnings = (b"", b"GET /metrics HT", b"\xff" * 40000, b"POST / HTTP/1.1\r\nContent-Length: 9")
    with contextlib.ExitStack() as stack:
        for number in range(400):
            client = stack.enter_context(socket.create_connection((host, int(port))))
            with contextlib.suppress(OSError):
                client.sendall(beginnings[number % len(beginnings)])
        assert pawl.operator.http("/healthz") == (200, "ok\n")
        assert pawl.run("nap", {"steps": [NAP]})["status"]["phase"] == "Succeeded"


@pytest.fixture
def rules(tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text(json.dumps(yaml.safe_load((MONITORING / "alerts.yaml").read_text())["spec"]))
    return path


@pytest.fixture
def query(pawl, rules, tmp_path):
    """Asks a Prometheus that scrapes the operator. The answer is the values that are numbers."""
    target = {"job_name": "pawl", "static_configs": [{"targets": [pawl.operator.address]}]}
    config = {"global": {"scrape_interval": "500ms"}, "scrape_configs": [target]}
    (tmp_path / "prometheus.yaml").write_text(json.dumps(config | {"rule_files": [str(rules)]}))
    address = private_address()
    command = [
        "prometheus",
        f"--config.file={tmp_path / 'prometheus.yaml'}",
        f"--storage.tsdb.path={tmp_path / 'samples'}",
        f"--web.listen-address={address}",
        "--log.level=warn",
    ]

    def ask(expression):
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        try:
            with build_opener(ProxyHandler({})).open(url) as reply:
                values = [float(each["value"][1]) for each in json.load(reply)["data"]["result"]]
        except OSError:
            return []
        return [value for value in values if not math.isnan(value)]

    with subprocess.Popen(command, preexec_fn=die_with_parent) as process:
        yield ask
        process.kill()


def test_prometheus_finds_data_for_every_panel(pawl, rules, query):
    assert eventually(lambda: query("pawl_leader")) == [1]
    queue = {"metadata": {"name": "one"}, "spec": {"slots": 1}}
    pawl.create({"apiVersion": "pawl.dev/v1", "kind": "Queue", **queue})
    pawl.run("work", {"steps": [{"name": "a", "script": "true", "queue": "one"}]})

    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    for target in (target for panel in panels for target in panel["targets"]):
        expression = target["expr"].replace("$__rate_interval", "10m")
        eventually(lambda expression=expression: query(expression), expression)

    page = pawl.operator.http("/metrics")[1]
    run("promtool", "check", "metrics", stdin=page)
    run("promtool", "check", "rules", rules)
    manual = (REPO / "docs" / "observability.md").read_text()
    names = [line.split()[2] for line in page.splitlines() if line.startswith("# TYPE")]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_each_alert_fires(rules, tmp_path):
    series = {
        "pawl_leader": "0x30",
        'pawl_operator_state{state="Error"}': "1x30",
        'pawl_system_errors_total{kind="Queue"}': "0+1x30",
        "pawl_abort_errors_total": "0+1x30",
        'pawl_work_queue_wait_seconds_bucket{le="10"}': "0+1x30",
        'pawl_work_queue_wait_seconds_bucket{le="+Inf"}': "0+1x30",
        "pawl_sink_failures_total": "0+1x30",
        "pawl_sink_delivered_events_total": "5x30",
        "pawl_sink_losses_total": "0+1x30",
    }
    count = len(json.loads(rules.read_text())["groups"][0]["rules"])
    firing = {"expr": 'count(ALERTS{alertstate="firing"})', "eval_time": "30m"}
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [firing | {"exp_samples": [{"value": count}]}],
    }
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": [str(rules)], "tests": [test]}))
    run("promtool", "test", "rules", tmp_path / "test.yaml")
