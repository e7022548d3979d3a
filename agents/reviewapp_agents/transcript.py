"""Read tool calls and their results out of an agent's messages."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.types import Command

Exchange = tuple[ToolCall, ToolMessage]


def callee(call: ToolCall) -> str:
    """Return the subagent that a `task` call delegates to, or else the tool's name."""
    return str(call["args"].get("subagent_type", "task")) if call["name"] == "task" else call["name"]


def results(messages: Sequence[BaseMessage]) -> list[Exchange]:
    """Pair each answered tool call with its result, in order."""
    calls: dict[str | None, ToolCall] = {}
    pairs = []
    for message in messages:
        if isinstance(message, AIMessage):
            calls = {call["id"]: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and message.tool_call_id in calls:
            pairs.append((calls[message.tool_call_id], message))
    return pairs


def latest_results(messages: Sequence[BaseMessage]) -> list[Exchange]:
    """Return the results that the model has not seen yet."""
    for index in reversed(range(len(messages))):
        if isinstance(messages[index], AIMessage):
            return results(messages[index:])
    return []


def messages_in(reply: ToolMessage | Command[Any]) -> list[ToolMessage]:
    """Return the tool messages in what a tool returned."""
    if isinstance(reply, ToolMessage):
        return [reply]
    update = getattr(reply, "update", None)
    messages = update.get("messages", []) if isinstance(update, Mapping) else []
    return [message for message in messages if isinstance(message, ToolMessage)]


def refusal(call: ToolCall, reason: str) -> ToolMessage:
    """Answer a call without making it."""
    return ToolMessage(f"Refused: {reason}", tool_call_id=call["id"], name=call["name"], status="error")
