"""Records what a real kubelet reports of pods, as the fixtures of test/unit/pod.

Run it with the cluster of hack/cluster up. It rewrites test/unit/pod/captured.jsonl.
"""

import concurrent.futures
import json
import time

from harness import REPO, Cluster, Namespace, eventually

FIXTURES = REPO / "test" / "unit" / "pod" / "captured.jsonl"
POLITE = "trap 'exit 0' TERM; echo ready; while :; do sleep 1 & wait; done"
NO_IMAGE = "127.0.0.1:1/absent:1"
NEVER_STARTS = {"volumes": [{"name": "absent", "secret": {"secretName": "absent"}}]}
STATUS_FIELDS = ("name", "state", "lastState", "ready", "restartCount", "containerID")


def container(script, name="main", **fields):
    return {
        "name": name,
        "image": "busybox:1",
        "command": ["sh", "-c", script],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    } | fields


def pick(mapping, *keys):
    return {key: mapping[key] for key in keys if key in mapping}


def trim(pod):
    """Leaves out what says nothing of a pod's state."""
    times = ("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds")
    metadata = pick(pod["metadata"], "name", "uid", "generation", *times)
    spec = pick(pod["spec"], "nodeName", "restartPolicy", "activeDeadlineSeconds")
    status = dict(pod["status"])
    for key in ("containers", "initContainers"):
        if key in pod["spec"]:
            spec[key] = [pick(entry, "name", "restartPolicy") for entry in pod["spec"][key]]
    for key in ("containerStatuses", "initContainerStatuses"):
        if key in status:
            status[key] = [pick(entry, *STATUS_FIELDS) for entry in status[key]]
    for key in ("hostIP", "hostIPs", "podIPs"):
        status.pop(key, None)
    return {"metadata": metadata, "spec": spec, "status": status}


def has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_finalized(pod):
    return has_ended(pod) and pod["metadata"]["deletionGracePeriodSeconds"] == 0


def state(pod):
    return pod["status"]["containerStatuses"][-1]["state"]


def is_waiting(reason):
    return lambda pod: f'"reason": "{reason}"' in json.dumps(pod["status"])


class Story:
    """One pod, and the moments of its life that are kept."""

    def __init__(self, namespace, name):
        self.namespace, self.name, self.moments = namespace, name, {}

    def start(self, *containers, **spec):
        metadata = {"name": self.name, "finalizers": ["pawl.dev/result"]}
        spec = {"restartPolicy": "Never", "containers": containers} | spec
        self.namespace.create({"kind": "Pod", "metadata": metadata, "spec": spec})
        return self

    def keep(self, moment, predicate):
        pod = self.namespace.wait("pod", self.name, predicate)
        self.moments[f"{self.name}/{moment}"] = trim(pod)
        return self

    def running(self):
        self.namespace.wait("pod", self.name, lambda pod: state(pod)["running"])
        eventually(lambda: "ready" in self.namespace.logs(self.name))
        return self

    def delete(self, **options):
        self.namespace.delete("pod", self.name, **options)
        return self

    def evict(self):
        self.namespace.evict(self.name)
        return self

    def pause(self, seconds=4):
        """Gives the kubelet time to add whatever it will."""
        time.sleep(seconds)
        return self

    def set_deadline(self):
        self.namespace.patch("pod", self.name, {"spec": {"activeDeadlineSeconds": 1}})
        return self


def main_ended(pod):
    statuses = pod["status"]["containerStatuses"]
    return any(entry["name"] == "main" and "terminated" in entry["state"] for entry in statuses)


def ends(*containers, **spec):
    return lambda story: story.start(*containers, **spec).keep("ended", has_ended)


def waits(reason, *containers, **spec):
    return lambda story: story.start(*containers, **spec).keep("waiting", is_waiting(reason))


def finished_then(act):
    def tell(story):
        story.start(container("sleep 2; echo a=1 >/dev/termination-log"))
        act(story.keep("exited", main_ended).keep("ended", has_ended).pause())
        story.pause().keep("gone", is_finalized)

    return tell


def deleted_on(predicate, script):
    def tell(story):
        story.start(container(script)).keep("seen", predicate).delete()
        story.keep("stopping", bool).pause().keep("gone", is_finalized)

    return tell


