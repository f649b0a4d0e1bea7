"""The manual's samples are valid, its links lead somewhere, and its tutorial runs as printed."""

import json
import re

import pytest
import yaml
from samples import as_manifest
from steps import step_reaches

from harness import REPO
from harness.cluster import run
from harness.manual import DOCS, PAGES, README, Reader, blocks, prose

TUTORIAL = DOCS / "tutorial.md"
PLUGIN = DOCS / "plugin.md"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def links(text):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", text))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_samples_are_valid(cluster, page):
    for sample in blocks(page, "json"):
        json.loads(sample)
    for sample in blocks(page, "yaml"):
        list(yaml.safe_load_all(sample))
        if sample.startswith("apiVersion: networking.k8s.io/"):
            cluster.kubectl("create", "--dry-run=server", "-f", "-", stdin=sample)
        elif manifest := as_manifest(sample):
            strict = [] if "paste:" in sample else ["--strict"]  # lint always warns of that
            lint = cluster.kubectl("pawl", "lint", *strict, "-f", "-", stdin=manifest, check=False)
            assert lint.returncode == 0, f"{sample}\n{lint.stdout}{lint.stderr}"


@each_page
def test_links_resolve(page):
    for link in links(prose(page)):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_the_paths_that_it_names_exist(page):
    for path in re.findall(r"`((?:cmd|crds|hack|manifests|pkg|test)/[a-z\d_./-]*)`", prose(page)):
        assert (REPO / path).exists(), path


def test_the_readme_lists_every_page():
    table = "".join(re.findall(r"^\|.*$", prose(README), re.MULTILINE))
    assert {REPO / link for link in links(table)} >= set(PAGES) - {README}


def test_the_tutorial_runs_as_printed(pawl, tmp_path):
    reader = Reader(TUTORIAL, pawl, tmp_path)
    (reader.directory / "letters.yaml").write_text(*blocks(TUTORIAL, "yaml"))
    reader.follow()
    assert pawl.starts(workflow="third") == {"add": 1}


def without_times(view):
    """The words of each line, less durations, rates and the timeline."""
    return [re.sub(r"\b(\d+[ms])+\b|[\d.]+/\w+$|[━─]", "", line).split() for line in view]


def test_the_watched_release_looks_as_printed(pawl):
    command, created, *printed = blocks(PLUGIN, "console")[0].splitlines()
    assert f"{command}\n{created}\n" in README.read_text()
    env = pawl.cluster.env | {"LC_ALL": "C.UTF-8", "COLUMNS": "100"}
    here = f" -n {pawl.name}"

    def shell(line):
        return run("sh", "-c", line + here, env=env, cwd=REPO).stdout.replace(here, "").splitlines()

    assert shell(command.removeprefix("$ ").removesuffix(" --watch"))[0] == created
    step_reaches(pawl, "release", "approve", phase="Waiting", reason="AwaitingSignal")
    assert without_times(shell("kubectl pawl get release")) == without_times(printed)
    shell(printed[-1].removeprefix("Try"))
    pawl.succeeded("release")
    assert pawl.step_logs("release", "publish") == "published 4f2a9c1\n"
