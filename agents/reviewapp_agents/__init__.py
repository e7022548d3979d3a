"""What graph authors import. Nothing here needs Django or a running Reviewapp."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reviewapp_agents.corrections import Correction, current_correction, current_step
from reviewapp_agents.markers import declare, effect, idempotency_key, read

if TYPE_CHECKING:
    from reviewapp_agents.gates import Flag, Gate, Result

__all__ = [
    "Correction",
    "Flag",
    "Gate",
    "Result",
    "current_correction",
    "current_step",
    "declare",
    "effect",
    "idempotency_key",
    "read",
]


def __getattr__(name: str) -> Any:
    """Import the gates on first use: they bring in LangChain's agents, which a plain graph does without."""
    if name in ("Flag", "Gate", "Result"):
        return getattr(import_module("reviewapp_agents.gates"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
