"""Outputs that are too large for a termination message."""


def large_step(script, **fields):
    """It writes v=7 last, and fails where another would run again for a lost log."""
    script = f'({script}; echo v=7) > "$PAWL_OUTPUT"'
    large = {"outputs": {"v": "int"}, "largeOutputs": True, "retry": {"disruptions": 0}}
    return {"name": "a", "script": script} | large | fields


def test_thousands_of_values_pass_through_large_outputs_and_input_files(pawl):
    def lister(name, count):
        script = (
            f"""seq 0 {count - 1} | awk '{{ printf "files[]=data/part-%05d.parquet\\n", $1 }}'"""
        )
        script += ' >> "$PAWL_OUTPUT"'
        return {"name": name, "script": script, "outputs": {"files": "list"}, "largeOutputs": True}

    count = "$(tr , '\\n' < /pawl/inputs/files.json | grep -c parquet)"
    reader = {
        "name": "read",
        "inputFiles": {"files.json": "steps.list.outputs.files"},
        "script": f'echo "count={count}" >> "$PAWL_OUTPUT"',
        "outputs": {"count": "int"},
    }
    too_large = lister("too-large", 10000) | {"allowFailure": True}
    run = pawl.run("large", {"steps": [lister("list", 8000), reader, too_large]})
    steps = run["status"]["steps"]
    assert steps["list"]["outputs"]["files"] == [f"data/part-{n:05}.parquet" for n in range(8000)]
    assert steps["read"]["outputs"] == {"count": 8000}
    assert steps["too-large"]["reason"] == "OutputTooLarge"
    assert pawl.starts() == {"list": 1, "read": 1, "too-large": 1}


def test_large_outputs_survive_a_runtime_that_is_behind_with_the_log(pawl):
    # containerd writes each line by itself, so these fill its pipes for long after the last.
    pawl.submit("lines", {"steps": [large_step("yes '' | head -n 150000", forEach={"count": 3})]})
    assert pawl.succeeded("lines")["status"]["steps"]["a"]["outputs"] == {"v": [7, 7, 7]}


def test_large_outputs_survive_a_sidecar_that_starts_after_main_has_ended(pawl):
    slow_shell = """#!/bin/sh
        if [ $$ = 1 ]; then until [ -s /pawl/outputs/output ]; do sleep 0.2; done; sleep 5; fi
        exec /bin/sh "$@"
    """
    pawl.create({"kind": "ConfigMap", "metadata": {"name": "slow"}, "data": {"sh": slow_shell}})
    sidecar = {
        "name": "pawl-outputs",
        "env": [{"name": "PATH", "value": "/slow:/bin"}],
        "volumeMounts": [{"name": "slow", "mountPath": "/slow"}],
    }
    volume = {"name": "slow", "configMap": {"name": "slow", "defaultMode": 0o755}}
    pod = {"spec": {"initContainers": [sidecar], "volumes": [volume]}}
    pawl.submit("late", {"steps": [large_step("true", pod=pod)]})
    assert pawl.succeeded("late")["status"]["steps"]["a"]["outputs"] == {"v": 7}
