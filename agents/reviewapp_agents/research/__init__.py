"""A research agent whose findings are fact-checked, and seen by a reviewer, before it may write its report."""

from reviewapp_agents.research.agent import create_research_agent

__all__ = ["create_research_agent"]
