"""The agent that writes the plan. A plan that cannot run goes back to it, with the reason."""

from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentState, before_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import tool
from langgraph.runtime import Runtime

from reviewapp_agents.briefing import Briefing
from reviewapp_agents.malformed import AskAgain
from reviewapp_agents.plans import Step, checked
from reviewapp_agents.transcript import results

ATTEMPTS = 4
SUBMIT = "submit_plan"
PLANNER_PROMPT = f"""\
You plan how to reach the user's latest objective, as a graph of steps. Always answer by calling {SUBMIT}.

Each step is done by a worker who sees only its assignment and the results of the steps that it depends on. Steps
that do not depend on each other run at the same time, so add a dependency only where a result is needed. End with one
step that nothing depends on: its result is the answer to the user.
"""


class PlanningFailed(Exception):
    pass


def create_planner(model: BaseChatModel, *, max_steps: int, tool_names: Sequence[str]) -> Runnable[Any, Any]:
    @tool(SUBMIT, response_format="content_and_artifact")
    def submit(steps: list[Step]) -> tuple[str, list[Step] | None]:
        """Submit the plan."""
        try:
            return "Accepted.", checked(steps, max_steps)
        except ValueError as problem:
            return f"{problem}. Correct that, and submit the whole plan again.", None

    @before_model(can_jump_to=["end"])
    def stop(state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        tried = results(state["messages"])
        return {"jump_to": "end"} if len(tried) >= ATTEMPTS or any(result.artifact for _, result in tried) else None

    limits = f"Use at most {max_steps} steps. The workers' tools: {', '.join(tool_names) or 'none'}."
    return create_agent(
        model,
        [submit],
        system_prompt=f"{PLANNER_PROMPT}\n{limits}",
        middleware=[stop, Briefing(), AskAgain()],
        name="planner",
    )


def accepted_plan(messages: Sequence[BaseMessage]) -> list[Step]:
    """Return the plan from the planner's messages."""
    for _, result in results(messages):
        if result.artifact:
            return list(result.artifact)
    raise PlanningFailed(f"The planner gave no plan that can run. It ended with: {messages[-1].text}")
