"""The server of `kubectl pawl ui`: its safety, its views and actions, and outages."""

import contextlib
import json
import re
import socket
import subprocess
from http.client import IncompleteRead
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from steps import held, holding, release, step, timer
from stores import claim, store, wait_reason

from harness import eventually
from harness.proxy import DROP
from harness.ui_server import UiServer

GATED = {"steps": [{"name": "ask", "gate": {}}]}
MARKUP = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
ROUTES = [("GET", route) for route in ("", "app.js", "api/session", "api/log", "api/log-file")]
ROUTES += [("GET", "api/file")]
ROUTES += [("POST", f"api/{route}") for route in ("watch", "command", "act", "retry-plan")]


@pytest.fixture
def serve(namespace):
    with contextlib.ExitStack() as stack:

        def start(*flags, env=None):
            return stack.enter_context(contextlib.closing(UiServer(namespace, *flags, env=env)))

        yield start


def make(namespace, kind, name, spec):
    head = {"apiVersion": "pawl.dev/v1", "kind": kind, "metadata": {"name": name}}
    return namespace.create(head | {"spec": spec})


def cancelling(namespace):
    return {"action": "cancel", "namespace": namespace.name, "run": "gated"}


def is_untouched(namespace):
    return namespace.get("workflow", "gated")["metadata"]["generation"] == 1


def names(view):
    return [item["name"] for item in view["items"]]


def texts(values):
    return {value["name"]: value["text"] for value in values}


# Safety


