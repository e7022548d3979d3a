"""One worker process."""

import asyncio
import logging
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import connection
from procrastinate import PsycopgConnector
from procrastinate.contrib.django import app
from procrastinate.contrib.django.utils import connector_params

from reviewapp.engine import execute, graphs
from reviewapp.worker import recovery

logger = logging.getLogger(__name__)


def serve(concurrency: int) -> bool:
    """Work until a signal. Return False if it was something else, such as a database restart, that stopped it."""
    name = f"reviewapp {socket.gethostname()[:30]} {os.getpid()} {uuid4().hex[:6]}"
    _name_connections(name, concurrency)
    for graph, error in graphs.preload().items():
        logger.error("The graph %s failed to load: %s", graph, error)
    connector = PsycopgConnector(kwargs=connector_params(), min_size=1, max_size=3)
    with app.replace_connector(connector):
        return asyncio.run(_work(name, concurrency))


def _name_connections(name: str, concurrency: int) -> None:
    """Let recovery find this worker's connections, and Postgres end a transaction that it was paused in."""
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    options: dict[str, Any] = connection.settings_dict["OPTIONS"]
    timeout = int(max(settings.REVIEWAPP_STALLED_AFTER, 10) * 2000)
    options["application_name"] = name
    options["options"] = f"{options.get('options', '')} -c idle_in_transaction_session_timeout={timeout}".strip()
    # Each job holds one connection, and its tools may borrow more.
    options["pool"] = {**options["pool"], "max_size": max(options["pool"]["max_size"], concurrency + 4)}


async def _work(name: str, concurrency: int) -> bool:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(concurrency + 4, "job"))
    signalled = asyncio.Event()
    async with app.open_async():
        worker = asyncio.create_task(
            app.run_worker_async(
                name=name,
                concurrency=concurrency,
                delete_jobs="always",
                install_signal_handlers=False,
                update_heartbeat_interval=settings.REVIEWAPP_HEARTBEAT,
                stalled_worker_timeout=max(settings.REVIEWAPP_STALLED_AFTER, 300),
            )
        )

        def stop() -> None:
            if not signalled.is_set():
                signalled.set()
                execute.drain()  # runs stop after their current step, and go back to the queue
                worker.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop)
        watcher = asyncio.create_task(recovery.watch(app))
        with suppress(asyncio.CancelledError):
            await worker
        watcher.cancel()
    return signalled.is_set()
