"""Steps that serve: their readiness and their exposed ports."""

import pytest
from steps import IDLE, step_of

SERVE = "echo hello > /tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait"


def test_a_service_that_ends_early_fails_and_one_never_ready_holds_its_dependents(pawl):
    user = {"name": "user", "after": ["db"], "script": IDLE}
    closed = {"tcpSocket": {"port": 1}}
    service = {"name": "db", "service": True, "readinessProbe": closed}
    pawl.submit("early", {"steps": [service | {"script": "true"}, user]})
    pawl.submit("unready", {"steps": [service | {"script": IDLE, "timeout": "2s"}, user]})
    assert pawl.finished("early")["status"]["reason"] == "ServiceEnded"
    assert pawl.finished("unready")["status"]["reason"] == "Timeout"
    assert pawl.pods_seen(step="user") == []


@pytest.mark.operator_flags("--allow-ingress")
def test_exposed_ports_serve_while_the_step_runs_and_go_with_it(pawl):
    runs = pawl.record("workflows")
    ports = [
        {"name": "web", "port": 8080, "ingress": {"host": "web.example.com", "className": "edge"}},
        {"name": "node", "port": 8080, "type": "NodePort"},
    ]
    server = {"name": "server", "service": True, "script": SERVE, "expose": ports}
    hold = {"name": "hold", "after": ["server"], "gate": {}}
    pawl.submit("exposed", {"steps": [server, hold, {"name": "stay", "gate": {}}]})
    run = pawl.wait("workflow", "exposed", lambda run: step_of(run, "server")["endpoints"])
    web, node = step_of(run, "server")["endpoints"]
    assert web["url"] == "http://web.example.com/"
    assert pawl.get("service", node["service"])["spec"]["type"] == "NodePort"
    assert pawl.get("ingress", web["service"])["spec"]["ingressClassName"] == "edge"

    fetch = f"until wget -qO- http://{web['address']}/; do sleep 0.2; done"
    pawl.run("client", {"steps": [{"name": "fetch", "script": fetch, "timeout": "1m"}]})
    assert pawl.step_logs("client", "fetch").endswith("hello\n")

    pawl.signal("exposed", "hold")
    pawl.wait_list("services", lambda services: not services)
    pawl.wait_list("ingresses", lambda ingresses: not ingresses)
    run = pawl.get("workflow", "exposed")
    assert run["status"]["phase"] == "Running" and "endpoints" not in step_of(run, "server")
    steps = (v.get("status", {}).get("steps", {}) for v in runs.versions("exposed"))
    assert {len(step.get("server", {}).get("endpoints", ())) for step in steps} == {0, 2}


def test_an_ingress_needs_the_operators_flag(pawl):
    port = {"port": 80, "ingress": {"host": "web.example.com"}}
    status = pawl.run("web", {"steps": [{"name": "s", "script": IDLE, "expose": [port]}]})["status"]
    assert status["reason"] == "InvalidSpec" and "--allow-ingress" in status["message"]
