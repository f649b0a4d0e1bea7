"""Results that later runs reuse."""

from harness import EXAMPLES


def test_the_primes_example_shares_a_queue_and_reuses_its_results(pawl):
    pawl.apply(EXAMPLES / "primes.yaml")
    expected = {"primes": 2262, "perBlock": [669, 560, 525, 508]}
    assert pawl.succeeded("primes")["status"]["outputs"] == expected
    assert pawl.most_at_once(step="sieve") == 2
    entries = pawl.list("cachedresults")
    assert len(entries) == 4

    # Deleting an entry forgets that item alone.
    (first,) = (entry for entry in entries if entry["spec"]["outputs"] == {"primes": 669})
    pawl.delete("cachedresult", first["metadata"]["name"])
    pawl.kubectl("delete", "workflow", "primes")
    pawl.apply(EXAMPLES / "primes.yaml")
    again = pawl.succeeded("primes")["status"]
    assert again["outputs"] == expected
    assert again["steps"]["sieve"]["message"] == "4/4 items, 3 cached"
    assert pawl.starts(by="index", step="sieve") == {"0": 2, "1": 1, "2": 1, "3": 1}
    row = pawl.kubectl("get", "queue", "number-crunchers").stdout.splitlines()
    assert row[0].split()[:4] == ["NAME", "SLOTS", "USED", "WAITING"]


def test_successes_are_cached_when_their_step_fails_until_version_or_ttl_ends_them(pawl):
    def spec(items, **cache):
        step = {
            "name": "s",
            "forEach": {"items": items, "failurePolicy": "Finish"},
            "inputs": {"V": "item"},
            "script": '[ "$V" != bad ]; echo "v=$V" >> "$PAWL_OUTPUT"',
            "outputs": {"v": "string"},
            "cache": cache,
        }
        return {"steps": [step]}

    assert pawl.run("first", spec(["a", "bad"]))["status"]["phase"] == "Failed"
    hit = pawl.run("hit", spec(["a"]))["status"]["steps"]["s"]
    assert (hit["reason"], hit["outputs"]) == ("Cached", {"v": ["a"]})
    (old,) = pawl.list("cachedresults")

    pawl.submit("version", spec(["a"], version="2"))
    pawl.submit("expired", spec(["a"], ttl="1ms"))
    assert "reason" not in pawl.succeeded("version")["status"]["steps"]["s"]
    assert "reason" not in pawl.succeeded("expired")["status"]["steps"]["s"]
    assert pawl.starts(by="workflow") == {"first": 2, "version": 1, "expired": 1}
    assert old["metadata"]["uid"] not in [e["metadata"]["uid"] for e in pawl.list("cachedresults")]
