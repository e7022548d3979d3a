"""Run one library's task list on the scripted model, and print its figures as JSON. benchmarks.tasklist calls this."""

import json
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from reviewapp_agents.briefing import read_section
from reviewapp_agents.offline import Conversation, OfflineModel, call, reply

BATCH_SIZE, PARALLEL = 25, 8
CRASH_AT = 0.87
OBJECTIVE = "Double each number."


class Crash(BaseException):
    """Not an Exception, so that neither library takes it for a failed task."""


class Script:
    """Does the same work for both libraries, each through its own tools and in as few turns as they allow."""

    def __init__(self, crash_after: int | None = None) -> None:
        self.crash_after = crash_after
        self.answered: Counter[str] = Counter()
        self.calls = self.largest_prompt = 0
        self._lock = threading.Lock()

    def orchestrate(self, conversation: Conversation) -> AIMessage:
        texts = [conversation.system, conversation.request, *(message.text for message in conversation.since)]
        self.largest_prompt = max(self.largest_prompt, sum(map(len, texts)))
        self.calls += 1
        if "process_todos" in conversation.system and not conversation.since:
            return reply("", call("process_todos", instruction=OBJECTIVE))
        return reply("The list is done.")

    def work(self, conversation: Conversation) -> AIMessage:
        with self._lock:
            if self.crash_after is not None and self.answered.total() >= self.crash_after:
                raise Crash
            self.calls += 1
            if lines := read_section(conversation.request, "tasks"):
                tasks = map(json.loads, lines.split("\n"))
                return reply("", call("report", outcomes=[self._do(task["id"], task["task"]) for task in tasks]))
            if not conversation.since:
                return reply("", call("read_todos", limit=BATCH_SIZE))
            if conversation.results("write_todos"):
                return reply("My batch is done.")
            todos = json.loads(conversation.since[-1].text)["todos"]
            return reply("", *(call("write_todos", **self._do(todo["id"], todo["content"])) for todo in todos))

    def _do(self, key: Any, text: str) -> dict[str, Any]:
        self.answered[text] += 1
        return {"id": key, "status": "done", "result": str(2 * int(text.split()[-1]))}


class Run:
    def __init__(self, library: str, size: int, script: Script) -> None:
        self.size, self.saver = size, InMemorySaver()
        tasks: Any = [f"Double {number}" for number in range(size)]
        shared = {"worker_model": OfflineModel(rule=script.work), "batch_size": BATCH_SIZE, "checkpointer": self.saver}
        model = OfflineModel(rule=script.orchestrate)
        if library == "deepflow":
            import deepflow

            self.graph = deepflow.create_tasklist_agent(model, max_workers=PARALLEL, **shared)
            tasks = deepflow.make_todos(tasks)
        else:
            from reviewapp_agents.tasklist import create_tasklist_agent

            self.graph = create_tasklist_agent(model=model, parallel=PARALLEL, **shared)
        self.input = {"messages": [("user", OBJECTIVE)], "tasks": tasks}

    def finish(self, given: Any) -> None:
        tasks = self.graph.invoke(given, {"configurable": {"thread_id": "1"}}, durability="sync")["tasks"]
        statuses = Counter(task["status"] for task in (tasks.values() if isinstance(tasks, dict) else tasks))
        if statuses != {"done": self.size}:
            raise RuntimeError(f"The list ended as {statuses}.")

    @property
    def stored_bytes(self) -> int:
        return _bytes_in([self.saver.storage, self.saver.writes, self.saver.blobs])


def _bytes_in(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(_bytes_in, value))
    return len(value) if isinstance(value, bytes) else 0


def measure(library: str, size: int) -> dict[str, float]:
    script = Script()
    run = Run(library, size, script)
    started = time.perf_counter()
    run.finish(run.input)
    seconds = time.perf_counter() - started

    crashing = Script(crash_after=int(CRASH_AT * size))
    crashed = Run(library, size, crashing)
    with suppress(Crash):
        crashed.finish(crashed.input)
    crashing.crash_after = None
    crashed.finish(None)
    return {
        "Time (s)": seconds,
        "Stored (kB)": run.stored_bytes / 1000,
        "Model calls": script.calls,
        "Orchestrator's largest prompt (chars)": script.largest_prompt,
        f"Tasks done twice after a crash at {CRASH_AT:.0%}": crashing.answered.total() - size,
    }


if __name__ == "__main__":
    measure(sys.argv[1], 50)  # so that imports are not counted
    print(json.dumps([measure(sys.argv[1], int(size)) for size in sys.argv[2:]]))
