"""What happens inside a warm pod: each attempt has it to itself, and only the operator is heard."""

import hashlib
import json
import subprocess
from pathlib import Path

import pytest
from steps import AT_ONCE, RESTRICTED, pod_spec, step, verdict

from harness import eventually

pytestmark = pytest.mark.usefixtures("helper_image")

SEEN = {"seen": {"type": "string", "from": "stdout"}}
# Under cgroup v2 the container dies in the same instant, and containerd may miss the cause.
OOM_REASONS = (
    {"OOMKilled", "Error"} if Path("/sys/fs/cgroup/cgroup.controllers").exists() else {"OOMKilled"}
)


def wait_for(name):
    return f"until [ -e /dev/shm/{name} ]; do sleep 0.1; done"


def submit(pawl, steps, defaults=(), **fields):
    """One at a time, so that steps with the same settings follow each other in one pod."""
    spec = {"parallelism": 1, "failurePolicy": "Finish", "keepPods": "All", "steps": steps}
    pawl.submit("w", spec | {"defaults": {"warm": True} | dict(defaults)} | fields)


def run(pawl, steps, defaults=(), **fields):
    submit(pawl, steps, defaults, **fields)
    return pawl.finished("w")["status"]["steps"]


def pods_of(entries):
    return {entry["pod"] for entry in entries.values()}


def in_pod(pawl, pod, script):
    return pawl.kubectl("exec", pod, "--container=main", "--", "sh", "-c", script).stdout


def warm_pod_printing(pawl, text):
    name = pawl.wait_pod(warm="true")["metadata"]["name"]
    eventually(lambda: text in pawl.logs(name), f"{name} to print {text}")
    return name


@pytest.mark.parametrize("shares_processes", [False, True])
def test_an_attempt_leaves_the_next_no_process_variable_or_file(pawl, shares_processes):
    litter = """
        sleep 1001 & (setsid sleep 1002 &); (trap '' TERM; exec sleep 1003) &
        mkdir -p /pawl/outputs/a/b; chmod 0 /pawl/outputs/a; echo n=1 >"$PAWL_OUTPUT"
        echo 2 >/tmp/number; echo shared >/tmp/other
    """
    look = """
        ps | grep -c '[s]leep 100[0-9]' || true; echo "${A-unset} ${B-unset} $PAWL_STEP"
        find /pawl/inputs /pawl/outputs -mindepth 1; cat /tmp/other
    """
    number = {"number": {"type": "int", "path": "/tmp/number", "optional": True}}
    given = {"inputs": {"A": 1}, "env": [{"name": "B", "value": "2"}], "inputFiles": {"c": "3"}}
    steps = [
        step("litter", litter, outputs=number | {"n": "int"}, **given),
        step("look", look, after=["litter"], outputs=number | SEEN),
    ]
    security = {"runAsUser": 1000}
    pod = pod_spec(shareProcessNamespace=shares_processes, securityContext=security)
    entries = run(pawl, steps, {"pod": pod})
    assert entries["litter"]["outputs"] == {"n": 1, "number": 2}
    assert entries["look"]["outputs"]["seen"] == "0\nunset unset look\nshared"
    assert entries["look"]["outputs"].get("number") is None
    assert len(pods_of(entries)) == 1


def test_a_pod_that_cannot_be_put_back_as_it_was_is_replaced(pawl):
    each = {"count": 2, "parallelism": 1}
    last = {"last": {"type": "string", "path": "/etc/passwd"}}
    note = {"note": {"value": "index", "path": "/note"}}
    steps = [
        step("appends", "echo mark >>/etc/passwd", forEach=each, outputs=last),
        step(
            "unlinks",
            "cat /note; rm /pawl/inputs/note",
            forEach=each,
            inputFiles=note,
            outputs=SEEN,
        ),
    ]
    entries = run(pawl, steps, parallelism=2)
    assert [text.count("mark") for text in entries["appends"]["outputs"]["last"]] == [1, 1]
    assert entries["unlinks"]["outputs"]["seen"] == ["0", "1"]


def test_a_command_gets_what_it_would_in_a_pod_of_its_own(pawl):
    pawl.create({"kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": "hidden"}})
    secret = {"name": "S", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}
    shared = {"inputs": {"IN": "'$(S) $$ é'"}, "outputs": SEEN, "workingDir": "/tmp"}
    shared["env"] = [secret, {"name": "E", "value": "<$(IN)|$(S)>"}]
    kinds = {
        "words": {"command": ["echo", "$(E)", "$$(E)"], "args": ["$(NONE) $(", "$", "$x"]},
        "shell": {"script": 'echo "$IN $E $(pwd)" $$ | tr -d 0-9; cat'},
        "bash": {"script": "#!/bin/bash\necho stands in"},
        "file": {"script": '#!/bin/awk -f\nBEGIN { print ENVIRON["E"] }'},
    }
    tool = {"value": "'#!/bin/echo'", "path": "/bin/tool", "mode": 0o755}
    kinds["tool"] = {"script": "tool", "inputFiles": {"tool": tool}}
    steps = [{"name": name} | fields | shared for name, fields in kinds.items()]
    steps += [each | {"name": f"{each['name']}-pod", "warm": False} for each in steps]
    entries = run(pawl, steps, parallelism=5)
    for name in kinds:
        assert entries[name]["outputs"] == entries[f"{name}-pod"]["outputs"]
    assert entries["file"]["outputs"]["seen"] == "<$(S) $$ é|hidden>"


