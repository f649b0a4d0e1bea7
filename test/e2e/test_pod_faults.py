"""What clusters do to pods, and what a run makes of it."""

import json

from steps import (
    AT_ONCE,
    HOLD,
    HUNGRY,
    POLITE,
    counts,
    held,
    holding,
    phases,
    pod_spec,
    release,
    seconds,
    step,
    step_reaches,
    timer,
    verdict,
)

from harness import eventually

NO_IMAGE = "127.0.0.1:1/absent:1"
PULL_ERRORS = ("ErrImagePull", "ImagePullBackOff")
FOREVER = POLITE + "while :; do sleep 1 & wait; done"
FILL = "head -c 9000000 /dev/zero >/big; "


def run_all(pawl, steps):
    """Runs steps that do not wait for or stop each other, and returns the status of each."""
    pawl.submit("all", {"steps": steps, "failurePolicy": "Finish"})
    return pawl.finished("all")["status"]["steps"]


def test_own_failures_use_the_limit(pawl):
    once = AT_ONCE | {"limit": 1}
    small = {"resources": {"requests": {"memory": "20Mi"}, "limits": {"memory": "24Mi"}}}
    setup = {"name": "setup", "image": "busybox:1", "command": ["sh", "-c", "exit 4"]}
    rules = [
        {"exitCodes": [2], "action": "Fail"},
        {"messageContains": "spot", "action": "Disruption"},
    ]
    results = run_all(
        pawl,
        [
            step("second", 'test "$PAWL_ATTEMPT" = 2', retry={"limit": 1, "delay": "3s"}),
            step("never", "echo attempt $PAWL_ATTEMPT; exit 3", retry=once),
            step(
                "grows", HUNGRY, retry=once | {"growMemory": {"factor": 8, "max": "128Mi"}}, **small
            ),
            step("overfills", FILL + FOREVER, resources={"limits": {"ephemeral-storage": "1Mi"}}),
            step("starves", HUNGRY, **small),
            step("slow", FOREVER, timeout="1s"),
            {"name": "no-program", "command": ["absent"]},
            step("bad-init", pod=pod_spec(initContainers=[setup])),
            step("fatal", "exit 2", retry=once | {"rules": rules}),
            step(
                "spot", "echo spot lost; exit 1", retry=AT_ONCE | {"rules": rules, "disruptions": 1}
            ),
        ],
    )
    assert {name: entry.get("reason") for name, entry in results.items()} == {
        "second": None,
        "never": "Error",
        "grows": None,
        "starves": "OOMKilled",
        "overfills": "Evicted",
        "slow": "Timeout",
        "no-program": "StartError",
        "bad-init": "Error",
        "fatal": "Error",
        "spot": "Error",
    }
    assert results["second"]["phase"] == results["grows"]["phase"] == "Succeeded"
    assert "exit 3: attempt 2" in results["never"]["message"]
    assert results["bad-init"]["exitCode"] == 4
    assert results["spot"]["disruptions"] > 0
    twice = dict.fromkeys(("second", "never", "grows", "spot"), 2)
    assert pawl.starts() == twice | dict.fromkeys(("overfills", "starves", "slow", "fatal"), 1)

    grown = pawl.get("pod", results["grows"]["pod"])["spec"]["containers"][0]["resources"]
    assert grown == {"requests": {"memory": "128Mi"}, "limits": {"memory": "128Mi"}}
    failed, retried = pawl.pods_seen(step="second")
    ended_at = failed["status"]["containerStatuses"][0]["state"]["terminated"]["finishedAt"]
    assert seconds(retried["metadata"]["creationTimestamp"]) - seconds(ended_at) >= 3


def preempt(pawl, name):
    """Has the scheduler displace a step's first pod, and no other, for one that never runs."""
    labels = {"pawl.dev/step": name, "pawl.dev/attempt": "1"}
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}}
    spec = {
        "priorityClassName": "system-cluster-critical",
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
        "containers": [{"name": "idle", "image": "Not A Name"}],
    }
    pawl.create({"kind": "Pod", "metadata": {"name": "urgent"}, "spec": spec})


