"""Lets the pages that answer one notification share one render.

The relay gives each notification a random stamp, and pages send it back when they refetch. A render stored under
a stamp began after that change was committed, so nothing ever needs invalidating.
"""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from django.http import HttpRequest

T = TypeVar("T")
KEEP_SECONDS = 10
MAX_ENTRIES = 256


@dataclass
class _Entry:
    expires: float
    lock: threading.Lock = field(default_factory=threading.Lock)
    results: list[Any] = field(default_factory=list)


class AudienceProbe(HttpRequest):
    """A request for which a view renders nothing, and only names its audience."""

    def __init__(self) -> None:
        super().__init__()
        self.audiences: list[Hashable] = []


_entries: dict[Hashable, _Entry] = {}
_lock = threading.Lock()


def shared(request: HttpRequest, audience: Hashable, compute: Callable[[], T]) -> T | str:
    """`audience` must hold everything about the user that the result depends on."""
    if isinstance(request, AudienceProbe):
        request.audiences.append(audience)
        return ""
    stamp = request.headers.get("Live-Stamp")
    if not stamp:
        return compute()
    now = time.monotonic()
    with _lock:
        while _entries and (len(_entries) > MAX_ENTRIES or next(iter(_entries.values())).expires < now):
            del _entries[next(iter(_entries))]
        entry = _entries.setdefault((stamp, request.get_full_path(), audience), _Entry(now + KEEP_SECONDS))
    with entry.lock:
        if not entry.results:
            entry.results.append(compute())
    return cast("T", entry.results[0])
