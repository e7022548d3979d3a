from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def borrowed_connection() -> Iterator[None]:
    """For code that a graph calls: each of its threads would otherwise keep a connection out of the pool."""
    try:
        yield
    finally:
        if not connection.in_atomic_block:
            connection.close()
