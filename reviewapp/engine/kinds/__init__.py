"""One small class for each kind of question. Each recognises, describes, validates and answers its own."""

from typing import Any

from reviewapp.engine.kinds.base import Answer, Flag, Kind, ProposedCall
from reviewapp.engine.kinds.gates import FactCheck, Gate
from reviewapp.engine.kinds.inbox import Inbox
from reviewapp.engine.kinds.pauses import Breakpoint, Failure, HeldEffect
from reviewapp.engine.kinds.question import Question
from reviewapp.engine.kinds.tool_calls import ToolCall, ToolCalls

__all__ = [
    "NAMES",
    "Answer",
    "Breakpoint",
    "FactCheck",
    "Failure",
    "Flag",
    "Gate",
    "HeldEffect",
    "Inbox",
    "Kind",
    "ProposedCall",
    "Question",
    "ToolCall",
    "ToolCalls",
    "load",
    "recognise",
]

NAMES = ("fact_check", "tool_calls", "inbox", "question", "breakpoint", "failure", "effect")

_RAISED_BY_GRAPHS = (FactCheck, Gate, ToolCalls, ToolCall, Inbox, Question)
_RAISED_BY_US: dict[str, type[Kind]] = {kind.name: kind for kind in (Breakpoint, Failure, HeldEffect)}


def recognise(payload: Any) -> type[Kind]:
    """Classify a graph's own interrupt. No payload can pass for a breakpoint, a failure or a held effect."""
    return next(kind for kind in _RAISED_BY_GRAPHS if kind.recognises(payload))


def load(name: str, payload: Any, response_schema: Any = None, tool_schemas: dict[str, Any] | None = None) -> Kind:
    kind = _RAISED_BY_US.get(name) or recognise(payload)
    return kind(payload, response_schema, tool_schemas or {})
