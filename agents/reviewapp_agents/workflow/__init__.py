"""An agent that plans a graph of steps for its objective, and runs each step as a subagent."""

from reviewapp_agents.workflow.agent import create_workflow

__all__ = ["create_workflow"]
