"""Environments: barriers, order, the control protocol, failures and teardown."""

import yaml
from environments import clear, commands, create, edit, plain, role, settled, transitions

from harness import EXAMPLES, REPO, condition, eventually


def timeline(pawl, pod):
    """(transition, when) by the node's clock."""
    log = pawl.api.raw("GET", f"{pawl.path('pod', pod)}/log", timestamps="true").decode()
    return [(words[1], words[0]) for words in map(str.split, log.splitlines()) if len(words) == 2]


def test_the_load_test_example_does_three_runs_on_the_same_pods(pawl):
    pawl.apply(EXAMPLES / "load-test.yaml")
    for number in (1, 2, 3):
        if number > 1:
            edit(pawl, "load-test", restart=str(number))
        pawl.wait(
            "environment",
            "load-test",
            lambda e, n=number: (
                e["status"]["runNumber"] == n and condition(e, "Finished") == "True"
            ),
        )
    row = pawl.kubectl("get", "environment", "load-test").stdout.splitlines()[1].split()
    assert row[:5] == ["load-test", "Running", "Configured", "3", "4/4"]
    runs = pawl.get("environment", "load-test")["status"]["runs"]
    assert [(run["number"], run["reason"]) for run in runs] == [(n, "TimeUp") for n in (1, 2, 3)]
    archives = [run["status"]["outputs"] for run in pawl.list("workflows", hook="archive")]
    assert sorted(archive["run"] for archive in archives) == [1, 2, 3]
    assert sum(archive["hits"] for archive in archives) > 0
    assert pawl.starts(by="role", environment="load-test") == {"sink": 1, "source": 3}

    sink = timeline(pawl, "load-test-sink-0")
    for index in range(3):
        source = timeline(pawl, f"load-test-source-{index}")
        assert (
            [t for t, _ in source] == [t for t, _ in sink] == ["configure"] + ["start", "stop"] * 3
        )
        assert source[0][1] < sink[1][1]  # configured before anything starts
        for (transition, sink_at), (_, source_at) in zip(sink, source, strict=True):
            assert source_at < sink_at if transition == "stop" else sink_at < source_at

    pawl.kubectl("delete", "environment", "load-test")
    assert pawl.pods(role="source") == pawl.pods(role="sink") == []


def test_the_role_in_the_manual_follows_commands_and_ignores_a_stale_one(pawl):
    page = (REPO / "docs/environments.md").read_text()
    pawl.apply(yaml.safe_load(page.split("```yaml\n")[1].split("```")[0]))
    settled(pawl, "ticker", "Running")
    eventually(lambda: "tick in run 1" in pawl.logs("ticker-clock-0"))
    settled(pawl, "ticker", "Running", edit(pawl, "ticker", params={"word": "tock"}))
    eventually(lambda: "tock in run 2" in pawl.logs("ticker-clock-0"))

    port = f"{pawl.path('pod', 'ticker-clock-0:8080')}/proxy"
    pawl.api.raw("POST", f"{port}/cgi-bin/control", {"id": 1, "transition": "stop"})
    assert pawl.api.raw("GET", f"{port}/run") == b"2\n"


def test_a_kill_in_each_transition_deletes_no_pod_and_reuses_no_number(pawl):
    holds = "hold-configure hold-start hold-stop hold-reset"
    create(pawl, "rig", [role("a", holds), role("b", after=["a"])], params={"rate": 1})

    def kill_during(transition):
        pawl.wait("environment", "rig", lambda e: e["status"]["transition"]["name"] == transition)
        if transition not in ("deploy", "destroy"):
            eventually(lambda: transition in transitions(pawl, "rig-a-0"))
        pawl.operator.kill()
        if transition not in ("deploy", "destroy"):
            clear(pawl, "rig-a-0", f"hold-{transition}")
        pawl.operator.start()

    for transition in ("deploy", "configure", "start"):
        kill_during(transition)
    assert settled(pawl, "rig", "Running")["runNumber"] == 1
    generation = edit(pawl, "rig", params={"rate": 2})
    for transition in ("stop", "reset"):
        kill_during(transition)
    assert settled(pawl, "rig", "Running", generation)["runNumber"] == 2

    for pod in ("rig-a-0", "rig-b-0"):
        assert transitions(pawl, pod) == "configure start stop reset configure start".split()
        received = commands(pawl, pod)
        assert [c["id"] for c in received] == sorted(c["id"] for c in received)
        assert (received[-1]["runNumber"], received[-1]["params"]) == (2, {"rate": 2})
    addresses = {name: [pawl.get("pod", f"rig-{name}-0")["status"]["podIP"]] for name in "ab"}
    assert received[-1]["peers"] == addresses
    assert len(pawl.pods_seen()) == 2

    pawl.delete("environment", "rig")
    pawl.operator.kill()
    pawl.operator.start()
    pawl.wait_gone("environment", "rig")
    assert pawl.pods() == []


