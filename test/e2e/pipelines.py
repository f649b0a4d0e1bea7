"""Pipelines for tests, and ways to wait for them."""

from harness import pawl_object

NAP = {"steps": [{"name": "nap", "sleep": "10ms"}]}
GATE = {"steps": [{"name": "hold", "gate": {"message": "held"}}]}


def pipeline(name, **spec):
    return pawl_object("Pipeline", name, spec)


def reaches(pawl, name, phase, *reasons):
    def matches(item):
        status = item["status"]
        is_current = status["observedGeneration"] == item["metadata"]["generation"]
        has_reason = not reasons or status["reason"] in reasons
        return is_current and status["phase"] == phase and has_reason

    return pawl.wait("pipeline", name, matches)["status"]


def approve(pawl, run):
    pawl.signal(run, "hold")
