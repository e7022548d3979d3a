"""Reviewapp and Aegra through the official SDK, on one Postgres server with fsync on, taking turns.

Aegra needs Python 3.12, so it gets an environment of its own. REVIEWAPP_BENCH_AEGRA may name the Python of one
that is ready.
"""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.types import Command
from langgraph_sdk import get_client

from tests.support.processes import wait_until
from tests.support.stack import Stack, free_port

GRAPHS = Path(__file__).parents[1] / "tests" / "graphs"
ROUNDS, RESUMES, RUNS, AT_ONCE = 4, 30, 500, 10
THREADS_A_ROUND = 3

Server = tuple[str, str | None]


def aegra_python() -> str | None:
    if ready := os.environ.get("REVIEWAPP_BENCH_AEGRA"):
        return ready
    base = next(filter(None, map(shutil.which, ("python3.12", "python3.13"))), None)
    if base is None:
        return None
    folder = Path(tempfile.mkdtemp(prefix="aegra-"))
    subprocess.run([base, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "-q", "aegra-api==0.11.*", "setuptools<81"], check=True)
    return str(folder / "bin" / "python")


@contextmanager
def aegra(python: str, stack: Stack) -> Iterator[Server]:
    stack.sql("CREATE DATABASE aegra")
    config, port = stack.home / "aegra.json", free_port()
    graphs = {name: f"{GRAPHS / 'plain.py'}:{name}" for name in ("loop", "refund")}
    config.write_text(json.dumps({"dependencies": [str(GRAPHS)], "graphs": graphs}))
    env = {
        "DATABASE_URL": stack.postgres.url("aegra"),
        "AEGRA_CONFIG": str(config),
        "AUTH_TYPE": "noop",
        "REDIS_BROKER_ENABLED": "false",
        "CRON_ENABLED": "false",
        "OTEL_TARGETS": "",
        "LOG_LEVEL": "WARNING",
    }
    command = [python, "-m", "uvicorn", "aegra_api.main:app", "--host", "127.0.0.1", "--port", str(port)]
    url = f"http://127.0.0.1:{port}"
    with (
        (stack.home / "aegra.log").open("w") as log,
        subprocess.Popen([*command, "--no-access-log"], env=env, cwd=stack.home, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: _answers(url), "Aegra", timeout=120, interval=0.5)
            yield url, None
        finally:
            process.kill()


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


async def resume_seconds(server: Server, count: int) -> list[float]:
    async with get_client(url=server[0], api_key=server[1]) as client:
        thread = (await client.threads.create())["thread_id"]
        await client.runs.wait(thread, "loop", input={"n": 0})
        times = []
        for n in range(1, count + 1):
            started = time.perf_counter()
            result = await client.runs.wait(thread, "loop", command={"resume": True})
            asked = await _interrupts(client, thread, result)
            times.append(time.perf_counter() - started)
            assert asked[0]["value"] == {"n": n}, asked
        return times


async def start_seconds(server: Server, count: int) -> float:
    async def start_some(client: Any) -> None:
        for _ in range(count // AT_ONCE):
            thread = (await client.threads.create())["thread_id"]
            result = await client.runs.wait(thread, "refund", input={"tag": "t", "amount": 5})
            assert (await _interrupts(client, thread, result))[0]["value"]["amount"] == 5

    async with get_client(url=server[0], api_key=server[1]) as client:
        started = time.perf_counter()
        await asyncio.gather(*(start_some(client) for _ in range(AT_ONCE)))
        return time.perf_counter() - started


async def _interrupts(client: Any, thread: str, result: Any) -> Any:
    """Read the interrupt from the answer, or from the state where the answer lacks it."""
    return result.get("__interrupt__") or (await client.threads.get_state(thread))["interrupts"]


def resume_alone_seconds(stack: Stack) -> list[float]:
    sys.path.insert(0, str(GRAPHS))
    from plain import loop

    with PostgresSaver.from_conn_string(stack.postgres.url()) as saver:
        graph, config = loop.copy({"checkpointer": saver}), {"configurable": {"thread_id": str(uuid4())}}
        graph.invoke({"n": 0}, config, durability="sync")
        times = []
        for _ in range(ROUNDS * THREADS_A_ROUND * RESUMES):
            started = time.perf_counter()
            graph.invoke(Command(resume=True), config, durability="sync")
            times.append(time.perf_counter() - started)
        return times


def compare(stack: Stack, servers: dict[str, Server]) -> None:
    resumes: dict[str, list[float]] = {name: [] for name in servers}
    starts = dict.fromkeys(servers, 0.0)
    for server in servers.values():  # imports, pools and caches
        asyncio.run(start_seconds(server, 3 * AT_ONCE))
        asyncio.run(resume_seconds(server, 10))
    for _ in range(ROUNDS):
        for name, server in [*servers.items()] * THREADS_A_ROUND:
            resumes[name] += asyncio.run(resume_seconds(server, RESUMES))
        for name, server in servers.items():
            starts[name] += asyncio.run(start_seconds(server, RUNS)) / ROUNDS
    median = {name: statistics.median(times) for name, times in resumes.items()}
    median["LangGraph alone"] = statistics.median(resume_alone_seconds(stack))
    for name, seconds in median.items():
        rate = f"; {RUNS / starts[name]:.1f} new runs a second" if name in starts else ""
        print(f"{name}: resume {seconds * 1000:.1f} ms{rate}")
    print(f"Resume against LangGraph alone: {median['Reviewapp'] / median['LangGraph alone']:.2f}x")
    if "Aegra" in servers:
        print(f"Resume against Aegra: {median['Reviewapp'] / median['Aegra']:.2f}x (target: at most 1)")
        print(f"Rate of new runs against Aegra: {starts['Aegra'] / starts['Reviewapp']:.2f}x (target: at least 1.25)")


def main() -> None:
    python = aegra_python()
    with Stack(config=GRAPHS / "langgraph.json", durable=True, forked=False) as stack:
        ours: Server = stack.url, stack.run("token", stack.add_user("bench")).strip()
        if python is None:
            print("Aegra is left out: it needs python3.12 on PATH, or REVIEWAPP_BENCH_AEGRA.")
            compare(stack, {"Reviewapp": ours})
            return
        with aegra(python, stack) as theirs:
            compare(stack, {"Reviewapp": ours, "Aegra": theirs})