def running_then(act, script=POLITE):
    def tell(story):
        act(story.start(container(script)).running().keep("running", bool).pause(2))
        story.keep("stopping", bool).keep("exited", main_ended).keep("gone", is_finalized)

    return tell


def beside_sidecar(act):
    def tell(story):
        story.start(container(POLITE, "endless"), container("true")).keep("exited", main_ended)
        act(story.pause(2)).keep("ended", has_ended).pause().keep("later", bool)

    return tell


def deleted_while(reason, **spec):
    def tell(story):
        waits(reason, container("true"), **spec)(story)
        story.delete().keep("stopping", bool).keep("gone", is_finalized)

    return tell


def native_sidecar(story):
    slow = "trap 'sleep 3; exit 1' TERM; while :; do sleep 1 & wait; done"
    story.start(container("true"), initContainers=[container(slow, "side", restartPolicy="Always")])
    story.keep("exited", main_ended).keep("ended", has_ended)


def limited(script, **limits):
    return container(script, resources={"limits": limits})


def overfills(script):
    filler = limited(f"head -c 9000000 /dev/zero >/big; {script}", **{"ephemeral-storage": "1Mi"})

    def tell(story):
        ends(filler, terminationGracePeriodSeconds=1)(story)
        story.pause().keep("later", bool)

    return tell


STORIES = {
    "finished-deleted": finished_then(Story.delete),
    "finished-evicted": finished_then(Story.evict),
    "just-ended": deleted_on(has_ended, "sleep 2"),
    "just-ended-brief": deleted_on(has_ended, "true"),
    "just-exited": deleted_on(main_ended, "sleep 2"),
    "just-exited-brief": deleted_on(main_ended, "true"),
    "deleted": running_then(Story.delete),
    "evicted": running_then(Story.evict),
    "forced": running_then(lambda story: story.delete(gracePeriodSeconds=0)),
    "killed": running_then(
        lambda story: story.delete(gracePeriodSeconds=1), "echo ready; sleep 600"
    ),
    "sidecar-deadline": beside_sidecar(Story.set_deadline),
    "sidecar-deleted": beside_sidecar(Story.delete),
    "sidecar-evicted": beside_sidecar(Story.evict),
    "native-sidecar": native_sidecar,
    "error": ends(container("echo first; echo no such table >&2; exit 3")),
    "oom": ends(limited("tail /dev/zero", memory="16Mi")),
    "start-error": ends(container("", command=["absent"])),
    "init-error": ends(container("true"), initContainers=[container("echo no; exit 4", "setup")]),
    "own-limit": overfills("sleep 600"),
    "own-limit-polite": overfills(POLITE),
    "own-deadline": ends(container(POLITE), activeDeadlineSeconds=5),
    "rejected": ends(limited("true", cpu="9999"), nodeName="local"),
    "bad-name": waits("InvalidImageName", container("true", image="Not A Name")),
    "no-image": waits("ErrImagePull", container("true", image=NO_IMAGE)),
    "no-init-image": waits(
        "ErrImagePull",
        container("true"),
        initContainers=[container("true", "setup", image=NO_IMAGE)],
    ),
    "no-secret": waits(
        "CreateContainerConfigError", container("true", envFrom=[{"secretRef": {"name": "absent"}}])
    ),
    "no-volume": waits(
        "ContainerCreating",
        container("true", volumeMounts=[{"name": "absent", "mountPath": "/absent"}]),
        **NEVER_STARTS,
    ),
    "no-node": deleted_while("Unschedulable", nodeSelector={"absent": "true"}),
    "gated": waits("SchedulingGated", container("true"), schedulingGates=[{"name": "wait"}]),
    "crash-loop": waits("CrashLoopBackOff", container("echo no; exit 5"), restartPolicy="Always"),
}


def main():
    namespace = Namespace(Cluster(), "capture", None)
    stories = [Story(namespace, name) for name in STORIES]
    try:
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda story: STORIES[story.name](story), stories))
    finally:
        namespace.close()
    moments = (moment for story in stories for moment in story.moments.items())
    lines = (json.dumps({"moment": name} | pod, separators=(",", ":")) for name, pod in moments)
    FIXTURES.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main()
