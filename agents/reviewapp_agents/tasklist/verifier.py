"""Which results the verifier checks, and what its verdicts do."""

import hashlib
import heapq
import math
from collections.abc import Mapping, Sequence
from typing import Any

from langchain.tools import ToolRuntime
from langchain_core.tools import tool
from langgraph.types import Command
from pydantic import BaseModel, Field

from reviewapp_agents.tasklist import prompts
from reviewapp_agents.tasklist.crew import Report, record
from reviewapp_agents.tasklist.state import Batch
from reviewapp_agents.tasklist.worker import shown
from reviewapp_agents.tasks import Change, Task

SMALLEST_SAMPLE = 5


class Verdict(BaseModel):
    id: int
    correct: bool
    reason: str = Field("", description="What is wrong, if anything is.")


@tool
def give_verdicts(verdicts: list[Verdict], runtime: ToolRuntime[Any, Any]) -> Command[Any]:
    """Record your verdict on one or more results."""
    return record(runtime, {each.id: Report(ok=each.correct, text=each.reason) for each in verdicts})


def sample_size(total: int) -> int:
    return min(total, max(SMALLEST_SAMPLE, math.ceil(math.sqrt(total))))


def due(tasks: Sequence[Task]) -> list[Task]:
    """Return the new results of tasks that were sent back, and enough others to fill the sample."""
    done = [task for task in tasks if task["status"] == "done" and not task.get("accepted")]
    room = sample_size(len(tasks)) - sum("verdict" in task for task in tasks)
    drawn = heapq.nsmallest(room, (task for task in done if "verdict" not in task), key=_lot)
    return [task for task in done if task.get("verdict") == "wrong"] + drawn


def _lot(task: Task) -> bytes:
    """Spread over the whole list, yet the same in a replay."""
    return hashlib.sha256(f"{task['id']} {task['task']} {task.get('result')}".encode(errors="replace")).digest()


def ask_verifier(batch: Batch) -> str:
    tasks = (shown(task, result=task.get("result", "")) for task in batch["tasks"])
    return prompts.assignment(batch["instructions"], tasks)


def apply_verdicts(batch: Batch, reports: Mapping[str, Report], cause: str) -> list[Change]:
    changes: list[Change] = []
    for task in batch["tasks"]:
        said = reports.get(str(task["id"]))
        if said is None:
            # Not the worker's fault, so the work is not repeated. Nor can it be called verified.
            change = {"status": "failed", "verdict": "none", "error": f"The verifier gave no verdict. {cause}".strip()}
        elif said["ok"]:
            change = {"status": "done", "verdict": "correct"}
        else:
            status = "pending" if task.get("attempts", 0) <= batch["retries"] else "failed"
            change = {"status": status, "verdict": "wrong", "error": f"The verifier objected. {said['text']}".strip()}
        changes.append({"id": task["id"], **change})
    return changes