def test_each_failure_is_its_own_attempts(pawl):
    note = "echo stopped >>/tmp/notes"
    steps = [
        step("content", 'echo fine >"$PAWL_OUTPUT"'),
        step("says", 'echo noise; echo gone >>"$PAWL_OUTPUT"; exit 2'),
        step("exits", "echo why >&2; exit 3"),
        {"name": "missing", "command": ["no-such-program"]},
        step("polite", f"trap '{note}' EXIT; (trap '{note}' TERM; sleep 99); true", timeout="3s"),
        step("deaf", "trap '' TERM; sleep 999", timeout="1s"),
        step("last", "cat /tmp/notes", outputs=SEEN),
    ]
    pod = pod_spec(terminationGracePeriodSeconds=4)
    entries = run(pawl, steps, {"pod": pod})
    assert {name: entry.get("reason") for name, entry in entries.items()} == {
        "content": None,
        "says": "Error",
        "exits": "Error",
        "missing": "StartError",
        "polite": "Timeout",
        "deaf": "Timeout",
        "last": None,
    }
    assert (entries["exits"]["exitCode"], entries["exits"]["message"]) == (3, "exit 3: why")
    assert entries["says"]["message"] == "exit 2: gone"
    assert entries["last"]["outputs"]["seen"] == "stopped\nstopped"
    assert len(pods_of(entries)) == 1


def test_an_oom_kill_fails_only_the_item_that_met_it(pawl):
    script = '[ "$PAWL_INDEX" != 2 ] || dd if=/dev/zero of=/dev/null bs=96M count=1'
    each = {"count": 6, "parallelism": 1}
    resources = {"limits": {"memory": "48Mi"}}
    entry = run(pawl, [step("a", script, forEach=each, resources=resources)])["a"]
    assert (entry["items"]["succeeded"], entry["items"]["failed"], entry["attempts"]) == (5, 1, 6)
    (error,) = entry["errors"]
    assert error["reason"] in OOM_REASONS and error["indexes"] == "2"


def test_the_death_of_the_whole_container_costs_only_the_running_item(pawl):
    """As in an OOM kill under cgroup v2. A step can kill the wrapper unless that is process 1."""
    script = '[ "$PAWL_INDEX $PAWL_ATTEMPT" != "2 1" ] || { kill -9 $PPID; sleep 99; }'
    retry = AT_ONCE | {"limit": 1}
    steps = [step("a", script, forEach={"count": 6, "parallelism": 1}, retry=retry)]
    entry = run(pawl, steps, {"pod": pod_spec(shareProcessNamespace=True)})["a"]
    assert (verdict(entry), entry["attempts"]) == (("Succeeded", None), 7)


@pytest.mark.usefixtures("keeps_logs")
def test_files_and_logs_pass_under_restricted_pod_security_and_a_limit_range(pawl):
    pawl.kubectl("label", "namespace", pawl.name, "pod-security.kubernetes.io/enforce=restricted")
    limits = [{"type": "Container", "min": {"memory": "128Mi"}}]
    pawl.create({"kind": "LimitRange", "metadata": {"name": "small"}, "spec": {"limits": limits}})
    make = "mkdir /pawl/outputs/tree; touch /pawl/outputs/tree/$PAWL_INDEX; echo made $PAWL_INDEX"
    inputs = {
        "own": "item",
        "tree": {"value": "item", "path": "/in/tree"},
        "note": {
            "value": "'short' if index > 0 else 'a long text'",
            "path": "/etc/note",
            "mode": 0o444,
        },
    }
    steps = [
        step("make", make, forEach={"count": 2}, outputs={"tree": "file"}),
        step(
            "use",
            "echo $(ls /in/tree) $(ls /pawl/inputs/own) $(cat /etc/note)",
            forEach={"itemsFrom": "steps.make.outputs.tree"},
            inputFiles=inputs,
            outputs=SEEN,
        ),
    ]
    defaults = {"pod": RESTRICTED, "resources": {"limits": {"memory": "128Mi"}}}
    entries = run(pawl, steps, defaults, keepPods="None")
    assert entries["use"]["outputs"]["seen"] == ["0 0 a long text", "1 1 short"]
    assert len(pawl.pods_seen(warm="true")) == 2

    pawl.wait_list("pods", lambda pods: not pods, warm="true")
    assert pawl.kubectl("pawl", "logs", "w", "make", "--index=1").stdout == "make[1] | made 1\n"