def test_disruptions_cost_no_retry(pawl):
    lingers = "trap : TERM; " + HOLD.replace("wait;", "wait || true;")
    steps = [
        held("evicted"),
        timer("dependent", after=["evicted"]),
        held("forced"),
        held("vanished"),
        step("lingers", lingers, pod=pod_spec(terminationGracePeriodSeconds=300)),
        held("no-budget", retry={"disruptions": 0}, allowFailure=True),
    ]
    pawl.submit("rough", {"defaults": {"retry": AT_ONCE}, "steps": steps})
    pods = {
        entry["name"]: holding(pawl, step=entry["name"]) for entry in steps if "script" in entry
    }
    for name in pods:
        step_reaches(pawl, "rough", name, phase="Running")
    history = pawl.record("workflows")

    preempt(pawl, "lingers")
    for name in ("evicted", "no-budget"):
        pawl.evict(pods[name])
    pawl.delete("pod", pods["forced"], gracePeriodSeconds=0)
    pawl.operator.freeze()
    pawl.patch("pod", pods["vanished"], {"metadata": {"finalizers": None}})
    pawl.delete("pod", pods["vanished"], gracePeriodSeconds=0)
    pawl.operator.thaw()

    for name in ("dependent", "forced", "vanished"):
        step_reaches(pawl, "rough", name, phase="Succeeded")
    step_reaches(pawl, "rough", "lingers", reason="PreemptionByScheduler")
    assert len(pawl.pods_seen(step="lingers")) == 1, "attempts overlap"
    release(pawl, pods["lingers"])

    results = pawl.succeeded("rough")["status"]["steps"]
    assert verdict(results["no-budget"]) == ("Failed", "EvictionByEvictionAPI")
    retried = ("evicted", "forced", "vanished", "lingers")
    assert [counts(results[name]) for name in retried] == [(2, 1)] * 4
    assert pawl.starts() == dict.fromkeys(retried, 2) | {"no-budget": 1}
    versions = history.versions()
    for run in versions:
        if "dependent" in phases(run):
            assert counts(run["status"]["steps"]["evicted"]) == (2, 1)
    for name in ("forced", "vanished"):
        told = {run["status"]["steps"][name].get("reason") for run in versions}
        assert told & {"PodDeleted", "PodLost"}

    assert "affinity" not in pawl.get("pod", results["evicted"]["pod"])["spec"]


def test_the_kubelets_rejection_is_a_disruption(pawl):
    node = pawl.api.get("/api/v1/nodes")["items"][0]["metadata"]["name"]
    greedy = {"resources": {"requests": {"cpu": 9999}}, "pod": pod_spec(nodeName=node)}
    results = run_all(pawl, [step("a", retry=AT_ONCE | {"disruptions": 2, "limit": 5}, **greedy)])
    assert verdict(results["a"]) == ("Failed", "OutOfcpu")
    assert len(pawl.pods_seen()) == 3


def needs_secret(name):
    return {"envFrom": [{"secretRef": {"name": name}}]}


