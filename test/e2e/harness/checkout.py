"""Clones of this repository, to build as a stranger would. They hold only what is committed."""

import os

from harness.cluster import REPO, run

BUILD_TIMEOUT = 1800
RELEASED = "5dae438"


def clone(directory, commit="HEAD"):
    revision = run("git", "-C", REPO, "rev-parse", "--verify", f"{commit}^{{commit}}").stdout
    run("git", "clone", "--quiet", "--no-checkout", REPO.as_uri(), directory)
    run("git", "-C", directory, "checkout", "--quiet", revision.strip())
    return directory


def environment_for(checkout):
    """For those who use ccache, this lets a clone share what the checkout has compiled."""
    return os.environ | {"CCACHE_BASEDIR": str(checkout), "CCACHE_NOHASHDIR": "1"}


def build(checkout, target="all"):
    """Builds without the tests, and returns the build directory."""
    directory = checkout / "build"
    env = environment_for(checkout)
    run("cmake", "-S", checkout, "-B", directory, "-G", "Ninja", "-DBUILD_TESTING=OFF", env=env)
    jobs = f"-j{os.cpu_count()}"
    run("cmake", "--build", directory, jobs, "--target", target, env=env, timeout=BUILD_TIMEOUT)
    return directory
