import time

# Only a failing test waits this long, so it can allow for a very busy machine.
TIMEOUT = 120


def eventually(probe, what=None, timeout=TIMEOUT):
    """Polls until probe() returns something true, and returns that.

    For what cannot be watched, such as a log. Objects have Namespace.wait.
    """
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or describe(probe)}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return result


def describe(function):
    code = getattr(function, "__code__", None)
    return f"the condition at {code.co_filename}:{code.co_firstlineno}" if code else repr(function)