def test_the_plugin_shows_each_attempts_own_lines(pawl):
    flaky = 'echo "try $PAWL_ATTEMPT"; printf "each[0]#1 | mine"; [ "$PAWL_ATTEMPT" = 2 ]'
    steps = [
        step("zeta", flaky, retry=AT_ONCE | {"limit": 1}),
        step("each", 'echo a; echo "b$PAWL_INDEX"', after=["zeta"], forEach={"count": 3}),
        step("held", f"echo waits; {wait_for('go')}; echo goes; {wait_for('end')}", after=["each"]),
        step("rest", wait_for("never"), after=["held"]),
    ]
    submit(pawl, steps)
    pod = warm_pod_printing(pawl, "waits")

    def logs(*words):
        return pawl.kubectl("pawl", "logs", "w", *words).stdout.splitlines()

    assert logs("each", "--index=1") == ["each[1] | a", "each[1] | b1"]
    assert logs("--failed") == ["zeta | try 1", "zeta | each[0]#1 | mine"]
    assert logs("--tail=1") == [
        *("zeta | each[0]#1 | mine", "zeta#2 | each[0]#1 | mine"),
        *("each[0] | b0", "each[1] | b1", "each[2] | b2", "held | waits"),
    ]

    command = ("kubectl-pawl", "logs", "w", "held", "--follow", f"--namespace={pawl.name}")
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=pawl.cluster.env
    ) as follower:
        assert follower.stdout.readline() == "held | waits\n"
        in_pod(pawl, pod, "touch /dev/shm/go")
        assert follower.stdout.readline() == "held | goes\n"
        in_pod(pawl, pod, "touch /dev/shm/end")
        assert follower.stdout.read() == ""
    assert follower.returncode == 0


def test_the_plugin_shows_a_step_its_own_failures(pawl):
    init = {"name": "setup", "image": "busybox:1", "command": ["sh", "-c", "echo no; exit 1"]}
    late = '[ "$PAWL_ATTEMPT" = 2 ] || { echo late; sleep 99; }'
    steps = [
        step("unready", pod=pod_spec(initContainers=[init])),
        step("late", late, forEach={"count": 1}, timeout="3s", retry=AT_ONCE | {"limit": 1}),
    ]
    pod = run(pawl, steps, parallelism=2)["unready"]["pod"]
    assert pawl.kubectl("pawl", "logs", "w", "unready").stdout == f"{pod} (setup) | no\n"
    assert pawl.kubectl("pawl", "logs", "w", "late", "--failed").stdout == "late[0] | late\n"


def test_only_the_holder_of_the_token_is_heard(pawl):
    submit(pawl, [step("a", f"echo waits; {wait_for('go')}")])
    name = warm_pod_printing(pawl, "waits")
    main = {"name": "main", "image": "busybox:1", "command": ["sleep", "999"]}
    pawl.create({"kind": "Pod", "metadata": {"name": "other"}, "spec": {"containers": [main]}})
    pawl.wait("pod", "other", lambda pod: pod["status"]["phase"] == "Running")
    pod = pawl.get("pod", name)
    pawl.operator.stop()
    in_pod(pawl, name, "touch /dev/shm/go")

    def call_from_other_pod(token, uid=pod["metadata"]["uid"]):
        work = {"number": 900, "command": ["sh", "-c", "echo ran >>/tmp/ran"]}
        call = {"token": token, "version": 1, "pod": uid, "next": 901, "open": "900-900"}
        body = json.dumps(call | {"waitMs": 9000, "attempts": [work]}, separators=(",", ":"))
        url = f"http://{pod['status']['podIP']}:7295/attempts"
        words = ("exec", "other", "--", "wget", "-qO-", f"--post-data={body}", url)
        done = pawl.kubectl(*words, check=False)
        return done.stdout + done.stderr

    token = "a" * 64
    for unknown in ("", token, pod["metadata"]["annotations"]["pawl.dev/token-hash"]):
        assert "403 Forbidden" in call_from_other_pod(unknown)
    assert in_pod(pawl, name, "ls /tmp") == ""

    # The same call is heard once its token is the pod's, as when another operator takes over.
    annotations = {"pawl.dev/token-hash": hashlib.sha256(token.encode()).hexdigest()}
    pawl.patch("pod", name, {"metadata": {"annotations": annotations}})
    eventually(lambda: "409 Conflict" in call_from_other_pod(token, uid="of-another-pod"))
    for _ in range(2):
        eventually(lambda: '[900,"Exited",0,' in call_from_other_pod(token))
    assert in_pod(pawl, name, "cat /tmp/ran") == "ran\n"
