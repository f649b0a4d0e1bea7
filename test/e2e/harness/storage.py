"""pkg/storage by itself, through the program storage-call."""

import dataclasses
import hashlib
import itertools
import json
import os
import subprocess
from pathlib import Path

from harness.cluster import REPO
from harness.waiting import TIMEOUT

PROGRAM = Path(os.environ.get("PAWL_TEST_BUILD", REPO / "build")).resolve() / "storage-call"
LARGE = (32 << 20) + 12345  # It moves in five parts.
ODD_KEYS = ("a b", "a+b", "100%", "%2F", "ж/日本", "?x=1&y#z", "<'\">", "~.tar..gz", "tab\tline\n")


def identity(content):
    return {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}


@dataclasses.dataclass
class Outcome:
    results: list
    told: list  # what on_trouble was given
    fault: str | None = None
    message: str = ""
    item: int = 0


class Storage:
    """Each call must end with `fault`, by default with none, and returns its Outcome."""

    def __init__(self, directory, location, mount=None):
        self.directory, self.location = directory, location
        self.mount = mount or directory / "secret"
        self.env, self.process_options = {}, {}
        self._numbers = itertools.count()

    def set_secret(self, **values):
        self.mount.mkdir(exist_ok=True)
        for name, value in values.items():
            (self.mount / f"AWS_{name.upper()}").write_text(value)

    def new_path(self):
        return self.directory / f"file-{next(self._numbers)}"

    def call(self, do, fault=None, **request):
        request = {"do": do, "location": self.location, "mount": self.mount} | request
        with PROGRAM.open("rb") as program:  # Another user may have no way to its directory.
            finished = subprocess.run(
                f"/proc/self/fd/{program.fileno()}",
                pass_fds=[program.fileno()],
                input=json.dumps(request, default=str).encode(),
                env=self.env,
                stdout=subprocess.PIPE,
                timeout=TIMEOUT,
                check=True,
                **self.process_options,
            )
        outcome = Outcome(**json.loads(finished.stdout))
        assert outcome.fault == fault, outcome
        return outcome

    def upload(self, key, content, **fields):
        path = self.new_path()
        path.write_bytes(content)
        return {"key": key, "path": path} | fields

    def put(self, key, content, series=None, turn=0, **options):
        item = self.upload(key, content, series=series, turn=turn)
        outcome = self.call("put", items=[item], **options)
        assert outcome.fault or outcome.results == [identity(content)]
        return outcome

    def get(self, name, content, checked=True, **options):
        """Fetches a key or a URL, which must hold `content` unless a fault is expected."""
        item = {"url" if "://" in name else "key": name, "path": self.new_path()}
        outcome = self.call("get", items=[item | (identity(content) if checked else {})], **options)
        assert outcome.fault or identity(item["path"].read_bytes()) == identity(content)
        return outcome

    def get_tree(self, url=None, key=None, **options):
        """Each file's content by its path, and None for each directory."""
        root = self.new_path()
        self.call("get", items=[{"url": url, "key": key, "path": root}], **options)
        found = {str(path.relative_to(root)): path for path in root.rglob("*")}
        return {name: None if path.is_dir() else path.read_bytes() for name, path in found.items()}

    def read(self, key, **options):
        return "".join(self.call("read", key=key, **options).results)

    def keys(self, prefix="", **options):
        return [found["key"] for found in self.call("list", prefix=prefix, **options).results]


def check_common_behaviour(storage):
    """What holds for every kind of Store."""
    contents = {key: key.encode() for key in ODD_KEYS} | {"empty": b"", "big": os.urandom(LARGE)}
    stored = storage.call("put", items=[storage.upload(*pair) for pair in contents.items()])
    assert stored.results == [identity(content) for content in contents.values()]
    wanted = [{"key": key, "path": storage.new_path(), "mode": 0o550} for key in contents]
    storage.call("get", items=[a | b for a, b in zip(wanted, stored.results, strict=True)])
    assert [identity(item["path"].read_bytes()) for item in wanted] == stored.results
    assert {item["path"].stat().st_mode & 0o777 for item in wanted} == {0o550}
    storage.get("big", contents["big"], checked=False)

    listed = storage.call("list", prefix="").results
    sizes = {key: len(content) for key, content in contents.items()}
    assert {found["key"]: found["size"] for found in listed} == sizes
    assert storage.keys("a") == ["a b", "a+b"]
    assert storage.keys("ж/") == ["ж/日本"]
    assert storage.keys("nothing/") == []
    assert storage.get_tree(key="ж/") == storage.get_tree(key="ж") == {"日本": contents["ж/日本"]}
    storage.get_tree(key="nothing/", fault="MISSING")
    assert len(storage.keys(limit=2)) == 2

    ranges = ((0, -1, "100%"), (1, 2, "00"), (2, 50, "0%"), (4, -1, ""), (9, 1, ""), (1, 0, ""))
    for offset, length, text in ranges:
        assert storage.read("100%", offset=offset, length=length) == text
    assert storage.read("empty", length=5) == ""

    absent = {"key": "absent", "path": storage.new_path()}
    missing = storage.call("get", items=[wanted[0], absent], fault="MISSING")
    assert (missing.item, "absent" in missing.message) == (1, True)
    assert not absent["path"].exists()
    storage.get("a b", b"a c", fault="CORRUPT")
    storage.get("a b", b"longer", fault="CORRUPT")
    storage.get("empty", b"x", fault="CORRUPT")
    storage.get("big", contents["big"][:-1] + bytes([contents["big"][-1] ^ 1]), fault="CORRUPT")
    storage.put("", b"x", fault="FAILED")

    turns = (("run", 2, b"", b""), ("run", 1, b"late", b""), ("run", 3, b"third", b"third"))
    for series, turn, content, kept in (*turns, ("other run", 1, b"new", b"new")):
        storage.put("release", content, series, turn)
        storage.get("release", kept)
    storage.put("release", contents["big"], "other run", 2)
    storage.put("release", b"late", "other run", 1)
    storage.get("release", contents["big"])

    storage.call("delete", items=["release", "absent", "no/such"])
    assert sorted(storage.keys(deletes=True)) == sorted(contents)
    assert storage.keys() == []
