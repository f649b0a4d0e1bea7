"""The page of `kubectl pawl ui`, used in headless Chromium as a person would use it."""

import json

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from stores import claim, store

from harness import EXAMPLES, eventually, pawl_object, workflow
from harness.browser import Page, start_chromium

MARKUP = "<img src=x onerror=document.title=1>"
QUICK = {"steps": [{"name": "a", "sleep": "1ms"}]}


def node(step, phase=None):
    return f".node[data-step={step}]" + (f"[data-phase={phase}]" if phase else "")


def heading(phase):
    return f".page-head [data-phase={phase}]"


@pytest.fixture(scope="session")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def serve(chromium, namespace):
    """Starts a server with the given flags. The test fails if its page throws."""
    pages = []

    def start(*flags):
        pages.append(Page(chromium, namespace, *flags))
        return pages[-1]

    yield start
    print(pages[-1].report())
    errors = pages[-1].errors()
    chromium.get("about:blank")
    for page in pages:
        page.stop_server()
    assert errors == []


@pytest.fixture
def page(pawl, serve):
    return serve()


def test_runs_arrive_live_and_are_filtered(pawl, page):
    page.open("runs")
    page.find(".notice", f"No runs in {pawl.name}")
    pawl.submit("fine", QUICK)
    waiting = workflow("waiting", {"steps": [{"name": "ask", "gate": {"message": MARKUP}}]})
    waiting["metadata"]["labels"] = {"team": "ml"}
    pawl.create(waiting)
    page.find("[data-run=fine][data-phase=Succeeded]")
    page.find("[data-run=waiting]", MARKUP)
    assert not page.matching("main img")

    page.click(".chip", "Succeeded")
    page.shows("[data-run] a", ["fine"])
    page.driver.refresh()
    page.shows("[data-run] a", ["fine"])
    page.fill("[aria-label^=Labels]", "team=ml")
    page.find(".notice", "No run matches")
    page.click(".chip", "Succeeded")
    page.shows("[data-run] a", ["waiting"])

    page.open("runs", q="FIN")
    page.shows("[data-run] a", ["fine"])
    page.click("[data-run] a")
    page.find(heading("Succeeded"))
    pawl.delete("workflow", "fine")
    page.find(".notice", "Not found")


def test_a_run_is_started_from_a_form_approved_and_seen_to_end(pawl, page):
    template = {
        "requiredParams": ["day"],
        "params": {"tag": "x", "sizes": [1], "publish": False},
        "steps": [
            {"name": "ask", "gate": {"message": "Ship it?"}},
            {"name": "ship", "after": ["ask"], "sleep": "1ms"},
        ],
        "outputs": {"target": "steps.ask.outputs.value"},
    }
    triggers = [{"cron": {"schedule": "0 0 29 2 *"}, "params": {"day": "trigger.date"}}]
    pawl.create(pawl_object("Pipeline", "ship", {"template": template, "triggers": triggers}))
    page.open("pipelines")
    page.find("[data-name=ship]", "0 0 29 2 *")
    page.click("[data-name=ship] a")
    page.find(".facts", "next tick in")
    page.click("button", "Start a run")
    page.fill("[name=day]", "@monday")
    page.find("dialog .equivalent code", """-p 'day="@monday"'""")
    page.fill("[name=tag]", "007")
    page.fill("[name=sizes]", "[1, 2")
    page.click("dialog [type=submit]")
    page.find("dialog [role=alert]", "sizes")
    page.fill("[name=sizes]", "[1, 2]")
    page.confirm("[1, 2]")

    page.find(".advice", "Ship it?")
    [run] = pawl.list("workflows")
    assert run["spec"]["params"] == {"day": "@monday", "tag": "007", "sizes": [1, 2]}
    name = run["metadata"]["name"]
    page.click(".page-head button", "Approve")
    page.fill("[name=value]", "prod")
    page.confirm("prod")
    page.find(node("ship", "Succeeded"))
    assert pawl.succeeded(name)["status"]["outputs"] == {"target": "prod"}

    page.click(".tabs a", "Timeline")
    page.find(".critical-path", "ask › ship")
    page.open("pipelines", "ship")
    page.click(".run-grid [data-step=ship] [data-phase=Succeeded]")
    page.find(".panel h2", "ship")


