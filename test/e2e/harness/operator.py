"""An operator process that belongs to one test."""

import ctypes
import json
import random
import re
import signal
import socket
import subprocess
from http.client import HTTPConnection

from harness.api import CONNECTION_ERRORS
from harness.waiting import TIMEOUT, eventually

SANITIZER_REPORT = re.compile(r"^.*(ERROR: \w+Sanitizer|: runtime error: ).*$", re.MULTILINE)
PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None)


def die_with_parent():
    LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def private_address():
    """On a loopback address of its own, no other test can take the port between restarts."""
    with socket.socket() as probe:
        probe.bind((f"127.{'.'.join(str(random.randint(1, 254)) for _ in range(3))}", 0))
        return "{}:{}".format(*probe.getsockname())


class Operator:
    """Watches one namespace, as the manifests' ServiceAccount, without leader election.

    Flags given here or to start() replace the defaults of the same name. The test fails if the
    process ends in any way that the test did not ask for, or if a sanitizer reports.
    """

    def __init__(self, cluster, namespace, directory, flags=()):
        self.cluster, self.namespace, self.directory = cluster, namespace, directory
        self.program = cluster.build / "pawl-operator"
        self.flags = list(flags)
        self.address = private_address()
        self.process = None
        self.kubeconfig = directory / "kubeconfig"
        (directory / "state").mkdir(parents=True)
        (directory / "log").touch()
        self.write_kubeconfig()

    def write_kubeconfig(self, endpoint=None, user=None):
        """Replaces the `cluster` or `user` entry, to go through a proxy or be someone else."""
        context = {"cluster": "test", "user": "test", "namespace": self.namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": context}],
            "clusters": [{"name": "test", "cluster": endpoint or self.cluster.endpoint}],
            "users": [{"name": "test", "user": user or {"token": self.cluster.operator_token}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def _command(self, flags):
        flags = [*self.flags, *flags]
        defaults = {
            "--kubeconfig": self.kubeconfig,
            "--namespace": self.namespace,
            "--leader-elect": "false",
            "--listen": self.address,
            "--state-dir": self.directory / "state",
        }
        given = {flag.partition("=")[0] for flag in flags}
        kept = [f"{name}={value}" for name, value in defaults.items() if name not in given]
        return [self.program, *kept, *flags]

    def start(self, *flags, env=None, wait=True):
        """Starts it and, unless wait=False, waits for /readyz. Call from the test's own thread."""
        assert self.process is None, "the operator is already running"
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self._command(flags),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.cluster.env | (env or {}),
                preexec_fn=die_with_parent,
            )
        if wait:
            eventually(self.is_ready, "the operator to be ready")
        return self

    def wait_exit(self, timeout=TIMEOUT):
        """For an end that the test expects. Returns the exit code, or minus the signal."""
        code = self.process.wait(timeout)
        self.process = None
        return code

    def stop(self):
        """SIGTERM, after which it must exit 0."""
        self.check()
        self.process.terminate()
        self.thaw()
        code = self.wait_exit()
        assert code == 0, f"the operator exited {code} on SIGTERM"

    def kill(self):
        self.check()
        self.process.kill()
        self.wait_exit()

    def restart(self, *flags, wait=True):
        """kill -9, then start."""
        self.kill()
        return self.start(*flags, wait=wait)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def check(self):
        code = self.process and self.process.poll()
        assert code is None, f"the operator ended by itself, with {code}:\n{self.log()[-3000:]}"

    def log(self):
        """All that it has printed, over all its starts."""
        return (self.directory / "log").read_text(errors="replace")

    def http(self, path):
        """(status, text) from its listener."""
        connection = HTTPConnection(self.address, timeout=30)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def is_ready(self):
        self.check()
        try:
            return self.http("/readyz")[0] == 200
        except CONNECTION_ERRORS:
            return False

    def metrics(self):
        """Each series, written as on the page (`name{label="x"}`), and its value."""
        lines = self.http("/metrics")[1].splitlines()
        samples = (line.rpartition(" ") for line in lines if line and not line.startswith("#"))
        return {series: float(value) for series, _, value in samples}

    def close(self):
        try:
            if self.process:
                self.stop()
        finally:
            if self.process:
                self.process.kill()
                self.wait_exit()
        report = SANITIZER_REPORT.search(self.log())
        assert not report, f"a sanitizer spoke: {report[0]}"
