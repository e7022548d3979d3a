"""Let a running graph use the database through one thread, and so through one connection and in order."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from django.db import connection

from reviewapp.outages import is_outage

T = TypeVar("T")
_Request = tuple[Callable[[], Any], Future[Any]]


class Desk:
    """Any thread or event loop hands in work. The thread that owns the desk does it, in `serve`."""

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[_Request] = queue.SimpleQueue()
        self._closing = threading.Lock()
        self._closed = False
        self.outage: BaseException | None = None
        """Set once work was lost with the database. The graph may have swallowed that error, or made it its own."""

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._closing:
            if self._closed:  # an abandoned node may still report that its effect went through
                threading.Thread(target=_do_alone, args=(work, future), daemon=True).start()
            else:
                self._requests.put((work, future))
        return future

    def call(self, work: Callable[[], T]) -> T:
        return self.submit(work).result()

    async def acall(self, work: Callable[[], T]) -> T:
        # Shielded, because a write that was handed in is made whether or not its task is cancelled.
        return await asyncio.shield(asyncio.wrap_future(self.submit(work)))

    def serve(self, timeout: float) -> bool:
        """Do the next piece of work, if one comes in time."""
        try:
            work, future = self._requests.get(timeout=timeout)
        except queue.Empty:
            return False
        _do(work, future)
        if is_outage(error := future.exception()):
            self.outage = error
        return True

    def close(self) -> None:
        with self._closing:
            self._closed = True
        while self.serve(0):
            pass


def _do(work: Callable[[], T], future: Future[T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)


def _do_alone(work: Callable[[], T], future: Future[T]) -> None:
    try:
        _do(work, future)
    finally:
        connection.close()