def test_roles_without_control_follow_their_files_and_end_the_run_by_exiting(pawl):
    follow = """
        cd /pawl/environment
        until [ "$(cat state)" = Running ]; do sleep 0.1; done
        echo "$PAWL_ROLE $PAWL_INDEX $WORD $(cat runNumber) $(cat params.json) $(cat peers.json)"
    """
    worker = plain("worker", follow, inputs={"WORD": "params.word"})
    create(pawl, "batch", [worker], params={"word": "$(HOME)"})
    for number, change in enumerate(({}, {"restart": "again"}), start=1):
        edit(pawl, "batch", **change)
        status = pawl.wait(
            "environment",
            "batch",
            lambda e, n=number: (
                e["status"]["runNumber"] == n and condition(e, "Finished") == "True"
            ),
        )["status"]
        assert (status["phase"], status["reason"]) == ("Configured", "RoleFinished")
        address = pawl.get("pod", "batch-worker-0")["status"]["podIP"]
        expected = f'worker 0 $(HOME) {number} {{"word":"$(HOME)"}} {{"worker":["{address}"]}}\n'
        assert pawl.logs("batch-worker-0") == expected


def test_a_role_that_refuses_babbles_or_hangs_leads_to_error(pawl):
    babble = "trap exit TERM; while :; do echo garbage | nc -l -p 8080 > /dev/null; done & wait"
    create(pawl, "refuses", [role("good"), role("bad", "refuse-start", after=["good"])])
    create(pawl, "babbles", [role("bad", script=babble)])
    create(pawl, "hangs", [role("bad", "hold-configure")], state="Deployed")
    settled(pawl, "hangs", "Deployed")
    generation = edit(pawl, "hangs", state="Configured", transitionTimeout="1s")

    refuses = settled(pawl, "refuses", "Error")
    assert refuses["reason"] == "TransitionRefused"
    assert refuses["message"] == "bad-0, in start: it answered 500: no [31mdisk"
    assert transitions(pawl, "refuses-good-0") == ["configure", "start", "stop"]
    babbles = settled(pawl, "babbles", "Error")["message"]
    assert babbles.startswith("bad-0, in configure: ") and "garbage" in babbles
    hangs = settled(pawl, "hangs", "Error", generation)
    assert hangs["message"].startswith("bad-0, in configure: no answer within 1s")

    # The way out replaces only the replica that failed.
    good = pawl.get("pod", "refuses-good-0")["metadata"]["uid"]
    generation = edit(pawl, "refuses", state="Configured", restart="1")
    assert (
        condition({"status": settled(pawl, "refuses", "Configured", generation)}, "Ready") == "True"
    )
    assert pawl.get("pod", "refuses-good-0")["metadata"]["uid"] == good
    assert transitions(pawl, "refuses-good-0")[3:] == ["reset", "configure"]
    assert transitions(pawl, "refuses-bad-0") == ["configure"]


