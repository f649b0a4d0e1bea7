"""The manual's pages, and a shell that types their commands and checks what they print."""

import json
import re

from harness.checkout import BUILD_TIMEOUT
from harness.cluster import REPO, run

README = REPO / "README.md"
DOCS = REPO / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
HEADING_OR_FENCED = re.compile(rf"{FENCED.pattern}|^#+ ([^\n]*)$", FENCED.flags)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
COMMAND_TIMEOUT = 900


def blocks(page, language, heading=None):
    """The page's blocks of code in that language: all, or those directly under one heading."""
    found, under = [], None
    for _, tag, text, title in HEADING_OR_FENCED.findall(page.read_text()):
        under = title or under
        if tag == language and heading in (None, under):
            found.append(text)
    assert found or heading is None, f"{page.name} has no {language} block under {heading!r}"
    return found


def prose(page):
    return FENCED.sub("", page.read_text())


def load_image(example):
    run(REPO / "hack" / "example-image", example, timeout=BUILD_TIMEOUT)


def steady(output):
    """Without what the clock decides: times, durations, rates, timelines and columns' widths."""
    output = re.sub(r"\b\d{4}-\d\d-\d\dT[\d:.]+Z|\b(\d+(\.\d+)?(ms|[hms]))+\b|[━─]", " ", output)
    return "".join(f"{' '.join(line.split())}\n" for line in output.splitlines() if line.strip())


def reads_as(printed, output):
    """In `printed`, a line of `...` stands for any lines, and `...` within a line for any text."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(line).replace(r"\.\.\.", ".*") + r"\n"
        for line in steady(printed).splitlines()
    )
    return bool(re.fullmatch(pattern, steady(output)))


class Reader:
    """Follows a page in a copy of the examples, with kubectl set to a test's namespace."""

    def __init__(self, page, namespace, directory):
        self.page, self.directory = page, directory / "checkout"
        (self.directory / "manifests").mkdir(parents=True)
        run("cp", "--recursive", REPO / "manifests" / "examples", self.directory / "manifests")
        view = namespace.cluster.kubectl("config", "view", "--minify", "--flatten", "-ojson")
        config = json.loads(view.stdout)
        config["contexts"][0]["context"]["namespace"] = namespace.name
        (directory / "kubeconfig").write_text(json.dumps(config))
        self._variables = directory / "variables"
        self._variables.touch()
        self.env = namespace.cluster.env | {
            "KUBECONFIG": str(directory / "kubeconfig"),
            "LC_ALL": "C.UTF-8",
            "COLUMNS": "100",
        }

    def type(self, command):
        """Runs one command, with stderr in stdout. The variables that it sets stay for the next."""
        script = (
            f'exec 2>&1; source "{self._variables}"; set -a\n{command}\n'
            f'status=$?; export -p >"{self._variables}"; exit $status'
        )
        options = {"env": self.env, "cwd": self.directory, "timeout": COMMAND_TIMEOUT}
        return run("bash", "-c", script, check=False, **options)

    def follow(self, heading=None):
        """Types each `$ ` line of the `console` blocks. Only one that prints something may fail."""
        _, *parts = COMMAND.split("".join(blocks(self.page, "console", heading)))
        for command, printed in zip(parts[::2], parts[1::2], strict=True):
            result = self.type(command)
            assert reads_as(printed, result.stdout), f"$ {command}\n{result.stdout}"
            assert result.returncode == 0 or printed.strip("\n."), f"$ {command}\n{result.stdout}"
