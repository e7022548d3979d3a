"""Make a child process stop when its parent dies, however the parent dies.

The parent holds the writing end of the child's standard input, and never writes to it.
"""

import os
import signal
import threading
import time
from pathlib import Path

VARIABLE = "REVIEWAPP_LIFELINE"
GRACE = 5


def hold() -> None:
    """Watch the parent, if it asked for that."""
    # Removed, so that a command which this process starts is not tied to its own input.
    if os.environ.pop(VARIABLE, None):
        line = os.dup(0)
        # A graph that reads standard input should find it empty, and not wait for ever.
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=_stop_at_end, args=[line], name="lifeline", daemon=True).start()


def _stop_at_end(line: int) -> None:
    os.read(line, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE)
    os._exit(1)
