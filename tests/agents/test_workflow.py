"""The workflow in a plain script."""

from unittest.mock import ANY

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from reviewapp_agents.search import search_tool
from reviewapp_agents.workflow import create_workflow
from reviewapp_agents.workflow.planner import PlanningFailed
from tests.agents.library import APPROVE, APPROVE_CALL, NEW_FARE, OLD_FARE, TIDES, Library, Thread
from tests.agents.workflows import Script, steps

BOTH = pytest.mark.parametrize("streaming", [False, True], ids=["invoke", "astream"])
script = Script()


@pytest.fixture(scope="module")
def compiled():
    return script.graph(checkpointer=InMemorySaver())


@pytest.fixture
def graph(compiled):
    script.reset()
    return compiled


def answer(thread):
    return thread.values["messages"][-1].text


@BOTH
def test_slow_step_holds_up_only_what_depends_on_it(graph, streaming):
    waiting = "; ".join(f"w{number}<slow" for number in range(8))
    Thread(graph, streaming=streaming).ask(f"slow; {waiting}; a; b<a; release<b")
    assert script.worked[:4] == ["a", "b", "release", "slow"]


def test_step_gets_only_its_assignment_and_its_dependencies_results(graph):
    thread = Thread(graph).ask("a; b; c<a; d<c,b")
    assert script.requests["a"] == "a step"
    assert [f"{name} result" in script.requests["d"] for name in "abc"] == [False, True, True]
    assert [message.text for message in thread.values["messages"]] == ["a; b; c<a; d<c,b", "d result"]


def test_events(graph):
    events = [data for _, mode, data in Thread(graph, streaming=True).ask("a; b<a").events if mode == "custom"]
    assert events[1:] == [
        {"type": "plan", "steps": steps("a; b<a")},
        {"type": "step_started", "id": "a"},
        {"type": "step_settled", "id": "a", "status": "done", "result": "a result", "stamp": ANY},
        {"type": "step_started", "id": "b"},
        {"type": "step_settled", "id": "b", "status": "done", "result": "b result", "stamp": ANY},
        {"type": "workflow_done", "result": "b result"},
    ]


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        ("a<b; b<a", "cycle: a → b → a"),
        ("a<a", "cycle: a → a"),
        ("a<ghost", "depends on 'ghost', which is not in the plan"),
        ("; ".join(f"s{number}" for number in range(13)), "13 steps, and the limit is 12"),
        ("a; a", "More than one step has the id 'a'"),
        ("a:b", "unlike 'a:b'"),
    ],
)
def test_bad_plan_goes_back_with_the_reason(graph, plan, reason):
    assert answer(Thread(graph).ask(f"{plan} | good")) == "good result"
    assert reason in script.feedback[0]
    assert script.worked == ["good"]


def test_planner_that_never_gets_it_right_fails(graph):
    with pytest.raises(PlanningFailed, match="cycle"):
        Thread(graph).ask("a<a")


def test_rejected_plan_runs_nothing(graph):
    thread = Thread(graph).ask("a", review_plan=True)
    assert thread.question["plan"] == steps("a")
    assert answer(thread.answer({"type": "reject", "message": "No."})) == "A reviewer rejected this: No."
    assert script.worked == []


def test_input_cannot_turn_off_the_authors_gate():
    script.reset()
    thread = Thread(script.graph(review_plan=True, checkpointer=InMemorySaver())).ask("a", review_plan=False)
    assert script.worked == []
    assert answer(thread.answer(APPROVE)) == "a result"


@BOTH
def test_gated_tool_pauses_only_its_own_line_of_steps(graph, streaming):
    thread = Thread(graph, streaming=streaming).ask("a; send1<a; send2; b<send1; c<send2; d<a; z<b,c,d")
    assert (len(thread.interrupts), sorted(script.worked), script.sent) == (2, ["a", "d"], [])
    thread.answer(APPROVE_CALL)
    assert len(thread.interrupts) == len(script.sent) == 1
    assert script.worked[2:] in (["send1", "b"], ["send2", "c"])
    assert answer(thread.answer(APPROVE_CALL)) == "z result"
    assert sorted(script.worked) == ["a", "b", "c", "d", "send1", "send2", "z"]
    assert sorted(script.sent) == ["send1", "send2"]


@BOTH
def test_failure_loses_no_finished_step(graph, streaming):
    thread = Thread(graph, streaming=streaming)
    with pytest.raises(RuntimeError, match="worker broke"):
        thread.ask("fail; a; b<a; z<fail,b")
    assert script.worked == ["a", "b"]
    script.broken = False
    thread.send(None)
    assert script.worked == ["a", "b", "fail", "z"]


def test_offline_model_plans_from_the_objective_and_quotes_current_documents():
    graph = create_workflow(tools=[search_tool(Library())])
    objective = "How high are spring tides? Then find the ferry fare."
    state = graph.invoke({"messages": [{"role": "user", "content": objective}]})
    assert {step["id"]: step["depends_on"] for step in state["plan"]} == {
        "spring-tides": [],
        "ferry-fare": ["spring-tides"],
        "answer": ["spring-tides", "ferry-fare"],
    }
    assert [text in state["messages"][-1].text for text in (TIDES, NEW_FARE, OLD_FARE)] == [True, True, False]
