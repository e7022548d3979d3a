from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from tests.support.processes import wait_until


def test_failure_is_a_review_with_a_traceback_and_a_suggested_fork(app):
    branch = app.start("ticket", tag="t", order_id="7")
    review = app.review(branch)
    assert (app.status(branch), review["kind"], review["title"]) == ("failed", "failure", "Failed in settle")
    assert app.branch(branch)["error"] == "ValueError: could not convert string to float: '12,50'"
    assert 'float(state["amount"])' in review["payload"]["traceback"]
    assert review["suggested_fork"] == {"step": app.step_before(branch, "settle")}


def test_failure_can_be_retried_after_an_edit_or_dismissed(app, world):
    branch = app.start("ticket", tag="t", order_id="7")
    app.decide(branch)
    app.edit(branch, amount="12.50")
    assert app.status(branch) == "failed"
    app.decide(branch)
    assert (app.status(branch), app.branch(branch)["error"], world.effects) == ("done", None, ["t emailed 7"])

    other = app.start("ticket", tag="u", order_id="7")
    app.decide(other, "reject")
    assert (app.status(other), app.reviews(other)) == ("failed", [])


def test_answer_that_breaks_the_node_puts_the_run_back_in_the_queue(shapes):
    branch = shapes.start("number")
    shapes.answer(branch, "lots")
    failure = shapes.review(branch)
    assert "invalid literal" in failure["why"]
    fork = shapes.fork(branch, **failure["suggested_fork"])
    shapes.answer(fork, "3")
    assert shapes.values(fork)["n"] == 3


def test_answer_that_the_graphs_own_validator_refuses_reopens_the_question(shapes):
    branch = shapes.start("even")
    shapes.answer(branch, {"number": 3})
    review = shapes.review(branch)
    assert (shapes.status(branch), review["payload"]) == ("waiting", "An even number?")
    assert "could not be applied" in review["notice"]
    assert "must be even" in review["notice"]
    shapes.answer(review, {"number": 4})
    assert shapes.values(branch)["n"] == 4


def test_decision_on_a_graph_that_no_longer_loads_says_why_and_asks_again(app, settings, world):
    branch = app.start("refund", tag="t", amount=5)
    app.try_decide(app.review(branch), "answer", value="yes")
    config, settings.REVIEWAPP_CONFIG = settings.REVIEWAPP_CONFIG, ""
    app.work()
    failure = app.review(branch)
    assert "could not be applied" in failure["notice"]
    assert "langgraph.json" in failure["why"]
    assert app.values(branch)["amount"] == 5
    settings.REVIEWAPP_CONFIG = config
    app.decide(failure)
    assert (app.review(branch)["title"], world.effects) == ("Refund?", [])


def test_run_that_makes_no_progress_fails_and_cannot_write_later(shapes, settings, release):
    settings.REVIEWAPP_PROGRESS_TIMEOUT = 1
    branch = shapes.start("hanging")
    assert "Nothing happened for 1 seconds" in shapes.review(branch)["why"]
    release.set()
    settings.REVIEWAPP_PROGRESS_TIMEOUT = 60
    shapes.decide(branch)
    assert shapes.values(branch)["log"] == ["draft", "woke"]


def test_cancel_stops_a_running_branch(shapes, release):
    branch = shapes.post("/runs", {"graph": "hanging", "input": {}}).json()["main"]
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(lambda: (shapes.work(), connection.close()))
        wait_until(lambda: shapes.values(branch).get("log"))
        assert shapes.post(f"/branches/{branch}/cancel").json()["status"] == "cancelled"
        working.result(timeout=30)
    assert (shapes.status(branch), shapes.values(branch)["log"]) == ("cancelled", ["draft"])


def test_cancel_withdraws_the_review_and_a_finished_branch_cannot_be_cancelled(app):
    branch = app.start("refund", tag="t", amount=5)
    review = app.review(branch)
    app.send(f"/branches/{branch}/cancel")
    assert app.reviews(branch) == []
    assert "cancelled" in app.try_decide(review).json()["detail"]
    assert app.post(f"/branches/{app.start('long', steps=1)}/cancel").status_code == 409


def test_failure_names_only_the_node_that_raised(shapes, world):
    world.set_orders({"mail": "down"})
    assert shapes.review(shapes.start("flaky_sibling", tag="t"))["title"] == "Failed in flaky_send"


def test_retry_and_fork_run_a_router_that_raised_again(shapes, world):
    branch = shapes.start("bad_router")
    shapes.decide(branch)
    failure = shapes.review(branch)
    assert "nowhere" in failure["why"]
    world.set_orders({"route": "fixed"})
    fork = shapes.fork(branch, **failure["suggested_fork"])
    shapes.decide(failure)
    assert shapes.values(branch) == shapes.values(fork) == {"log": ["draft"], "n": 1}


@pytest.mark.parametrize(
    ("graph", "input", "patch"),
    [
        ("bad_reducer", {}, {"log": ["mended"]}),
        ("clashing", {}, {"n": 1}),
        ("spoilt", {"quantity": 1}, {"quantity": 2}),
    ],
)
def test_state_that_the_graph_refuses_can_be_read_forked_and_mended(shapes, graph, input, patch):
    branch = shapes.start(graph, input)
    failure = shapes.review(branch)
    assert shapes.status(branch) == "failed"
    assert shapes.status(shapes.fork(branch, **failure["suggested_fork"])) == "failed"
    assert shapes.client.get(f"/threads/{failure['run']}").json()["status"] == "error"
    shapes.edit(failure, **patch)
    shapes.decide(branch)
    assert shapes.status(branch) in ("done", "waiting")
    assert shapes.values(branch).items() >= patch.items()