def test_a_log_is_followed_and_searched_and_its_step_restarted(pawl, page):
    script = f"seq 5000; echo '{MARKUP}'; echo \"attempt $PAWL_ATTEMPT\"; "
    script += "trap exit TERM; sleep 600 & wait"
    pawl.submit("talk", {"steps": [{"name": "a", "script": script}]})
    page.open("runs", "talk", step="a", pane="log")
    page.find(".log-line", "attempt 1")
    page.find(".log-line", MARKUP)
    assert not page.matching("main img")
    assert len(page.matching(".log-line")) < 100

    page.click(".panel button", "Restart")
    page.confirm("kubectl pawl restart talk a")
    page.find(".log-line", "attempt 2")
    Select(page.find("[aria-label=Attempt]")).select_by_visible_text("All attempts")
    page.find(".log[data-lines='10004']")
    page.click(".panel .tabs a", "Overview")
    page.click(".attempts li:last-child a", "Log")
    page.find(".log[data-lines='5002']", "attempt 1")

    page.fill("[aria-label='Search the log']", "777")
    page.find(".log [role=status]", "1 of 5")
    page.shows(".log-line[aria-current=true]", ["777"])
    page.press(Keys.ENTER)
    page.shows(".log-line[aria-current=true]", ["1777"])
    page.click(".panel .tabs a", "Definition")
    page.find(".panel pre", "seq 5000")


def test_a_rejected_run_says_why_and_is_retried_after_its_plan(pawl, page):
    steps = [{"name": "a", "sleep": "1ms"}, {"name": "ask", "after": ["a"], "gate": {}}]
    pawl.submit("first", {"steps": steps})
    page.open("runs", "first")
    page.click(".page-head button", "Reject")
    page.confirm("kubectl pawl reject first ask")
    page.find(heading("Failed"))
    page.find(".advice", "Rejected")

    page.click(".page-head button", "Retry")
    page.shows(".plan .badge", ["reuse", "run"])
    page.click("[aria-label='Run a again']")
    page.shows(".plan .badge", ["run", "run"])
    assert len(pawl.list("workflows")) == 1
    page.confirm("--from")
    page.find(".facts", "resumes first")
    [again] = [run for run in pawl.list("workflows") if run["metadata"]["name"] != "first"]
    assert again["spec"]["rerun"] == ["a"]


def test_a_run_is_steered_by_keyboard_and_cancelling_asks_first(pawl, page):
    inner = [
        {"name": "one", "sleep": "1h"},
        {"name": "two", "gate": {}},
        {"name": "three", "sleep": "1h"},
    ]
    steps = [{"name": "a", "sleep": "1ms"}]
    steps += [{"name": "sub", "after": ["a"], "workflow": {"steps": inner}}]
    pawl.submit("nest", {"steps": steps})
    page.open("runs", "nest")
    page.find(node("sub") + " button")
    page.find(node("a") + " a").send_keys(Keys.ARROW_RIGHT)
    page.find(node("sub") + " a:focus")
    page.press(Keys.TAB, Keys.ENTER)
    page.find(node("one"))
    page.driver.refresh()
    page.find(node("one") + " a").send_keys(Keys.ENTER)
    page.click(".panel button", "Skip")
    page.confirm("kubectl pawl skip")
    page.find(node("one", "Skipped"))
    page.find(".panel").send_keys(Keys.ESCAPE)
    page.gone(".panel")
    page.click(".page-head button", "Approve")
    page.confirm("kubectl pawl approve nest-sub-")
    page.find(node("two", "Succeeded"))

    for verb, is_suspended in (("Suspend", True), ("Resume", False)):
        page.click(".page-head button", verb)
        page.confirm(f"kubectl pawl {verb.lower()}")
        assert bool(pawl.get("workflow", "nest")["spec"].get("suspend")) == is_suspended

    page.click(".page-head button", "Cancel")
    page.find("dialog", "unfinished work is lost")
    page.press(Keys.ENTER)
    page.gone("dialog")
    assert "cancel" not in pawl.get("workflow", "nest")["spec"]
    page.click(".page-head button", "Cancel")
    page.confirm("kubectl pawl cancel nest")
    page.find(heading("Aborted"))