def test_a_pod_that_cannot_start_shows_why(pawl):
    bad_init = pod_spec(initContainers=[{"name": "setup", "image": NO_IMAGE}])
    no_volume = pod_spec(
        volumes=[{"name": "v", "configMap": {"name": "absent"}}],
        containers=[{"name": "main", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}],
    )
    waits = {
        "no-image": ({"image": NO_IMAGE}, "absent:1"),
        "no-init-image": ({"pod": bad_init}, "container setup"),
        "no-node": ({"pod": pod_spec(nodeSelector={"absent": "true"})}, "nodes are available"),
        "no-volume": ({"pod": no_volume}, 'configmap "absent" not found'),
        "late-secret": (needs_secret("late"), 'secret "late" not found'),
        "late-account": ({"pod": pod_spec(serviceAccountName="late")}, "service account"),
    }
    for name, (fields, _) in waits.items():
        pawl.submit(name, {"steps": [step("a", **fields)]})
    for name, (_, words) in waits.items():
        pawl.wait("workflow", name, lambda run, words=words: words in run["status"]["message"])
    # A step that waits for one account does not hold up a step that waits for another.
    accounts = [step(name, pod=pod_spec(serviceAccountName=name)) for name in ("absent", "late")]
    pawl.submit("accounts", {"steps": accounts})
    step_reaches(pawl, "accounts", "late", phase="Waiting", reason="ServiceAccountMissing")
    table = pawl.kubectl("get", "workflows").stdout
    assert all(words in table for _, words in waits.values())

    for kind in ("Secret", "ServiceAccount"):
        pawl.create({"kind": kind, "metadata": {"name": "late"}})
    step_reaches(pawl, "accounts", "late", phase="Succeeded")
    for name in waits:
        if name.startswith("late"):
            assert counts(pawl.succeeded(name)["status"]["steps"]["a"]) == (1, 0)
        else:
            pawl.patch("workflow", name, {"spec": {"cancel": True}})
            assert phases(pawl.finished(name)) == {"a": "Aborted"}


def test_start_deadlines_survive_a_restart_and_are_final(pawl):
    steps = [
        step("bad-name", image="Not A Name", retry={"limit": 3}),
        step("no-image", image=NO_IMAGE, startTimeout="8s"),
        step("no-secret", startTimeout="8s", **needs_secret("late")),
        step("no-node", scheduleTimeout="8s", pod=pod_spec(nodeSelector={"absent": "true"})),
    ]
    # On a busy node, a deadline may pass before the kubelet has named any cause.
    patient = {"retry": AT_ONCE | {"disruptions": 10}}
    pawl.submit("late", {"steps": steps, "defaults": patient, "failurePolicy": "Finish"})
    step_reaches(pawl, "late", "no-node", reason="Unschedulable")
    pawl.operator.restart()
    results = pawl.finished("late")["status"]["steps"]
    assert verdict(results["bad-name"]) == ("Failed", "InvalidImageName")
    assert counts(results["bad-name"]) == (1, 0)
    assert results["no-image"]["reason"] in PULL_ERRORS
    assert verdict(results["no-secret"]) == ("Failed", "CreateContainerConfigError")
    assert verdict(results["no-node"]) == ("Failed", "Unschedulable")

    # What was missing comes too late: no pod is left that could start.
    pawl.create({"kind": "Secret", "metadata": {"name": "late"}})
    pawl.wait_list("pods", lambda pods: not pods)
    assert not pawl.starts()


def test_a_policys_denial_fails_at_once(pawl):
    label = "pod-security.kubernetes.io/enforce=restricted"
    pawl.cluster.kubectl("label", "namespace", pawl.name, label)
    status = pawl.run("denied", {"steps": [step("a", retry={"limit": 3, "delay": "1h"})]})["status"]
    assert status["phase"] == "Failed"
    assert "violates PodSecurity" in status["message"]
    assert not pawl.pods_seen()


