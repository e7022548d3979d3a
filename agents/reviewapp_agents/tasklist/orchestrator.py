"""The agent that writes the list and sums it up. Its prompt holds the counts, and never the tasks."""

import json
import operator
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NotRequired

from deepagents.graph import DeepAgentState
from langchain.agents.middleware import ModelRequest
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import tool
from langgraph.types import Command

from reviewapp_agents.briefing import Briefing, section
from reviewapp_agents.tasklist.crew import Agent, storable
from reviewapp_agents.tasks import MAX_TASKS, Counts, as_records, count

MAX_STEPS = 400


class OrchestratorState(DeepAgentState):
    collection: NotRequired[str]
    _counts: NotRequired[Counts]
    _added: NotRequired[Annotated[list[str], operator.add]]


@tool
def add_tasks(tasks: list[str], runtime: ToolRuntime[Any, Any]) -> Command[Any] | str:
    """Add tasks to the list. Each must make sense on its own."""
    new = [text for text in map(storable, tasks) if text]
    if sum(_counts_in(runtime.state).values()) + len(new) > MAX_TASKS:
        return f"Refused: a list holds at most {MAX_TASKS:,} tasks."
    answer = ToolMessage(f"Added {len(new)}.", tool_call_id=runtime.tool_call_id)
    return Command(update={"_added": new, "messages": [answer]})


def _counts_in(state: Mapping[str, Any]) -> dict[str, int]:
    counts = dict(state["_counts"])
    counts["pending"] += len(state.get("_added", ()))
    return counts


class CountsOnly(Briefing):
    """Middleware that shows the model the counts, and hides the tasks in its own earlier calls."""

    def sections(self, state: Mapping[str, Any]) -> list[str]:
        return [section("counts", json.dumps(_counts_in(state))), *super().sections(state)]

    def _brief(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        return super()._brief(request).override(messages=[_without_tasks(each) for each in request.messages])


def _without_tasks(message: AnyMessage) -> AnyMessage:
    if not isinstance(message, AIMessage) or all(call["name"] != add_tasks.name for call in message.tool_calls):
        return message
    hidden = {"args": {"tasks": ["(not shown again)"]}}
    calls = [{**call, **hidden} if call["name"] == add_tasks.name else call for call in message.tool_calls]
    # Some providers repeat the calls in the content. Reasoning must stay, since they refuse a turn without it.
    content = message.content
    if isinstance(content, list):
        content = [block for block in content if not (isinstance(block, dict) and block.get("name") == add_tasks.name)]
    extras = {key: value for key, value in message.additional_kwargs.items() if key != "tool_calls"}
    return message.model_copy(update={"tool_calls": calls, "content": content, "additional_kwargs": extras})


def intake(state: Any) -> Command[Literal["plan", "dispatch"]]:
    """With tasks to do, the user's message is the workers' instructions. Otherwise it is the objective to plan for."""
    said = next((each.text for each in reversed(state["messages"]) if each.type == "human"), "").strip()
    has_work = any(task["status"] == "pending" for task in as_records(state["tasks"]))
    return Command(goto="plan" if said and not has_work else "dispatch", update={"instructions": said})


def plan_node(planner: Agent) -> Runnable[Any, Any]:
    def planned(result: Mapping[str, Any]) -> dict[str, Any]:
        return {"tasks": result.get("_added", []), "instructions": storable(result["messages"][-1].text)}

    return _node(planner, planned)


def summary_node(reporter: Agent) -> Runnable[Any, Any]:
    return _node(reporter, lambda result: {"messages": result["messages"][-1:]})


def _node(agent: Agent, update: Callable[[Mapping[str, Any]], dict[str, Any]]) -> Runnable[Any, Any]:
    def run(state: Mapping[str, Any]) -> dict[str, Any]:
        return update(agent.invoke(_view(state), {"recursion_limit": MAX_STEPS}))

    async def arun(state: Mapping[str, Any]) -> dict[str, Any]:
        return update(await agent.ainvoke(_view(state), {"recursion_limit": MAX_STEPS}))

    return RunnableLambda(run, arun, name=agent.name)


def _view(state: Mapping[str, Any]) -> dict[str, Any]:
    messages = [each for each in state["messages"] if each.text.strip()]
    if not messages or messages[-1].type != "human":  # providers want the user to speak last
        messages.append(HumanMessage("Work through the task list."))
    counts = count(task["status"] for task in as_records(state["tasks"]))
    return {"messages": messages, "collection": state.get("collection", ""), "_counts": counts}
