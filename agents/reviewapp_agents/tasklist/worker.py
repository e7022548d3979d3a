"""A worker's assignment, and the checks on what it reports."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from langchain.tools import ToolRuntime
from langchain_core.tools import tool
from langgraph.types import Command
from pydantic import BaseModel, ConfigDict, Field

from reviewapp_agents.tasklist import prompts
from reviewapp_agents.tasklist.commands import CheckCommand, check_tool
from reviewapp_agents.tasklist.crew import Report, record
from reviewapp_agents.tasklist.evidence import lacks_evidence
from reviewapp_agents.tasklist.state import Batch
from reviewapp_agents.tasks import Change, Task, spell_out


class Outcome(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: int
    status: Literal["done", "failed"]
    result: str = Field("", description="The concrete result, or why the task failed.")


@tool
def report(outcomes: list[Outcome], runtime: ToolRuntime[Any, Any]) -> Command[Any]:
    """Record the outcome of one or more of your tasks."""
    return record(runtime, {each.id: Report(ok=each.status == "done", text=each.result) for each in outcomes})


def shown(task: Task, **more: str | None) -> dict[str, Any]:
    """Return a task as an agent or a command sees it."""
    fields = {"id": task["id"], "task": task["task"], "data": task.get("data"), **more}
    return {key: value for key, value in fields.items() if value is not None}


def ask_worker(batch: Batch) -> str:
    tasks = (shown(task, previous_error=task.get("error")) for task in batch["tasks"])
    return prompts.assignment(batch["instructions"], tasks, evidence=batch["evidence"])


class Checks:
    """Decides what becomes of each task in a batch. The worker's word is only the first condition."""

    def __init__(self, commands: Mapping[str, CheckCommand]) -> None:
        self._commands = commands
        self._run = check_tool(commands)

    def __call__(self, batch: Batch, reports: Mapping[str, Report], cause: str) -> list[Change]:
        results: dict[int, str] = {}
        errors: dict[int, str] = {}
        for task in batch["tasks"]:
            number, said = task["id"], reports.get(str(task["id"]))
            if said is None:
                errors[number] = f"The worker stopped without reporting on it. {cause}".strip()
            elif not said["ok"]:
                errors[number] = said["text"] or "The worker reported it as failed."
            else:
                results[number] = said["text"]
                asked = f"{task['task']} {spell_out(task.get('data', {}))}"
                if batch["evidence"] and (lack := lacks_evidence(number, asked, said["text"])):
                    errors[number] = lack
        claimed = [shown(task, result=results[task["id"]]) for task in batch["tasks"] if task["id"] not in errors]
        errors.update(self._command_failures(batch["command"], claimed))
        return [_change(task, results.get(task["id"]), errors.get(task["id"]), batch) for task in batch["tasks"]]

    def _command_failures(self, name: str | None, claimed: list[dict[str, Any]]) -> Iterator[tuple[int, str]]:
        if name is None or not claimed:
            return
        if name not in self._commands:
            raise ValueError(f"This run checks its tasks with the command {name!r}, which is no longer configured.")
        groups = [claimed] if self._commands[name].per == "batch" else [[task] for task in claimed]
        for group in groups:
            if failure := self._run.invoke({"name": name, "tasks": group}):
                yield from ((task["id"], failure) for task in group)


def _change(task: Task, result: str | None, error: str | None, batch: Batch) -> Change:
    attempts = task.get("attempts", 0) + 1
    status = "done" if error is None else "pending" if attempts <= batch["retries"] else "failed"
    change = {"id": task["id"], "status": status, "attempts": attempts, "result": result, "error": error}
    if task.get("verdict") != "wrong":  # any other verdict was on the old result
        change["verdict"] = None
    change["accepted"] = None
    return {key: value for key, value in change.items() if value is not None or key in task}
