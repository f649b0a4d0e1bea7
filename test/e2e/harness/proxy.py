"""A proxy between one operator and the API server, which records requests and can spoil them."""

import contextlib
import dataclasses
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.api import CONNECTION_ERRORS

DROP = "close the connection before the server sees the request"
LOSE_REPLY = "close the connection after the server has acted"


@dataclasses.dataclass
class Request:
    method: str
    path: str
    body: bytes

    @property
    def is_watch(self):
        return "watch=true" in self.path

    @property
    def is_write(self):
        """Of anything but the Lease and Events."""
        return self.method != "GET" and "/leases" not in self.path and "/events" not in self.path

    @property
    def created_step(self):
        """The step whose pod this request creates, or None."""
        if self.method != "POST" or "/pods?" not in self.path or "dryRun" in self.path:
            return None
        return json.loads(self.body)["metadata"]["labels"]["pawl.dev/step"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.upstream = self.server.api.connect()
        self.server.connections.add(self.connection)
        with contextlib.closing(self.upstream), contextlib.suppress(*CONNECTION_ERRORS):
            super().handle()
        self.server.connections.discard(self.connection)

    def pass_unless_silenced(self):
        if self.connection in self.server.silenced:
            while self.connection.recv(65536):
                pass
            raise ConnectionAbortedError

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, body)
        self.pass_unless_silenced()
        self.server.requests.append(request)
        fault = self.server.rule(request)
        if fault == DROP:
            raise ConnectionAbortedError
        if isinstance(fault, int):
            status = {"kind": "Status", "code": fault, "message": f"the proxy says {fault}"}
            self.answer(fault, json.dumps(status).encode())
            return
        headers = dict(self.headers) | {"Authorization": f"Bearer {self.server.token}"}
        self.upstream.request(self.command, self.path, body, headers)
        response = self.upstream.getresponse()
        if request.is_watch and response.status == 200:
            self.stream(response)
            return
        content = response.read()
        if fault == LOSE_REPLY:
            self.server.lost.append(request)
            raise ConnectionAbortedError
        self.answer(response.status, content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def answer(self, status, content):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def stream(self, response):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for line in response:
            if not self.server.pass_event():
                raise ConnectionAbortedError
            self.pass_unless_silenced()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
        self.pass_unless_silenced()
        self.wfile.write(b"0\r\n\r\n")


class Proxy(ThreadingHTTPServer):
    """Points an operator that is not running at itself, and adds the operator's token.

    rule(request) returns None to pass it on, an HTTP status to answer with, DROP or LOSE_REPLY.
    pass_event() may hold up a watch event, or return False to cut the watch.
    """

    request_queue_size = 128

    def __init__(self, operator):
        super().__init__(("127.0.0.1", 0), Handler)
        self.api, self.token = operator.cluster.api, operator.cluster.operator_token
        self.rule = lambda request: None
        self.pass_event = lambda: True
        self.requests, self.lost = [], []
        self.connections, self.silenced = set(), set()
        operator.write_kubeconfig(endpoint={"server": f"http://127.0.0.1:{self.server_port}"})
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def cut(self):
        """Closes every connection that is open now."""
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """Every connection that is open now stays so, and carries nothing more."""
        self.silenced = set(self.connections)

    def lag(self, dice, longest_seconds, cut_chance):
        def pass_event():
            time.sleep(dice.uniform(0, longest_seconds))
            return dice.random() > cut_chance

        self.pass_event = pass_event

    def close(self):
        self.shutdown()
        self.cut()
        self.server_close()
