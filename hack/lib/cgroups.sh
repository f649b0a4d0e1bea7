# The local cluster's cgroups: made on the host, seen as the root from inside, removed afterwards.
# Every function runs in the cluster's state directory.
# shellcheck shell=bash

cgroup_root=/sys/fs/cgroup
cgroup_controllers=(cpu cpuset memory pids)

cgroups_are_v2() {
    [[ -e $cgroup_root/cgroup.controllers ]]
}

# Prints one line for each thing that the kubelet would miss.
cgroups_missing() {
    local controller
    for controller in "${cgroup_controllers[@]}"; do
        if cgroups_are_v2; then
            grep -qw "$controller" $cgroup_root/cgroup.controllers && [[ -w $cgroup_root ]]
        else
            [[ -w $cgroup_root/$controller ]]
        fi || echo "a writable $controller cgroup controller under $cgroup_root"
    done
}

# Prints "OPTIONS PATH" for each mounted v1 hierarchy: how to mount it, and this process's place.
v1_hierarchies() {
    local options path
    while IFS=: read -r _ options path; do
        if [[ $options && -d $cgroup_root/${options#name=} ]]; then echo "$options $path"; fi
    done </proc/self/cgroup
}

# cgroups_create NAME: lists what it made in the file cgroups. The cluster is dozens of processes
# in one cgroup, so it gets the CPU weight of four, or a build beside it would starve it.
cgroups_create() {
    if cgroups_are_v2; then create_v2 "$1"; else create_v1 "$1"; fi
}

# Below the caller's own cgroups, so that the caller's limits hold for the cluster too.
create_v1() {
    local options path parent dir
    while read -r options path; do
        parent=$cgroup_root/${options#name=}
        # A container may be told its path on the host, yet have that very cgroup as the mount.
        [[ ! -d $parent$path ]] || parent+=${path%/}
        dir=$parent/$1
        echo "$dir" >>cgroups
        mkdir -p "$dir"
        if [[ -e $dir/cpuset.cpus ]]; then
            cat "$parent/cpuset.cpus" >"$dir/cpuset.cpus"
            cat "$parent/cpuset.mems" >"$dir/cpuset.mems"
        fi
        [[ ! -e $dir/cpu.shares ]] || echo 4096 >"$dir/cpu.shares"
    done < <(v1_hierarchies)
}

# Below the root, since a v2 cgroup that holds processes cannot pass controllers to a child.
create_v2() {
    local controller
    for controller in "${cgroup_controllers[@]}"; do
        grep -qw "$controller" $cgroup_root/cgroup.subtree_control && continue
        echo "+$controller" >$cgroup_root/cgroup.subtree_control ||
            die "cannot enable the $controller controller in $cgroup_root; in a container, first" \
                "move its processes to a child cgroup"
        echo "-$controller" >>cgroups.undo
    done
    echo "$cgroup_root/$1" >cgroups
    mkdir -p "$cgroup_root/$1"
    echo 400 >"$cgroup_root/$1/cpu.weight"
}

# Moves the calling shell into the cluster's cgroups.
cgroups_join() {
    local dir
    while read -r dir; do echo "$BASHPID" >"$dir/cgroup.procs"; done <cgroups
}

# From inside the cluster's namespaces: hides the host's cgroups behind the cluster's own.
cgroups_mount() {
    if cgroups_are_v2; then mount_v2; else mount_v1; fi
}

mount_v1() {
    local hierarchies options dir controller
    hierarchies=$(v1_hierarchies)
    mount -t tmpfs cgroups $cgroup_root
    while read -r options _; do
        dir=$cgroup_root/${options#name=}
        mkdir "$dir"
        mount -t cgroup -o "${options/#name=/none,name=}" cgroup "$dir"
        [[ $options == *,* ]] || continue
        for controller in ${options//,/ }; do ln -s "$dir" "$cgroup_root/$controller"; done
    done <<<"$hierarchies"
}

# Containers get controllers only from a root that holds no process: cgroups_settle emptied it.
mount_v2() {
    local controller
    umount --lazy $cgroup_root
    mount -t cgroup2 cgroup2 $cgroup_root
    for controller in $(<$cgroup_root/cgroup.controllers); do
        echo "+$controller" >$cgroup_root/cgroup.subtree_control
    done
}

# cgroups_settle PID...: from the host, moves the cluster's first processes to a leaf.
cgroups_settle() {
    cgroups_are_v2 || return 0
    local leaf pid
    leaf=$(<cgroups)/system
    mkdir "$leaf"
    for pid; do echo "$pid" >"$leaf/cgroup.procs"; done
}

cgroups_remove() {
    local dir change
    [[ -e cgroups ]] || return 0
    while read -r dir; do
        [[ ! -d $dir ]] || within 30 find "$dir" -depth -type d -exec rmdir {} + ||
            die "the cgroup $dir is still in use"
    done <cgroups
    [[ -e cgroups.undo ]] || return 0
    # The kernel refuses while something else, such as another cluster, has come to rely on one.
    while read -r change; do
        echo "$change" 2>/dev/null >$cgroup_root/cgroup.subtree_control || true
    done <cgroups.undo
}