def test_it_listens_on_loopback_alone(namespace, serve):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", serve().address)
    chosen = serve("--listen=127.0.0.2:0")
    assert chosen.host.startswith("127.0.0.2:")
    assert chosen.request("GET", "").status == 200
    for address in ("0.0.0.0:0", ":0", "[::]:0", "localhost"):
        refused = namespace.kubectl("pawl", "ui", "--no-open", f"--listen={address}", check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "--listen takes a loopback address" in refused.stderr
    taken = namespace.kubectl("pawl", "ui", "--no-open", f"--listen={chosen.host}", check=False)
    assert "Address already in use" in taken.stderr


def test_every_route_needs_the_token(namespace, serve):
    namespace.submit("gated", GATED)
    ui, other = serve(), serve()
    assert ui.root != other.root
    for root in ("/", other.root, ui.root[:-2] + "/", ui.root[:-1] + "0/"):
        for method, route in ROUTES:
            body = cancelling(namespace) if method == "POST" else None
            response = ui.request(method, root + route, body)
            assert response.status == 403, (root, route)
            assert ui.root.strip("/") not in response.read().decode() + str(response.headers)
    assert is_untouched(namespace)


def test_host_and_origin_are_checked(namespace, serve):
    namespace.submit("gated", GATED)
    ui = serve()
    foreign = (
        {"Host": "example.test"},
        {"Host": "example.test", "Origin": "http://example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    )
    for headers in foreign:
        for method, route in ROUTES:
            body = cancelling(namespace) if method == "POST" else None
            assert ui.request(method, route, body, headers).status == 403, (headers, route)
    linked = {"Sec-Fetch-Site": "cross-site"}
    assert ui.request("GET", "", headers=linked).status == 200
    assert ui.request("GET", "api/session", headers=linked).status == 403
    as_form = {"Content-Type": "text/plain"}
    assert ui.request("POST", "api/act", cancelling(namespace), as_form).status == 415
    assert ui.get("act", **cancelling(namespace)).status == 405
    assert is_untouched(namespace)

    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert ui.request("POST", "api/act", cancelling(namespace), tunnel).status == 200
    assert not is_untouched(namespace)


def test_every_reply_has_the_strict_policy(serve):
    ui = serve()
    for path in ("", "app.js", "icon.svg", "api/session", "nothing", "/"):
        headers = ui.request("GET", path).headers
        rules = dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; "))
        assert rules["default-src"] == rules["frame-ancestors"] == rules["base-uri"] == "'none'"
        assert rules["script-src"] == rules["style-src"] == rules["connect-src"] == "'self'"
        assert set(" ".join(rules.values()).split()) == {"'none'", "'self'", "data:", "blob:"}
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Referrer-Policy"] == "no-referrer"
        assert "Access-Control-Allow-Origin" not in headers


def test_read_only_refuses_every_action(namespace, serve):
    namespace.submit("gated", GATED)
    ui = serve("--read-only")
    assert json.load(ui.get("session"))["readOnly"]
    target = {"run": "gated", "step": "ask", "kind": "workflow", "name": "gated", "pipeline": "p"}
    actions = (
        "run retry approve reject suspend resume cancel restart skip setState restartEnvironment"
    )
    for action in actions.split():
        assert "--read-only" in ui.act(action, 403, **target)["error"]
    ui.post("retry-plan", 400, action="cancel", run="gated")
    assert ui.post("command", action="cancel", run="gated")["command"]
    assert names(ui.view("runs")) == ["gated"]
    assert is_untouched(namespace)


def test_it_is_no_proxy_and_refuses_bad_input(namespace, serve):
    namespace.submit("gated", GATED)
    ui = serve()
    for path in ("api/v1/namespaces", "apis/pawl.dev/v1/workflows", "../version", "api/"):
        assert ui.request("GET", path).status == 404
    assert ui.problem("secrets")["kind"] == "invalid"
    assert ui.problem("run", name="a,metadata.name!=b")["kind"] == "invalid"
    assert ui.problem("runs", namespace="a/secrets")["kind"] == "invalid"
    assert "limit must be" in ui.problem("runs", limit=1001)["message"]
    assert "labels must be a selector" in ui.problem("runs", labels="a in (")["message"]
    assert "action must be" in ui.act("lint", 400)["error"]
    assert "run must be a name" in ui.act("cancel", 400, run="--help")["error"]
    assert ui.get("log", run="gated", step="-h").status == 400
    assert ui.get("log", run="gated", tail="many").status == 400
    assert ui.get("file", address="--help").status == 400
    assert ui.get("file", address='{"pawlFile": "v1:f:default:../x"}').status == 422
    for body in ("[", "[]", b'{"a": "\xff"}'):
        assert ui.request("POST", "api/watch", body).status == 400
    assert ui.request("POST", "api/watch", dict.fromkeys(map(str, range(65)), 1)).status == 400
    assert ui.request("POST", "api/act", headers={"Content-Length": "2000000"}).status == 413
    assert is_untouched(namespace)


def test_an_action_spares_another_object_that_has_taken_the_name(namespace, serve):
    role = {"name": "a", "image": "busybox:1", "script": "true"}
    specs = {"Workflow": GATED, "Pipeline": {"template": GATED}, "Queue": {"slots": 1}}
    specs["Environment"] = {"roles": [role]}
    ui, shown = serve(), {}
    for kind, spec in specs.items():
        make(namespace, kind, "x", spec)
        shown[kind] = ui.view("run" if kind == "Workflow" else kind.lower(), name="x")["uid"]
        namespace.delete(kind.lower(), "x")
        make(namespace, kind, "x", spec)

    fields = dict.fromkeys(("run", "pipeline", "name", "environment", "mark"), "x")
    fields |= {"step": "ask", "state": "Deployed"}
    actions = {
        "Workflow": "approve reject suspend resume cancel restart skip retry",
        "Pipeline": "run suspend resume",
        "Queue": "suspend resume",
        "Environment": "setState restartEnvironment",
    }
    for kind, names in actions.items():
        for action in names.split():
            error = ui.act(action, 422, kind=kind.lower(), uid=shown[kind], **fields)["error"]
            assert "has been replaced" in error, action
        assert namespace.get(kind.lower(), "x")["metadata"]["generation"] == 1
    assert len(namespace.list("workflows")) == 1


def test_params_stay_text_and_the_command_shown_does_the_same(namespace, serve, tmp_path):
    template = GATED | {"requiredParams": ["data"], "params": {"note": "", "count": 1}}
    make(namespace, "Pipeline", "p", {"template": template})
    ui = serve()
    (tmp_path / "private").write_text("private")
    created = ui.act("run", pipeline="p", params={"data": f"@{tmp_path}/private"})["created"]
    assert namespace.get("workflow", created)["spec"]["params"] == {"data": f"@{tmp_path}/private"}

    params = {"data": "--help", "note": "it's $(echo a) \\' `b`;\n\"ü\" *", "count": "3"}
    outcome = ui.act("run", pipeline="p", params=params)
    assert ui.post("command", action="run", pipeline="p", params=params) == {
        "command": outcome["command"]
    }
    typed = subprocess.check_output(
        ["sh", "-c", f"{outcome['command']} -o json"], env=namespace.cluster.env
    )
    spec = namespace.get("workflow", outcome["created"])["spec"]
    assert spec["params"] == params | {"count": 3}
    assert json.loads(typed)["spec"] == spec
    refusal = ui.act("run", 422, pipeline="p", params=params | {"count": "x"})
    assert refusal["error"] == 'param count takes a number, not "x"'


def test_the_browser_gets_an_address_that_works_once(serve, tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" >> {opened}\n')
    browser.chmod(0o755)
    assert serve("--no-open", env={"BROWSER": browser}).get("session").status == 200
    ui = serve(env={"BROWSER": browser})
    (address,) = eventually(lambda: opened.exists() and opened.read_text().split())
    host, path = urlsplit(address)[1:3]
    assert host == ui.host and path not in ui.root
    assert ui.request("GET", path).headers["Location"] == ui.root
    assert ui.request("GET", path).status == 403


@pytest.mark.slow
def test_files_and_stored_logs_come_as_downloads(pawl, helper_image, serve):
    pawl.create(claim("data", "local"))
    pawl.create(store(claimName="data", logs=True))
    wait_reason(pawl, "Checked")
    script = 'echo "$TEXT"; printf %s "$TEXT" > /pawl/outputs/picture'
    draw = step("draw", script, inputs={"TEXT": "params.text"}, outputs={"picture": "file"})
    pawl.submit("r", {"params": {"text": MARKUP}, "steps": [draw], "keepPods": "None"})
    pawl.succeeded("r")
    pawl.wait_list("pods", lambda pods: not pods, workflow="r")
    ui = serve()
    (file,) = ui.view("step", run="r", step="draw")["outputs"][0]["files"]
    assert (file["name"], file["size"]) == ("picture", len(MARKUP))
    assert_is_download(ui.get("file", address=file["address"]), MARKUP.encode())
    assert ui.log(run="r", step="draw")[0] == MARKUP + "\n"
    damaged = json.loads(file["address"]) | {"sha256": "0" * 64}
    with pytest.raises((IncompleteRead, ConnectionError)):
        ui.get("file", address=json.dumps(damaged)).read()


def assert_is_download(response, content):
    assert response.read() == content
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"] == "attachment"
    assert "sandbox" in response.headers.get_all("Content-Security-Policy")


def test_a_log_is_text_and_its_command_ends_with_its_reader(pawl, serve):
    pawl.submit("r", {"steps": [held("a", f"printf '{MARKUP} \\377\\0\\n'")]})
    pod = holding(pawl, step="a")
    ui = serve()
    connection = ui.send("GET", f"api/log?namespace={pawl.name}&run=r&follow=true")
    left = connection.sock
    assert json.loads(connection.getresponse().readline()) == {"type": "text", "text": "held\n"}
    assert ui.commands()
    left.shutdown(socket.SHUT_RDWR)
    eventually(lambda: not ui.commands())

    killed = UiServer(pawl)
    followed = killed.get("log", run="r", follow="true")
    followed.readline()
    (orphan,) = killed.commands()
    killed.process.kill()
    killed.process.communicate()
    eventually(lambda: not Path(f"/proc/{orphan}/exe").exists())

    followed = ui.get("log", run="r", follow="true")
    followed.readline()
    release(pawl, pod)
    *frames, end = map(json.loads, followed)
    assert "".join(frame["text"] for frame in frames) == f"{MARKUP} \ufffd\0\n"
    assert end == {"type": "end", "error": None}
    assert_is_download(ui.get("log-file", run="r"), f"held\n{MARKUP} ".encode() + b"\xff\0\n")
    assert ui.log(run="r", step="a", attempt=2)[1][0] == "No log matches."
    assert 'no step named "b"' in ui.log(run="r", step="b")[2]


# Rights and outages


def test_it_has_the_users_rights_and_no_more(namespace, serve):
    namespace.submit("gated", GATED)
    idle = namespace.add_operator()  # Only its kubeconfig is used.
    token = namespace.kubectl("create", "token", "default").stdout.strip()
    idle.write_kubeconfig(user={"token": token})
    ui = serve(f"--kubeconfig={idle.kubeconfig}")
    watch = ui.watch(runs={}, namespaces={})
    problem = watch.problem("runs")
    assert problem["kind"] == "forbidden" and "cannot list resource" in problem["message"]
    assert watch.view("namespaces") == {"names": [namespace.name]}

    account = f"--serviceaccount={namespace.name}:default"
    namespace.kubectl("create", "rolebinding", "view", "--clusterrole=pawl-view", account)
    assert names(watch.view("runs")) == ["gated"]
    assert "cannot patch resource" in ui.act("cancel", 422, run="gated")["error"]

    # Another context, chosen in the meantime, does not count.
    config = json.loads(idle.kubeconfig.read_text())
    config["users"].append({"name": "admin", "user": namespace.cluster.user})
    config["contexts"].append({"name": "admin", "context": {"cluster": "test", "user": "admin"}})
    idle.kubeconfig.write_text(json.dumps(config | {"current-context": "admin"}))
    assert "cannot patch resource" in ui.act("cancel", 422, run="gated")["error"]


def test_it_rides_out_an_outage_and_sees_what_it_missed(namespace, serve):
    idle = namespace.add_operator()  # Only its kubeconfig is used, which leads through the proxy.
    proxy = namespace.add_proxy(idle)
    namespace.submit("gated", GATED)
    proxy.rule = lambda request: 503
    ui = serve(f"--kubeconfig={idle.kubeconfig}")
    watch = ui.watch(runs={}, run={"name": "gated"})
    assert "503" in watch.connected(False)["message"]
    proxy.rule = lambda request: None
    watch.view("run")
    watch.view("runs", lambda view: view["complete"])
    eventually(lambda: sum(request.is_watch for request in proxy.requests) >= 2)

    # An API server that is starting refuses everyone for a moment.
    proxy.rule = lambda request: 403
    proxy.cut()
    watch.connected(False)
    proxy.rule = lambda request: 503
    assert names(watch.view("runs")) == ["gated"]
    assert "503" in ui.act("cancel", 422, run="gated")["error"]
    namespace.delete("workflow", "gated")
    namespace.submit("later", GATED)

    # The watches have expired meanwhile, so only a new list can tell.
    expired = set()

    def expire_once(request):
        watched = "gated" in request.path
        if request.is_watch and watched not in expired:
            expired.add(watched)
            return 410
        return None

    proxy.rule = expire_once
    watch.view("runs", lambda view: names(view) == ["later"])
    assert watch.problem("run")["kind"] == "notFound"
    watch.connected(True)
    assert not any(frame.get("problem", {}).get("kind") == "forbidden" for frame in watch.frames)


def test_a_followed_log_that_breaks_off_says_so_at_once(pawl, serve):
    pawl.submit("r", {"steps": [held("a")]})
    holding(pawl, step="a")
    idle = pawl.add_operator()
    pawl.add_proxy(idle).rule = lambda request: DROP if "/log?" in request.path else None
    assert serve(f"--kubeconfig={idle.kubeconfig}").log(run="r", follow="true")[2].startswith("a: ")


# Views and actions


def test_runs_are_filtered_and_steered(pawl, serve):
    ui = serve()
    inner = {"name": "sub", "workflow": GATED}
    pawl.submit("outer", {"steps": [timer("first"), inner | {"after": ["first"]}]})
    pawl.submit("done", {"steps": [timer("a")]})
    pawl.patch("workflow", "done", {"metadata": {"labels": {"team": "ml"}}})
    watch = ui.watch(run={"name": "outer"}, runs={})
    run = watch.view("run", lambda run: "approve" in run["advice"][0]["commands"][0])
    (child,) = (child["name"] for child in run["steps"][1]["children"])
    assert run["advice"][0]["commands"] == [f"kubectl pawl approve {child} ask -n {pawl.name}"]
    assert run["steps"][1]["after"] == [0]
    assert ui.view("run", name=child)["parent"] == {"run": "outer", "step": "sub", "item": None}

    watch.view("runs", lambda view: view["phases"] == {"Running": 1, "Succeeded": 1})
    assert names(ui.view("runs", phases=["Succeeded"])) == ["done"]
    assert names(ui.view("runs", labels="team=ml")) == ["done"]
    assert names(ui.view("runs", text="OUT ter")) == ["outer"]
    page = ui.view("runs", children=True, offset=1, limit=1)
    assert (len(page["items"]), page["matching"]) == (1, 3)

    ui.act("suspend", kind="workflow", name="outer")
    watch.view("run", lambda run: run["suspended"])
    ui.act("resume", kind="workflow", name="outer")
    ui.act("reject", run=child, step="ask")
    run = watch.view("run", lambda run: run["hasEnded"])
    assert run["phase"] == {"name": "Failed", "health": "bad"}
    plan = ui.post("retry-plan", action="retry", run="outer")["steps"]
    would = [(row["step"], row["would"]) for row in plan]
    assert would == [("first", "reuse"), ("sub", "resume"), ("sub/ask", "run")]
    assert len(pawl.list("workflow")) == 3
    again = ui.act("retry", run="outer")["created"]
    ui.view("run", lambda run: run["steps"][1]["children"], name=again)
    assert "commanded" in ui.act("skip", run=again, step="sub")["message"]
    pawl.succeeded(again)


def test_a_matrix_has_its_cells_attempts_and_inputs(pawl, serve):
    fit = step(
        "fit",
        '[ "$SIZE" != 5 ] || exit 3; echo "score=$((SIZE * 2))" > "$PAWL_OUTPUT"',
        forEach={"matrix": {"size": "params.sizes"}, "where": "item.size > 1", "minSuccesses": 2},
        inputs={"SIZE": "item.size", "ALL": "params.sizes"},
        outputs={"score": "int"},
    )
    pawl.run("r", {"params": {"sizes": [1, 4, 5, 10]}, "steps": [fit]})
    ui, fit = serve(), {"run": "r", "step": "fit"}
    table = ui.view("itemTable", sort=1, descending=True, **fit)
    assert [column["name"] for column in table["columns"]] == ["size", "score"]
    cells = [[cell and cell["text"] for cell in row["cells"]] for row in table["rows"]]
    assert cells == [["10", "20"], ["4", "8"], ["5", None]]
    counts = ui.view("itemMap", buckets=2, **fit)["counts"]
    assert (counts["succeeded"], counts["failed"]) == ([1, 1], [1, 0])

    whole = ui.view("step", **fit)
    assert whole["step"]["items"]["errors"][0]["cells"] == "size=5"
    values = {each["name"]: each["value"] and each["value"]["text"] for each in whole["inputs"]}
    assert values == {"SIZE": None, "ALL": "[1,4,5,10]"}
    failed = ui.view("step", lambda view: view["attempts"], index=1, **fit)
    assert failed["item"] == {"index": 1, "name": "size=5", "state": "failed"}
    assert texts(each["value"] for each in failed["inputs"])["SIZE"] == "5"
    (attempt,) = failed["attempts"]
    assert attempt["phase"]["name"] == "Failed" and "exit 3" in attempt["cause"]
    assert texts(ui.view("step", index=2, **fit)["outputs"]) == {"score": "20"}
    assert ui.problem("step", index=3, **fit)["kind"] == "notFound"


def test_a_backfill_that_failed_looks_bad(pawl, serve):
    template = {"steps": [{"name": "ask", "gate": {}, "timeout": "1s"}]}
    spec = {"template": template, "triggers": [{"cron": {"schedule": "0 0 29 2 *"}}]}
    make(pawl, "Pipeline", "p", spec | {"backfill": {"from": "2024-02-29", "to": "2024-02-29"}})
    watch = serve().watch(pipeline={"name": "p"})
    failed = {"name": "Failed", "health": "bad"}
    watch.view("pipeline", lambda pipeline: (pipeline["backfill"] or {}).get("phase") == failed)


def test_pipelines_queues_and_environments(pawl, serve):
    make(pawl, "Queue", "one", {"slots": 1})
    template = {"params": {"day": "mon"}, "steps": [GATED["steps"][0] | {"queue": "one"}]}
    cron = {"cron": {"schedule": "0 0 29 2 *"}}
    make(
        pawl,
        "Pipeline",
        "p",
        {"template": template, "triggers": [cron], "concurrency": {"limit": 2}},
    )
    role = {"name": "idle", "image": "busybox:1", "script": "trap exit TERM; sleep 999 & wait"}
    make(pawl, "Environment", "rig", {"state": "Standby", "roles": [role]})
    ui = serve()
    lists = {"pipelines": {}, "queues": {}, "environments": {}}
    watch = ui.watch(
        pipeline={"name": "p"}, queue={"name": "one"}, environment={"name": "rig"}, **lists
    )
    ui.act("setState", environment="rig", state="Deployed")
    ui.act("restartEnvironment", environment="rig", mark="17")
    assert pawl.get("environment", "rig")["spec"]["restart"] == "17"
    ui.act("run", pipeline="p", name="first")
    watch.view("queue", lambda queue: queue["holders"])
    ui.act("run", pipeline="p", name="second")
    queue = watch.view("queue", lambda queue: [w["run"] for w in queue["waiters"]] == ["second"])
    assert queue["holders"] == [{"run": "first", "key": None, "slots": 1}]
    watch.view("queues", lambda view: view["items"][0]["waiting"] == 1)

    ui.act("approve", run="first", step="ask")
    pipeline = watch.view("pipeline", lambda view: view["runs"][1]["steps"][0]["health"] == "good")
    assert pipeline["steps"] == ["ask"] and pipeline["nextTick"]
    assert pipeline["params"] == [
        {"name": "day", "type": "string", "required": False, "default": "mon"}
    ]
    watch.view("pipelines", lambda view: len(view["items"][0]["recent"]) == 2)

    watch.view("environment", lambda view: view["roles"][0]["pods"][0]["isReady"])
    watch.view("environments", lambda view: view["items"][0]["phase"]["name"] == "Deployed")
