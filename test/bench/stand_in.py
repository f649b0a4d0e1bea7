"""A stand-in for the kubelet: one write ends each new pod of a namespace, as Succeeded.

Reads its settings as a line of JSON, prints a line when it is watching, and exits with its input.
"""

import json
import os
import sys
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor

from client import CONNECTIONS, METADATA, METADATA_LIST, Object, Watch
from workloads import ENDLESS_STEP, IMAGE

from harness.api import Api, ApiError


def status_of(pod: Object) -> Object:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    is_endless = pod["metadata"].get("labels", {}).get("pawl.dev/step") == ENDLESS_STEP
    ended = {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}
    state: Object = {"running": {"startedAt": now}} if is_endless else {"terminated": ended}
    main = {"name": "main", "image": IMAGE, "ready": is_endless, "restartCount": 0, "state": state}
    phase = "Running" if is_endless else "Succeeded"
    return {"phase": phase, "startTime": now, "containerStatuses": [main]}


def die_on_failure(outcome: Future[None]) -> None:
    error = outcome.exception()
    if error and not (isinstance(error, ApiError) and error.code == 404):
        traceback.print_exception(error)
        os._exit(1)


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    api = Api(settings["cluster"], settings["user"], METADATA)
    pool = ThreadPoolExecutor(CONNECTIONS)

    def run(pod: Object) -> None:
        path = f"{settings['path']}/{pod['metadata']['name']}/status"
        api.raw("PATCH", path, {"status": status_of(pod)}, "application/merge-patch+json")

    watch = Watch(
        Api(settings["cluster"], settings["user"], METADATA_LIST),
        api,
        settings["path"],
        lambda pod: pool.submit(run, pod).add_done_callback(die_on_failure),
        fieldSelector="status.phase=Pending",
    )
    watch.ended.add_done_callback(die_on_failure)
    print("watching", flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
