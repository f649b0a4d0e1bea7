"""Environments for tests, and ways to wait for them."""

import json

from steps import IDLE

# Logs each command, and holds its answer for as long as a file says so.
ROLE = r"""
mkdir -p /tmp/www/cgi-bin && cd /tmp/www
cat > cgi-bin/control <<'END'
#!/bin/sh
body=$(head -c "$CONTENT_LENGTH")
transition=$(echo "$body" | sed 's/.*"transition":"\([a-z]*\)".*/\1/')
echo "$body" > /proc/1/fd/1
while [ -e "/tmp/hold-$transition" ]; do sleep 0.1; done
[ ! -e "/tmp/refuse-$transition" ] || printf 'HTTP/1.0 500 Oops\r\n'
printf 'Content-Type: text/plain\r\n\r\nno \033[31mdisk\n'
END
printf '#!/bin/sh\nrm "/tmp/$QUERY_STRING"; printf "\\r\\n"\n' > cgi-bin/clear
chmod +x cgi-bin/*
cd /tmp; for flag in $FLAGS; do touch "$flag"; done
trap exit TERM; httpd -f -p 8080 -h /tmp/www & wait
"""


def role(name, flags="", **more):
    control = {"port": 8080, "path": "/cgi-bin/control"}
    env = [{"name": "FLAGS", "value": flags}]
    return {
        "name": name,
        "image": "busybox:1",
        "script": ROLE,
        "control": control,
        "env": env,
    } | more


def plain(name, script=IDLE, **more):
    return {"name": name, "image": "busybox:1", "script": script} | more


def create(pawl, name, roles, **spec):
    body = {"apiVersion": "pawl.dev/v1", "kind": "Environment", "metadata": {"name": name}}
    pawl.create(body | {"spec": {"roles": roles} | spec})


def edit(pawl, name, **spec):
    return pawl.patch("environment", name, {"spec": spec})["metadata"]["generation"]


def settled(pawl, name, phase, generation=1):
    def has_settled(environment):
        status = environment["status"]
        is_current = status["observedGeneration"] >= generation and "transition" not in status
        return is_current and status["phase"] == phase

    return pawl.wait("environment", name, has_settled)["status"]


def commands(pawl, pod):
    return [json.loads(line) for line in pawl.logs(pod).splitlines() if line.startswith("{")]


def transitions(pawl, pod):
    """Each command once, as the same id may come twice."""
    return list({c["id"]: c["transition"] for c in commands(pawl, pod)}.values())


def clear(pawl, pod, flag):
    pawl.api.raw("GET", f"{pawl.path('pod', f'{pod}:8080')}/proxy/cgi-bin/clear?{flag}")