def test_a_lost_replica_is_replaced_unless_it_is_critical(pawl):
    create(pawl, "rig", [role("core"), role("monitor", critical=False)])
    settled(pawl, "rig", "Running")
    pawl.wait_pod(role="monitor")
    pawl.delete("pod", "rig-monitor-0")
    pawl.wait_list("pods", lambda _: len(pawl.pods_seen(role="monitor")) == 2)
    pawl.wait_pod(role="monitor")
    eventually(lambda: transitions(pawl, "rig-monitor-0") == ["configure", "start"])
    status = pawl.get("environment", "rig")["status"]
    assert (status["phase"], status["roles"][1]["failures"]) == ("Running", 1)

    pawl.evict("rig-core-0")
    status = settled(pawl, "rig", "Error")
    assert status["reason"] == "EvictionByEvictionAPI" and status["message"].startswith("core-0: ")
    eventually(lambda: transitions(pawl, "rig-monitor-0")[-1] == "stop")


def test_changed_roles_deploy_again_and_hooks_keep_their_order(pawl):
    def hook(name, at, **more):
        return {
            "name": name,
            "at": at,
            "workflow": {"steps": [{"name": "nap", "sleep": "1ms"}]},
        } | more

    stuck = {"workflow": {"steps": [{"name": "ask", "gate": {}}]}, "timeout": "300ms"}
    hooks = [
        hook("second", "BeforeDeploy", critical=False, **stuck),
        hook("third", "BeforeDeploy"),
        hook("last", "AfterDestroy"),
        hook("veto", "BeforeStart", **stuck),
    ]
    create(pawl, "rig", [plain("a", image="pawl.invalid/x:1")], hooks=hooks, state="Configured")
    waiting = pawl.wait("environment", "rig", lambda e: "ImagePull" in e["status"]["reason"])
    assert waiting["status"]["message"].startswith("deploy: a-0: ")

    status = settled(pawl, "rig", "Configured", edit(pawl, "rig", roles=[plain("a")]))
    ran = [(run["hook"], run["phase"]) for run in status["hookRuns"]]
    deploy = [("second", "Failed"), ("third", "Succeeded")]
    assert ran == deploy + [("last", "Succeeded")] + deploy

    status = settled(pawl, "rig", "Error", edit(pawl, "rig", state="Running"))
    assert status["reason"] == "HookFailed" and "hook veto, BeforeStart" in status["message"]
    settled(pawl, "rig", "Standby", edit(pawl, "rig", state="Standby"))
    assert pawl.pods() == []
    pawl.wait_gone("service", "rig")


def test_a_bad_spec_is_named_before_any_pod_exists(pawl):
    cases = {
        "cycle": (
            [plain("a", after=["b"]), plain("b", after=["a"])],
            "spec.roles[0].after: a cycle among a, b",
        ),
        "twice": ([plain("a"), plain("a")], 'spec.roles[1].name: "a" is used twice'),
        "typo": ([plain("sink"), plain("b", after=["snik"])], 'did you mean "sink"?'),
        "param": ([plain("a", inputs={"X": "params.rate"})], "spec.roles[0].inputs.X"),
    }
    for name, (roles, words) in cases.items():
        create(pawl, name, roles)
        status = settled(pawl, name, "Error")
        assert status["reason"] == "InvalidSpec" and words in status["message"]
    example = yaml.safe_load((EXAMPLES / "load-test.yaml").read_text())
    example["spec"]["hooks"][0]["at"] = "AfterLunch"
    assert "spec.hooks[0].at" in pawl.apply(example, check=False).stderr
    assert pawl.pods_seen() == []
    settled(pawl, "cycle", "Running", edit(pawl, "cycle", roles=[plain("a", replicas=0)]))


def test_a_replica_that_cannot_mount_a_volume_says_so(pawl):
    main = {"name": "main", "volumeMounts": [{"name": "settings", "mountPath": "/settings"}]}
    volumes = [{"name": "settings", "configMap": {"name": "late"}}]
    create(pawl, "rig", [plain("a", pod={"spec": {"containers": [main], "volumes": volumes}})])
    waiting = pawl.wait("environment", "rig", lambda e: e["status"]["reason"] == "NotStarting")
    assert 'configmap "late" not found' in waiting["status"]["message"]
