# Sourced by every script in hack/.
# shellcheck shell=bash

set -euo pipefail

repo=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
program=hack/$(basename "$0")

# hack/deps links the programs that Debian lacks into this cache, which outlives a checkout.
export PAWL_CACHE=${PAWL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pawl}

# A version of Kubernetes other than the usual one, such as 1.30.3, has a directory of its own.
export PAWL_KUBERNETES=${PAWL_KUBERNETES:-}
linked=$PAWL_CACHE/bin${PAWL_KUBERNETES:+-$PAWL_KUBERNETES}
export PATH=$linked:$PAWL_CACHE/bin:$PATH:/usr/sbin:/sbin

# Debian's own Python, since that is the one that sees Debian's pytest and yaml.
export PAWL_PYTHON=${PAWL_PYTHON:-/usr/bin/python3}

# kubectl would otherwise leave its cache in ~/.kube.
export KUBECACHEDIR=$PAWL_CACHE/kubectl

say() {
    echo "$program: $*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# usage STATUS: prints the comment that opens the running script, and exits.
usage() {
    awk 'NR > 1 && !sub(/^# ?/, "") { exit } NR > 1' "$0" >&$(($1 ? 2 : 1))
    exit "$1"
}

# within SECONDS COMMAND...: repeats COMMAND in silence until it succeeds or the time is up.
within() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || return 1
        sleep 0.25
    done
}

# The processor's name as Go, Kubernetes and image manifests spell it.
go_arch() {
    case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) uname -m ;;
    esac
}

# configure DIR CMAKE_OPTION...: prepares a build directory, and is silent unless that fails.
configure() {
    local dir=$1 output
    shift
    [[ -e $dir/CMakeCache.txt ]] || set -- -G Ninja "$@"
    output=$(cmake -S "$repo" -B "$dir" "$@" 2>&1) || die "cmake failed:"$'\n'"$output"
}

# compile DIR [TARGET...]: builds those targets, or all, and reports on standard error.
compile() {
    local dir=$1
    shift
    (($#)) || set -- all
    if [[ -t 2 ]]; then
        cmake --build "$dir" --parallel "$(nproc)" --target "$@" >&2
    else
        cmake --build "$dir" --parallel "$(nproc)" --target "$@" | sed '/^\[[ 0-9/%]*\] /d' >&2
    fi
}

# compile_programs DIR [TARGET...]: builds each program of cmd/, and those targets.
compile_programs() {
    local sources=("$repo"/cmd/*)
    compile "$@" "${sources[@]##*/}"
}

# image_archive ROOT NAME CONFIG: prints the directory ROOT as a one-layer image, in the format of
# `docker save`. CONFIG is the image's run-time settings as JSON. Equal inputs give equal bytes.
image_archive() (
    local pack=(tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    "${pack[@]}" --file "$scratch/layer.tar" --directory "$1" .
    cd "$scratch"
    read -r digest _ < <(sha256sum layer.tar)
    cat >image.json <<JSON
{"os": "linux", "architecture": "$(go_arch)", "config": $3,
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
JSON
    echo "[{\"RepoTags\": [\"$2\"], \"Config\": \"image.json\", \"Layers\": [\"layer.tar\"]}]" \
        >manifest.json
    "${pack[@]}" --mode=644 manifest.json image.json layer.tar
)
