"""The graphs that are always there. Each is built on first use, because its imports are slow."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from reviewapp_agents.knowledge import SAMPLE_COLLECTION
from reviewapp_agents.models import configured_model, model_name

if TYPE_CHECKING:
    from langgraph.graph.state import CompiledStateGraph

    Graph = CompiledStateGraph[Any, Any, Any, Any]

__all__ = ["DEMOS", "GRAPHS", "model_name"]


def research() -> "Graph":
    """Researches a question in your documents, has its sources checked, and writes a cited report."""
    from reviewapp.knowledge.search import PostgresKnowledgeBase

    from reviewapp_agents.research import create_research_agent

    return create_research_agent(PostgresKnowledgeBase(), configured_model())


GRAPHS: dict[str, Callable[[], "Graph"]] = {
    "research": research,
}

DEMOS: dict[str, dict[str, Any]] = {
    "research": {
        "messages": [
            {
                "role": "user",
                "content": "How long are the newest context windows? What can video generation do now? "
                "What does inference cost per million tokens?",
            }
        ],
        "collection": SAMPLE_COLLECTION,
        "cutoff": "2025-01-01",
    },
}