def test_a_gate_is_chosen_among_several_and_a_replaced_run_is_not_approved(pawl, page):
    spec = {"steps": [{"name": name, "gate": {}} for name in ("one", "two")]}
    pawl.submit("twin", spec)
    page.open("runs", "twin")
    page.click(".page-head button", "Answer a gate")
    page.shows(".gates strong", ["one", "two"])
    page.click(".gates li:last-child button", "Approve")
    page.confirm("kubectl pawl approve twin two")

    page.click(".page-head button", "Approve")
    page.find("dialog", "Approve one?")
    pawl.delete("workflow", "twin")
    pawl.wait_gone("workflow", "twin")
    pawl.submit("twin", spec)
    page.click("dialog [type=submit]")
    page.find("dialog [role=alert]", "has been replaced")

    # A refusal is told even if the dialog was closed before it came.
    buttons = page.find("dialog [type=submit]"), page.find("dialog button", "Go back")
    page.driver.execute_script("for (const button of arguments) button.click()", *buttons)
    page.find(".toast.bad", "has been replaced")
    assert "signals" not in pawl.get("workflow", "twin")["spec"]


def test_a_retry_with_the_present_template_asks_for_its_new_params(pawl, page):
    pawl.create(pawl_object("Pipeline", "p", {"template": QUICK}))
    pawl.run("first", {"pipeline": "p"})
    pawl.patch("pipeline", "p", {"spec": {"template": {"requiredParams": ["day"]}}})
    page.open("runs", "first")
    page.click(".page-head button", "Retry")
    page.click("dialog label", "Use the present template")
    page.fill("[name=day]", "monday")
    page.confirm("--latest -p day=monday")
    page.find(".facts", "resumes first")
    page.click(".tabs a", "Details")
    page.find(".pairs", "monday")


