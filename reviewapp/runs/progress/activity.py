"""Fold a graph's stream into `Branch.activity`, which pages read. So a live page equals a reload."""

from typing import Any

from langchain_core.messages import AIMessage

from reviewapp.engine.values import to_json

_TEXT_LIMIT = 2000
_SPEAKER_LIMIT = 8
_EVENT_LIMIT = 500


def absorb(activity: dict[str, Any], namespace: tuple[str, ...], mode: str, data: Any) -> bool:
    """Return whether anything changed."""
    if mode == "custom":
        _add_event(activity.setdefault("events", []), to_json(data))
        return True
    if mode == "messages" and isinstance(data[0], AIMessage):
        _add_tokens(activity.setdefault("speaking", []), "|".join(namespace), *data)
        return True
    return False


def _add_tokens(speaking: list[dict[str, Any]], namespace: str, message: AIMessage, metadata: dict[str, Any]) -> None:
    """Keep each agent's newest message: `agent`, `text`, and the `tools` that it calls."""
    entry = next((entry for entry in speaking if entry["namespace"] == namespace), None)
    if entry is None:
        agent = metadata.get("lc_agent_name") or ""
        entry = {"namespace": namespace, "agent": to_json(agent), "message": None, "text": "", "tools": []}
        speaking.append(entry)
        del speaking[:-_SPEAKER_LIMIT]
    task = to_json(metadata.get("langgraph_checkpoint_ns") or message.id)
    if entry["message"] != task:
        entry.update(message=task, text="", tools=[])
    entry["text"] = (entry["text"] + to_json(message.text))[-_TEXT_LIMIT:]
    entry["tools"] = [*entry["tools"], *(to_json(call["name"]) for call in message.tool_calls if call["name"])][-20:]


def _add_event(events: list[Any], event: Any) -> None:
    """An event with a `type` replaces the last one of the same `type` and `id`."""
    if isinstance(event, dict) and "type" in event:
        key = event["type"], event.get("id")
        events[:] = [old for old in events if not isinstance(old, dict) or (old.get("type"), old.get("id")) != key]
    events.append(event)
    del events[:-_EVENT_LIMIT]
