"""Channels' in-memory layer, made cheap enough for thousands of sockets."""

import time
from typing import Any

from channels.layers import InMemoryChannelLayer

SWEEP_SECONDS = 5


class Layer(InMemoryChannelLayer):
    """The stock layer scans every channel on each receive, which is quadratic in a broadcast."""

    _swept_at = 0.0

    def __init__(self, **options: Any) -> None:
        # Sockets leave their groups when they close. With the stock expiry, a page open for a day would go deaf.
        super().__init__(**{"group_expiry": 10**9, **options})

    def _clean_expired(self) -> None:
        if time.monotonic() - self._swept_at >= SWEEP_SECONDS:
            self._swept_at = time.monotonic()
            super()._clean_expired()  # type: ignore[misc]
