"""A small client of the Kubernetes API: a request costs a hundredth of a kubectl start."""

import base64
import contextlib
import http.client
import json
import select
import socket
import ssl
import tempfile
import threading
import time
from urllib.parse import urlencode, urlsplit

CONNECTION_ERRORS = (OSError, http.client.HTTPException)


class ApiError(Exception):
    def __init__(self, code, text):
        super().__init__(f"{code}: {text}")
        self.code = code


def tls_context(cluster, user):
    authority = base64.b64decode(cluster.get("certificate-authority-data", "")).decode()
    context = ssl.create_default_context(cadata=authority or None)
    if "client-key-data" in user:
        with tempfile.NamedTemporaryFile() as pem:
            for part in ("client-certificate-data", "client-key-data"):
                pem.write(base64.b64decode(user[part]) + b"\n")
            pem.flush()
            context.load_cert_chain(pem.name)
    return context


class Api:
    """Takes the `cluster` and `user` entries of a flattened kubeconfig. Threads may share one."""

    def __init__(self, cluster, user, accept="*/*"):
        self.server = urlsplit(cluster["server"])
        self._tls = tls_context(cluster, user)
        self.headers = {"User-Agent": "pawl-e2e", "Accept": accept}
        if "token" in user:
            self.headers["Authorization"] = f"Bearer {user['token']}"
        self._per_thread = threading.local()

    def connect(self, timeout=90):
        return http.client.HTTPSConnection(self.server.netloc, context=self._tls, timeout=timeout)

    def _kept_connection(self):
        if not hasattr(self._per_thread, "connection"):
            self._per_thread.connection = self.connect()
        connection = self._per_thread.connection
        if connection.sock:
            # An idle socket with something to read has been closed by the server.
            poll = select.poll()
            poll.register(connection.sock, select.POLLIN)
            if poll.poll(0):
                connection.close()
        return connection

    def _send(self, connection, method, path, query, body=None, content_type="application/json"):
        query = urlencode({key: value for key, value in query.items() if value is not None})
        payload = None if body is None else json.dumps(body).encode()
        headers = self.headers | {"Content-Type": content_type}
        connection.request(method, f"{path}?{query}" if query else path, payload, headers)
        response = connection.getresponse()
        if response.status >= 400:
            raise ApiError(response.status, response.read().decode(errors="replace"))
        return response

    def raw(self, method, path, body=None, content_type="application/json", **query):
        """The reply's bytes. Raises ApiError on a refusal."""
        connection = self._kept_connection()
        try:
            return self._send(connection, method, path, query, body, content_type).read()
        except CONNECTION_ERRORS:
            connection.close()
            raise

    def request(self, method, path, body=None, content_type="application/json", **query):
        return json.loads(self.raw(method, path, body, content_type, **query))

    def get(self, path, **query):
        return self.request("GET", path, **query)

    def watch(self, connection, path, version, seconds, **query):
        """Yields (type, object) for each change after `version`, for about `seconds`."""
        query |= {"watch": 1, "resourceVersion": version, "timeoutSeconds": seconds}
        with contextlib.closing(connection):
            for line in self._send(connection, "GET", path, query | {"allowWatchBookmarks": 1}):
                if not line.endswith(b"\n"):
                    raise http.client.IncompleteRead(line)
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"])
                yield event["type"], event["object"]

    def follow(self, path, timeout, **query):
        """Yields a collection's objects now and after each change, outages notwithstanding.

        Also yields every few seconds, and ends after `timeout`.
        """
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            try:
                listing = self.get(path, **query)
                objects = {item["metadata"]["uid"]: item for item in listing["items"]}
                yield list(objects.values())
                version = listing["metadata"]["resourceVersion"]
                for change, item in self.watch(self.connect(), path, version, 5, **query):
                    if change == "DELETED":
                        objects.pop(item["metadata"]["uid"], None)
                    elif change != "BOOKMARK":
                        objects[item["metadata"]["uid"]] = item
                    yield list(objects.values())
            except (*CONNECTION_ERRORS, ApiError) as error:
                if isinstance(error, ApiError) and error.code in (400, 422):
                    raise
                time.sleep(0.3)


class Recorder:
    """Keeps every version of every object of a collection, from now until close()."""

    def __init__(self, api, path):
        self._api, self._path = api, path
        self._changes = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._connection = None
        self._list()
        threading.Thread(target=self._run, daemon=True).start()

    def _add(self, change, item):
        with self._lock:
            self._version = item["metadata"]["resourceVersion"]
            if change != "BOOKMARK":
                item["metadata"].pop("managedFields", None)
                self._changes.setdefault((int(self._version), change == "DELETED"), (change, item))

    def _list(self):
        listing = self._api.get(self._path)
        for item in listing["items"]:
            self._add("ADDED", item)
        self._version = listing["metadata"]["resourceVersion"]

    def _read(self, connection, seconds):
        try:
            for change, item in self._api.watch(connection, self._path, self._version, seconds):
                self._add(change, item)
        except ApiError as error:
            if error.code != 410:
                raise
            self._list()  # A restarted API server has no history.

    def _run(self):
        while not self._closed.is_set():
            self._connection = self._api.connect()
            try:
                self._read(self._connection, 60)
            except (*CONNECTION_ERRORS, ApiError):
                self._closed.wait(0.2)

    def changes(self):
        """Every (type, object) up to this moment, oldest first. Takes a second, to catch up."""
        self._read(self._api.connect(), 1)
        with self._lock:
            return [self._changes[key] for key in sorted(self._changes)]

    def versions(self, name=None):
        return [item for _, item in self.changes() if name in (None, item["metadata"]["name"])]

    def close(self):
        self._closed.set()
        with contextlib.suppress(OSError, AttributeError, TypeError):
            # The TLS socket's own shutdown would let the reader see undecrypted bytes.
            socket.socket.shutdown(self._connection.sock, socket.SHUT_RDWR)
