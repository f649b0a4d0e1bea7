"""Pawl as it is handed out: hardened, by `cmake --install`, as a .deb, a tar and a git URL."""

import json
import shutil

import pytest

from harness.checkout import BUILD_TIMEOUT, build, clone, environment_for
from harness.cluster import REPO, run
from harness.installation import DEPLOYMENT, applied, write_overlay

PROGRAMS = ("pawl-operator", "pawl-helper", "pawl-webhook", "kubectl-pawl")
RECEIVER = ("deployment/pawl-webhook", "--namespace=pawl-system")
LAST_DIGITS_OF_SQUARES = "0 3000\n1 6000\n4 6000\n5 3000\n6 6000\n9 6000\n"


def check_hardening(program, is_optimized):
    elf = run("readelf", "--wide", "--program-headers", "--dynamic", "--dyn-syms", program).stdout
    lines = [line.split() for line in elf.splitlines()]
    segments = {words[0]: words for words in lines if words}
    flags = next(words for words in lines if "(FLAGS_1)" in words)
    assert "PIE" in flags and "NOW" in flags
    assert "GNU_RELRO" in segments
    assert segments["GNU_STACK"][6] == "RW"
    assert "__stack_chk_fail" in elf
    assert "(RUNPATH)" not in elf and "(RPATH)" not in elf and "(TEXTREL)" not in elf
    assert "printf_chk" in elf or not is_optimized  # _FORTIFY_SOURCE needs the optimizer.


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_programs_are_hardened(cluster, name):
    is_debug = "CMAKE_BUILD_TYPE:STRING=Debug" in (cluster.build / "CMakeCache.txt").read_text()
    check_hardening(cluster.build / name, not is_debug)


@pytest.fixture(scope="module")
def handed_out(tmp_path_factory):
    """A directory of all that a clone builds. The clone is gone, so nothing can depend on it."""
    directory = tmp_path_factory.mktemp("handed-out")
    checkout = clone(directory / "clone")
    built = build(checkout)
    assert "cmocka" not in (built / "CMakeCache.txt").read_text().lower()
    assert not (built / "test").exists()
    options = {"env": environment_for(checkout), "timeout": BUILD_TIMEOUT}
    run("cmake", "--install", built, "--prefix", directory / "cmake")
    run("cpack", cwd=built, **options)
    run(checkout / "hack/image", "--root", directory / "image", **options)
    archive = ("--tag", "localhost/pawl-clone:1", "--output", directory / "image.tar")
    run(checkout / "hack/image", *archive, **options)

    (deb,), (tar,) = built.glob("*.deb"), built.glob("*.tar.gz")
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout
    assert all(name in depends for name in ("libcurl4", "libjson-c", "libyaml", "tzdata"))
    run("apt-get", "install", "--simulate", deb)
    run("dpkg-deb", "--extract", deb, directory / "deb-root")
    (directory / "deb-root/usr").rename(directory / "deb")
    shutil.unpack_archive(tar, directory / "tar-root")
    (unpacked,) = (directory / "tar-root").iterdir()
    unpacked.rename(directory / "tar")
    shutil.rmtree(checkout)
    return directory


def import_helper(cluster, handed_out, way):
    """Returns the name of an image whose pawl-helper is the one that this way installs."""
    root, archive = handed_out / "image", handed_out / f"{way}.tar"
    name = f"localhost/pawl-installed:{way}"
    shutil.copy(handed_out / way / "bin/pawl-helper", root / "usr/bin")
    script = 'source "$0"; image_archive "$1" "$2" \'{"User": "65532:65532"}\' > "$3"'
    run("bash", "-c", script, REPO / "hack/lib/common.sh", root, name, archive)
    cluster.control("import", archive)
    return name


def run_the_files_example(namespace, bucket, prefix, helper_image):
    def plugin(*words):
        program = prefix / "bin/kubectl-pawl"
        return run(program, *words, "-n", namespace.name, env=namespace.cluster.env).stdout

    namespace.create(bucket.secret())
    namespace.create(bucket.store())
    plugin("run", "-f", prefix / "share/pawl/manifests/examples/files.yaml")
    namespace.succeeded("files")
    assert plugin("cp", "files:merge/top", "-") == LAST_DIGITS_OF_SQUARES
    assert namespace.starts(workflow="files") == {"split": 1, "count": 3, "merge": 1}
    (merge,) = namespace.pods_seen(step="merge")
    assert {each["image"] for each in merge["spec"]["containers"]} == {"busybox:1", helper_image}


@pytest.mark.slow
@pytest.mark.parametrize("way", ["cmake", "deb", "tar"])
def test_each_kind_of_installation_runs_a_job_with_files(
    cluster, namespace, bucket, handed_out, way
):
    programs, share = handed_out / way / "bin", handed_out / way / "share"
    for name in PROGRAMS:
        check_hardening(programs / name, is_optimized=True)
    assert "--listen" in run(programs / "pawl-webhook", "--help", env=cluster.env).stdout
    assert "kubectl-pawl" in (share / "bash-completion/completions/kubectl-pawl").read_text()
    assert (share / "zsh/vendor-completions/_kubectl-pawl").stat().st_size > 0
    assert (share / "fish/vendor_completions.d/kubectl-pawl.fish").stat().st_size > 0
    assert "run" in run(programs / "kubectl_complete-pawl", "ru", env=cluster.env).stdout
    cluster.kubectl("apply", "--kustomize", share / "pawl/manifests", "--dry-run=server")

    image = import_helper(cluster, handed_out, way)
    operator = namespace.add_operator(f"--helper-image={image}")
    operator.program = programs / "pawl-operator"
    operator.start()
    run_the_files_example(namespace, bucket, handed_out / way, image)


@pytest.mark.slow
@pytest.mark.exclusive
def test_a_git_url_installs_what_runs_a_job_with_files(
    cluster, namespace, bucket, handed_out, tmp_path
):
    commit = run("git", "-C", REPO, "rev-parse", "HEAD").stdout.strip()
    overlay = {
        "resources": [f"{REPO.as_uri()}//manifests?ref={commit}"],
        "components": [f"{REPO.as_uri()}//manifests/components/webhooks?ref={commit}"],
        "images": [
            {"name": "localhost/pawl-operator", "newName": "localhost/pawl-clone", "newTag": "1"}
        ],
    }
    cluster.control("import", handed_out / "image.tar")
    with applied(cluster, write_overlay(tmp_path / "overlay", json.dumps(overlay))):
        try:
            for deployment in (DEPLOYMENT, RECEIVER):
                cluster.kubectl("rollout", "status", *deployment, "--timeout=120s")
            run_the_files_example(namespace, bucket, handed_out / "cmake", "localhost/pawl-clone:1")
        finally:
            kinds = "deployment,service,serviceaccount,clusterrole,clusterrolebinding"
            cluster.kubectl("delete", kinds, "pawl-webhook", "--namespace=pawl-system")