def test_a_matrix_has_a_map_grouped_errors_and_a_sorted_table(pawl, page):
    pawl.submit(
        "grid",
        """
        steps:
        - name: fit
          forEach: {matrix: {size: [10, 9], kind: [good, bad]}, failurePolicy: Finish}
          inputs: {SIZE: item.size, KIND: item.kind}
          script: echo "fitting $SIZE"; test $KIND = good && echo "loss=$SIZE" >> "$PAWL_OUTPUT"
          outputs: {loss: int}
        """,
    )
    page.open("runs", "grid", step="fit")
    page.find(heading("Failed"))
    page.find(".panel .error-groups", "2 items")
    losses = ".item-table [data-index]:nth-child(-n + 2) > :last-child"
    page.click(".item-table button", "loss")
    page.shows(losses, ["9", "10"])
    page.click(".item-table button", "loss")
    page.shows(losses, ["10", "9"])

    page.find(".item-map").send_keys(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    page.find(".map-caption", "Item 1:")
    page.press(Keys.ENTER)
    page.find(".panel h2", "fit[1]")
    page.click(".panel .tabs a", "Log")
    page.find(".log-line", "fitting")


def test_a_queue_shows_who_holds_and_waits_and_read_only_offers_no_action(pawl, serve):
    pawl.create(pawl_object("Queue", "gpu", {"slots": 1}))
    spec = {"queue": "gpu", "steps": [{"name": "a", "sleep": "1h"}]}
    pawl.submit("holder", spec)
    page = serve("--read-only")
    page.open("queues")
    page.click("[data-name=gpu] a")
    page.shows("[aria-label=Holders] a", ["holder"])
    pawl.submit("waiter", spec)
    page.shows("[aria-label=Waiters] a", ["waiter"])
    page.find("button:disabled", "Suspend")
    page.click("[aria-label=Holders] a")
    page.find("button:disabled", "Cancel")
    assert not page.matching(".actions button:enabled")

    pawl.run("done", QUICK)
    page.open("runs", "done")
    page.click(".page-head button", "Retry")
    page.shows(".plan .badge", ["reuse"])
    page.find("dialog [type=submit]:disabled")


def test_the_page_says_what_is_forbidden_and_when_its_server_has_gone(namespace, serve, tmp_path):
    token = namespace.kubectl("create", "token", "default").stdout.strip()
    config = json.loads(namespace.kubectl("config", "view", "--flatten", "-o=json").stdout)
    config["users"][0]["user"] = {"token": token}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    page = serve(f"--kubeconfig={tmp_path / 'kubeconfig'}")
    page.open("runs")
    page.find(".notice", "You may not see this")
    page.server.terminate()
    page.find(".outage", "connection to kubectl pawl ui is lost")


@pytest.mark.slow
def test_files_are_shown_and_downloaded_and_run_no_script(pawl, helper_image, page, tmp_path):
    script = "<script>document.title=1</script>"
    texts = {
        "table": f'name,note\n"a, b",{script}\n',
        "plot": f'<svg xmlns="http://www.w3.org/2000/svg" width="70" height="9">{script}</svg>',
        "report": f"<html>{script}</html>",
        "nothing": "",
    }
    lines = [f"printf %s '{text}' > /pawl/outputs/{name}" for name, text in texts.items()]
    step = {"name": "a", "script": "\n".join(lines), "outputs": dict.fromkeys(texts, "file")}
    pawl.apply(claim("data", "local"), store(claimName="data"))
    pawl.submit("make", {"steps": [step]})
    page.open("runs", "make", step="a")

    page.click(".file button", "table")
    page.shows("dialog [role=cell]", ["a, b", script])
    page.press(Keys.ESCAPE)
    page.click(".file button", "plot")
    eventually(lambda: page.find("dialog img").get_property("naturalWidth") == 70)
    page.press(Keys.ESCAPE)
    page.click(".file button", "nothing")
    page.find("dialog .notice", "This file is empty")
    page.press(Keys.ESCAPE)
    page.click(".file button", "report")
    page.shows("dialog .log-line", [texts["report"]])
    assert page.driver.title == "make · Runs · Pawl"

    behaviour = {"behavior": "allow", "downloadPath": str(tmp_path)}
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
    page.click("dialog a", "Download")
    eventually((tmp_path / "report").exists)
    assert (tmp_path / "report").read_text() == texts["report"]


@pytest.mark.slow
def test_a_log_is_read_from_the_store_once_its_pod_has_gone(pawl, helper_image, page):
    pawl.apply(claim("data", "local"), store(claimName="data", logs=True))
    pawl.submit("kept", {"steps": [{"name": "a", "script": "echo kept for later"}]})
    pawl.completed("kept")
    pawl.kubectl("delete", "pods", "--selector=pawl.dev/workflow=kept")
    page.open("runs", "kept", step="a", pane="log")
    page.shows(".log-line", ["kept for later"])


@pytest.mark.slow
def test_an_environment_is_restarted_and_walked_down(pawl, page):
    pawl.apply(EXAMPLES / "load-test.yaml")
    page.open("environments")
    page.click("[data-name=load-test] a")
    page.find("[aria-label=source]", "3/3 ready")
    page.find("[aria-label=Hooks] [data-phase=Succeeded]")
    page.click(".page-head button", "Restart")
    page.confirm('"restart"')
    page.find(".page-head", "run 2")
    page.click(".ladder button", "Standby")
    page.find("dialog", "pods are deleted")
    page.confirm("Standby")
    page.find(".ladder [aria-current=true]", "Standby")
    assert pawl.get("environment", "load-test")["status"]["phase"] == "Standby"


@pytest.mark.slow
def test_the_largest_graph_and_fan_out_draw_only_what_is_in_view(pawl, page):
    steps = [{"name": "s0", "forEach": {"count": 1_000_000, "parallelism": 1}}]
    steps[0]["script"] = "trap exit TERM; sleep 600 & wait"
    steps += [{"name": f"s{n}", "after": [f"s{n // 2}"], "sleep": "1ms"} for n in range(1, 2500)]
    pawl.submit("large", {"steps": steps})
    page.open("runs", "large")
    page.find(".graph[data-steps='2500']")
    page.fill("[aria-label='Find a step']", "s2499")
    page.find(node("s2499"))
    assert len(page.matching(".node")) < 300

    page.open("runs", "large", step="s0")
    page.find(".item-map[data-total='1000000']").send_keys(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    page.press(Keys.ENTER)
    page.find(".map-caption", "Items 2,000 to 3,999")
    page.find(".item-table .virtual").send_keys(Keys.END)
    page.find(".item-table [data-index='999999']")

    page.open("runs", "large", step="s0", pane="overview")
    before = page.find(node("s0")).rect["y"]
    drag = ActionChains(page.driver).drag_and_drop_by_offset(page.find(node("s0")), 0, 50)
    drag.perform()
    eventually(lambda: round(page.find(node("s0")).rect["y"] - before) == 50)


@pytest.mark.slow
@pytest.mark.exclusive
def test_the_page_rides_out_an_outage_of_the_api_server(pawl, page):
    pawl.run("before", QUICK)
    page.open("runs")
    page.find("[data-run=before]")
    pawl.cluster.control("stop", "apiserver")
    try:
        page.find(".outage", "The API server does not answer")
        assert page.matching("[data-run=before]")
    finally:
        pawl.cluster.control("start", "apiserver")
    page.gone(".outage")
    pawl.submit("after", QUICK)
    page.find("[data-run=after][data-phase=Succeeded]")