def test_a_webhook_that_is_down_only_delays(pawl):
    hook = {
        "name": "absent.example.com",
        "clientConfig": {"service": {"namespace": pawl.name, "name": "absent"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": pawl.name}},
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["pods"],
                "operations": ["CREATE"],
            }
        ],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
    pawl.api.request("POST", hooks, {"metadata": {"name": pawl.name}, "webhooks": [hook]})
    probe = ("run", "probe", "--image=busybox:1", "--dry-run=server")
    runs = {"at-launch": {}, "in-dry-run": {"pod": pod_spec(hostname="h")}}
    try:
        eventually(lambda: pawl.kubectl(*probe, check=False).returncode, "the webhook to apply")
        for name, fields in runs.items():
            pawl.submit(name, {"steps": [step("a", **fields)]})
            run = pawl.wait("workflow", name, lambda item: item["status"]["reason"])
            assert run["status"]["reason"] == "ServerUnavailable"
            assert "failed calling webhook" in run["status"]["message"]
    finally:
        pawl.api.request("DELETE", f"{hooks}/{pawl.name}")
    for name in runs:
        assert counts(pawl.succeeded(name)["status"]["steps"]["a"]) == (1, 0)


def test_a_full_quota_only_delays(pawl):
    hard = {"pods": "2", "requests.cpu": "1"}
    pawl.create({"kind": "ResourceQuota", "metadata": {"name": "tight"}, "spec": {"hard": hard}})
    pawl.wait("resourcequota", "tight", lambda quota: quota["status"]["used"])
    defaults = {"resources": {"requests": {"cpu": "10m"}}}
    pawl.submit("greedy", {"steps": [step("greedy", resources={"requests": {"cpu": 2}})]})
    status = pawl.finished("greedy")["status"]
    assert status["phase"] == "Failed" and "exceeded quota" in status["message"]

    names = [f"s{n}" for n in range(20)]
    pawl.submit("queued", {"defaults": defaults, "steps": [step(name) for name in names]})
    run = pawl.wait("workflow", "queued", lambda run: "Waiting" in phases(run).values())
    assert "exceeded quota: tight" in run["status"]["message"]
    results = pawl.succeeded("queued", timeout=300)["status"]["steps"]
    assert {counts(entry) for entry in results.values()} == {(1, 0)}
    assert pawl.starts() == dict.fromkeys(names, 1)


def test_a_success_stands_where_a_policy_forbids_the_deadline(pawl):
    api = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    policy = {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": pawl.name}},
            "resourceRules": [rule | {"operations": ["CREATE", "UPDATE"]}],
        },
        "validations": [{"expression": "!has(object.spec.activeDeadlineSeconds)"}],
    }
    binding = {"policyName": pawl.name, "validationActions": ["Deny"]}
    parts = {f"{api}ies": policy, f"{api}ybindings": binding}
    for path, spec in parts.items():
        pawl.api.request("POST", path, {"metadata": {"name": pawl.name}, "spec": spec})
    deadline = '--overrides={"spec":{"activeDeadlineSeconds":1}}'
    probe = ("run", "probe", "--image=busybox:1", "--dry-run=server", deadline)
    endless = {"name": "endless", "image": "busybox:1", "command": ["sh", "-c", FOREVER]}
    native = endless | {"name": "native", "restartPolicy": "Always"}
    pod = pod_spec(containers=[endless], initContainers=[native])
    record = pawl.record("pods")
    try:
        eventually(lambda: pawl.kubectl(*probe, check=False).returncode, "the policy to apply")
        results = run_all(pawl, [step("a", pod=pod)])
    finally:
        for path in parts:
            pawl.api.request("DELETE", f"{path}/{pawl.name}")
    assert verdict(results["a"]) == ("Succeeded", None)
    assert pawl.starts() == {"a": 1}
    versions = [pod["metadata"] for pod in record.versions()]
    first_deleting = next(version for version in versions if "deletionTimestamp" in version)
    assert "pawl.dev/main-ended" in first_deleting["annotations"]


def test_main_decides_whatever_its_sidecars_do(pawl):
    endless = {"name": "endless", "image": "busybox:1", "command": ["sh", "-c", FOREVER]}
    native = endless | {"name": "native", "restartPolicy": "Always"}
    script = 'echo working; echo v=1 >"$PAWL_OUTPUT"'
    steps = [
        step("plain", script, pod=pod_spec(containers=[endless]), outputs={"v": "int"}),
        step("both", script, pod=pod_spec(containers=[endless], initContainers=[native])),
        step("fails", "exit 3", pod=pod_spec(containers=[endless])),
    ]
    results = run_all(pawl, steps)
    assert {name: verdict(entry) for name, entry in results.items()} == {
        "plain": ("Succeeded", None),
        "both": ("Succeeded", None),
        "fails": ("Failed", "Error"),
    }
    assert results["plain"]["outputs"] == {"v": 1}
    assert "running" not in json.dumps([pod["status"] for pod in pawl.pods()])
    assert pawl.step_logs("all", "plain") == "working\n"
