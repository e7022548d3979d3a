"""The memory of a web process and a worker after 5,000 runs, against that after 500.

Each run is started, paused, decided and finished through the JSON API. One in twenty is a deep agent.
"""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.support.processes import CHECKOUT, wait_until
from tests.support.stack import Stack

FEW, MANY = 500, 5000
BATCH = 100
TARGET = 1.2


def start(stack: Stack, number: int) -> None:
    if number % 20:
        stack.api.start("refund", {"tag": str(number), "amount": number})
    else:
        stack.api.start("batch", {"messages": [{"role": "user", "content": str(number)}]})


def decide(stack: Stack, review: dict[str, object]) -> None:
    if review["kind"] == "question":
        stack.api.decide(review, "answer", value="yes")
    else:
        stack.api.decide(review)


def complete_runs(stack: Stack, numbers: range) -> None:
    def rest() -> None:
        busy = "SELECT 1 FROM runs_branch WHERE status IN ('queued', 'running') LIMIT 1"
        wait_until(lambda: not stack.sql(busy), "the batch", timeout=900, interval=0.5)

    with ThreadPoolExecutor(10) as clients:
        for first in numbers[::BATCH]:
            list(clients.map(lambda number: start(stack, number), range(first, first + BATCH)))
            rest()
            reviews = stack.api.read("/reviews", status="open", limit=BATCH)["items"]
            list(clients.map(lambda review: decide(stack, review), reviews))
            rest()
    [(done,)] = stack.sql("SELECT count(*) FROM runs_branch WHERE status = 'done'")
    if done != numbers.stop:
        raise RuntimeError(f"Only {done} of {numbers.stop} runs finished.")


def resident_megabytes(stack: Stack) -> dict[str, float]:
    processes = {"web": stack.webs[0], "worker": stack.workers[0]}
    return {name: psutil.Process(process.pid).memory_info().rss / 2**20 for name, process in processes.items()}


def main() -> None:
    # Not forked, so that each process holds only what it imports itself.
    config = CHECKOUT / "tests" / "graphs" / "langgraph.json"
    with Stack(config=config, env={"REVIEWAPP_STALLED_AFTER": 30}, durable=True, forked=False) as stack:
        stack.api.read("/reviews")  # signs in once, before the threads share the client
        started = time.monotonic()
        complete_runs(stack, range(FEW))
        before = resident_megabytes(stack)
        complete_runs(stack, range(FEW, MANY))
        after = resident_megabytes(stack)
    print(f"{MANY:,} runs in {time.monotonic() - started:.0f} s")
    for name in before:
        print(
            f"{name:6}  {before[name]:.0f} MB after {FEW}, {after[name]:.0f} MB after {MANY:,}: "
            f"{after[name] / before[name]:.2f} times (target: at most {TARGET})"
        )
