"""Work through a long list of tasks in parallel batches, with the list kept out of the orchestrator's prompt."""

from reviewapp_agents.tasklist.commands import CheckCommand, read_commands
from reviewapp_agents.tasklist.graph import create_tasklist_agent

__all__ = ["CheckCommand", "create_tasklist_agent", "read_commands"]
