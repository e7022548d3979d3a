"""Turn whatever a graph holds into JSON that Postgres can store and a page can show."""

import dataclasses
import datetime
import math
from collections import deque
from collections.abc import Mapping
from enum import Enum
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from reviewapp.jsonvalues import MAX_DEPTH, storable_text


def to_json(value: Any, *, ids: bool = True, depth: int = 0) -> Any:
    """Without `ids`, messages lose what differs from one attempt to the next, so that they can be compared."""
    if isinstance(value, Enum):
        value = value.value
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, str):
        return storable_text(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if depth > 2 * MAX_DEPTH:
        return "…"
    if isinstance(value, BaseMessage) and not ids:
        calls = [[call["name"], call["args"]] for call in getattr(value, "tool_calls", ())]
        value = {"type": value.type, "content": _without_ids(value.content), "tool_calls": calls}
    elif isinstance(value, BaseModel):
        value = dict(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {storable_text(str(key)): to_json(item, ids=ids, depth=depth + 1) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if isinstance(value, list | tuple | deque):
        return [to_json(item, ids=ids, depth=depth + 1) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return storable_text(value.decode(errors="backslashreplace"))
    if str(value) == object.__repr__(value):
        return f"<{type(value).__name__}>"  # the default would show an address, which differs every time
    return storable_text(str(value))


def _without_ids(content: Any) -> Any:
    if isinstance(content, str):
        return content
    transient = ("id", "call_id", "tool_use_id", "index", "partial_json")
    return [
        {key: item for key, item in block.items() if key not in transient} if isinstance(block, dict) else block
        for block in content
    ]
