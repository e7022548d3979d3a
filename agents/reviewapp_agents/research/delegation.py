"""Keep the findings in step with the coordinator's `task` calls."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from deepagents.backends.utils import create_file_data
from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command, Overwrite

from reviewapp_agents.briefing import section
from reviewapp_agents.corrections import current_step
from reviewapp_agents.gates import ToolReply
from reviewapp_agents.knowledge import KnowledgeBase
from reviewapp_agents.research.evidence import Evidence
from reviewapp_agents.research.findings import read_doubts, read_findings
from reviewapp_agents.research.state import CHECKER, NOTES, SPECIALIST, parse_cutoff
from reviewapp_agents.transcript import callee, messages_in, refusal


class Delegation(AgentMiddleware[Any, Any, Any]):
    """Records what a specialist cites, and hands all of it to the fact-checker, whatever the coordinator wrote."""

    def __init__(self, knowledge: KnowledgeBase) -> None:
        self.knowledge = knowledge

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """Start a round: each new request is researched, checked and approved afresh."""
        parse_cutoff(state.get("cutoff"))
        return {"findings": Overwrite([]), "_doubts": Overwrite([]), "_approval": None, "todos": []}

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolReply]) -> ToolReply:
        if request.tool_call["name"] != "task":
            return handler(request)
        assigned = self._assign(request)
        return assigned if isinstance(assigned, ToolMessage) else self._record(request, handler(assigned))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolReply]]
    ) -> ToolReply:
        if request.tool_call["name"] != "task":
            return await handler(request)
        assigned = await asyncio.to_thread(self._assign, request)
        if isinstance(assigned, ToolMessage):
            return assigned
        return await asyncio.to_thread(self._record, request, await handler(assigned))

    def _assign(self, request: ToolCallRequest) -> ToolCallRequest | ToolMessage:
        call = request.tool_call
        if callee(call) != CHECKER:
            return request
        turn = next(message for message in reversed(request.state["messages"]) if isinstance(message, AIMessage))
        delegated = [other for other in turn.tool_calls if other["name"] == "task"]
        if any(callee(other) == SPECIALIST for other in delegated):
            return refusal(call, f"research is still running. Call {CHECKER} once it has finished.")
        if next((other["id"] for other in delegated if callee(other) == CHECKER), call["id"]) != call["id"]:
            return refusal(call, f"one call to {CHECKER} checks all the findings.")
        numbered = [
            {"number": number, **{key: value for key, value in finding.items() if key != "step"}}
            for number, finding in enumerate(Evidence(self.knowledge, request.state).findings(), 1)
        ]
        listing = section("findings", json.dumps(numbered, ensure_ascii=False, indent=1))
        description = f"{call['args'].get('description', '')}\n\n{listing}"
        return request.override(tool_call={**call, "args": {**call["args"], "description": description}})

    def _record(self, request: ToolCallRequest, reply: ToolReply) -> ToolReply:
        if not isinstance(reply, Command) or not isinstance(reply.update, dict):
            return reply  # the call was invalid, and no subagent ran
        evidence = Evidence(self.knowledge, request.state)
        text = "\n".join(message.text for message in messages_in(reply))
        update: dict[str, Any]
        if callee(request.tool_call) == CHECKER:
            update = {"_doubts": read_doubts(text, evidence.findings()), "_approval": None}
        else:
            topic = " ".join(request.tool_call["args"]["description"].split())
            found = read_findings(text, evidence.exists)
            name = "-".join(re.findall(r"\w+", topic.casefold()))[:80] or "topic"
            update = {
                "findings": [{**finding, "topic": topic, "step": current_step()} for finding in found],
                "_approval": None,
                "files": {f"{NOTES}{name}.md": create_file_data(f"# {topic}\n\n{text}\n")},
            }
        return replace(reply, update={**reply.update, **update})
