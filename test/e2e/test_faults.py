"""Once, and nothing lost: on the real API server and kubelet, with faults between them and Pawl."""

import os
import random
import time

import pytest

from harness import chain, condition, eventually
from harness.proxy import DROP, LOSE_REPLY


def size(name, default):
    return int(os.environ.get(f"PAWL_TEST_{name}", default))


@pytest.fixture
def dice():
    seed = size("SEED", random.randrange(10**9))
    print(f"PAWL_TEST_SEED={seed}")
    return random.Random(seed)


def assert_chain_ran_once(namespace, names, length):
    for name in names:
        steps = namespace.succeeded(name)["status"]["steps"]
        results = [steps[f"s{number}"]["outputs"]["count"] for number in range(length)]
        assert results == list(range(1, length + 1))
        assert not any(step.get("disruptions") for step in steps.values())
        assert "finalizers" not in namespace.completed(name)["metadata"]
    expected = {(name, f"s{number}"): 1 for name in names for number in range(length)}
    assert namespace.starts(by=("workflow", "step")) == expected
    assert len(namespace.pods_seen()) == len(expected)
    assert not any(pod["metadata"].get("finalizers") for pod in namespace.pods())


def test_passing_errors_heal_and_a_refusal_fails_at_once(namespace):
    operator = namespace.add_operator()
    proxy = namespace.add_proxy(operator)
    # Twice or more, since the client may repeat a request by itself.
    creates = {"s0": [429] * 2, "s1": [500, DROP, DROP, 401], "s2": [LOSE_REPLY] * 3, "bad": [422]}
    writes = [500, LOSE_REPLY, None, 429, DROP, DROP, None, 409, None, LOSE_REPLY, LOSE_REPLY, 503]

    def rule(request):
        faults = creates.get(request.created_step, writes if request.is_write else None)
        return faults.pop(0) if faults else None

    proxy.rule = rule
    operator.start()
    namespace.submit("healed", {"steps": chain(3)})
    assert_chain_ran_once(namespace, ["healed"], 3)
    assert not writes
    assert any(request.created_step == "s2" for request in proxy.lost)

    step = {"name": "bad", "script": "true", "retry": {"limit": 3}}
    status = namespace.run("refused", {"steps": [step]})["status"]
    assert status["phase"] == "Failed"
    assert "the proxy says 422" in status["steps"]["bad"]["message"]
    assert [request.created_step for request in proxy.requests].count("bad") == 1


@pytest.mark.parametrize("stages", [5, pytest.param(40, marks=pytest.mark.slow)])
def test_a_stale_cache_runs_nothing_twice(namespace, dice, stages):
    """Watches lag, break and expire, and the operator dies at every write of half the stages."""
    operator = namespace.add_operator()
    proxy = namespace.add_proxy(operator)
    proxy.lag(dice, longest_seconds=0.3, cut_chance=0.1)
    is_deadly = True

    def rule(request):
        if request.is_watch:
            return 410 if dice.random() < 0.2 else None
        nonlocal is_deadly
        is_deadly &= request.created_step != f"s{stages // 2}"
        if request.is_write and is_deadly and (process := operator.process):
            process.kill()
        return None

    proxy.rule = rule
    namespace.submit("stages", {"steps": chain(stages), "keepPods": "None"})
    operator.start(wait=False)
    kills = 0
    while is_deadly:
        eventually(lambda: not is_deadly or operator.process.poll() is not None)
        if operator.process.poll() is not None:
            assert operator.wait_exit() == -9
            kills += 1
            operator.start(wait=False)
    assert kills >= stages
    namespace.finished("stages", timeout=30 * stages)
    assert_chain_ran_once(namespace, ["stages"], stages)
    namespace.wait_list("pods", lambda pods: not pods)


def survive_kills(namespace, dice, runs, steps, kills, restarts=()):
    """Spreads the kills, and the restarts of the cluster's parts, evenly over the work."""
    operator = namespace.add_operator().start()
    names = [f"run-{number}" for number in range(runs)]
    for name in names:
        namespace.submit(name, {"steps": chain(steps), "keepPods": "None"})

    def steps_done():
        progress = (item.get("status", {}).get("progress") for item in namespace.list("workflows"))
        return sum(int(text.partition("/")[0]) for text in progress if text)

    def have_ended(items):
        return all(condition(item, "Finished") == "True" for item in items)

    due = {
        kills * (number + 1) // (len(restarts) + 1): part for number, part in enumerate(restarts)
    }
    for kill in range(kills):
        share = (runs * steps - runs) * kill // kills
        eventually(lambda share=share: steps_done() >= share, timeout=600)
        time.sleep(dice.uniform(0, 0.3))
        operator.restart(wait=False)
        if kill in due:
            namespace.cluster.control("restart", due[kill])
    namespace.wait_list("workflows", have_ended, timeout=600)
    assert_chain_ran_once(namespace, names, steps)


def test_kills_lose_nothing_and_start_nothing_twice(namespace, dice):
    survive_kills(namespace, dice, runs=2, steps=4, kills=10)


@pytest.mark.exclusive
def test_restarts_of_the_api_server_and_etcd(namespace, dice):
    survive_kills(namespace, dice, runs=2, steps=3, kills=3, restarts=("apiserver", "etcd"))


@pytest.mark.slow
@pytest.mark.exclusive
def test_kills_and_restarts_at_full_size(namespace, dice):
    runs, steps, kills = size("RUNS", 50), size("STEPS", 20), size("KILLS", 100)
    survive_kills(namespace, dice, runs, steps, kills, restarts=("apiserver", "etcd"))
