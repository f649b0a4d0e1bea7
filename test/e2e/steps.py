"""Steps that a test holds and releases, and ways to read a run's steps."""

from datetime import datetime

from harness import eventually

POLITE = "trap 'exit 0' TERM; "
# Runs until release(). Only the first attempt is held, so a retry passes by itself.
HOLD = (
    'echo held; until [ -e /dev/shm/go ] || [ "$PAWL_ATTEMPT" != 1 ]; do sleep 0.2 & wait; done; '
)
IDLE = "trap exit TERM; sleep 600 & wait"
# If the container died in the same instant as dd, containerd might miss the OOM kill.
HUNGRY = "dd if=/dev/zero of=/dev/null bs=48M count=1 || { sleep 1; exit 137; }"
AT_ONCE = {"delay": "10ms"}
RESTRICTED = {
    "spec": {
        "securityContext": {
            "runAsUser": 1000,
            "runAsNonRoot": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [
            {
                "name": "main",
                "securityContext": {
                    "runAsUser": 1001,
                    "readOnlyRootFilesystem": True,
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["ALL"]},
                },
            }
        ],
    }
}


def step(name, script="true", **fields):
    return {"name": name, "script": script} | fields


def held(name, then="true", **fields):
    """A step that waits for release() and exits 0 on SIGTERM."""
    return step(name, POLITE + HOLD + then, **fields)


def timer(name, duration="0s", **fields):
    return {"name": name, "sleep": duration} | fields


def pod_spec(**spec):
    return {"spec": spec}


def holding(pawl, **labels):
    """The name of a held step's pod, once its script has set its traps."""
    name = pawl.wait_pod(**labels)["metadata"]["name"]
    eventually(lambda: "held" in pawl.logs(name), f"{name} to hold")
    return name


def release(pawl, pod):
    # The container may end, and take the command with it, before the command has returned.
    pawl.kubectl("exec", pod, "--container=main", "--", "touch", "/dev/shm/go", check=False)


def step_reaches(pawl, run, name, **fields):
    """Waits until a step's status has these fields, and returns the run."""

    def matches(item):
        return fields.items() <= item["status"]["steps"][name].items()

    return pawl.wait("workflow", run, matches)


def step_of(run, name):
    return run["status"]["steps"][name]


def phases(run):
    return {name: entry["phase"] for name, entry in run["status"].get("steps", {}).items()}


def verdict(entry):
    """Of a run's status or a step's."""
    return entry["phase"], entry.get("reason")


def counts(entry):
    return entry["attempts"], entry.get("disruptions", 0)


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()
