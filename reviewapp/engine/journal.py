"""What a running graph reports, and what it asks. The engine calls these on the desk's thread."""

import datetime
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from reviewapp.engine.questions import Hold


class Superseded(Exception):
    """The branch was cancelled or taken over, so this execution may write nothing more."""


@dataclass(frozen=True)
class StepRecord:
    checkpoint: str
    previous: str
    namespace: str
    caller: str
    agent: str
    number: int
    next: list[str]
    changed: list[str]
    at: datetime.datetime
    todos: Any = None


@dataclass(frozen=True)
class Request:
    """A call that is about to be made."""

    kind: Literal["effect", "read", "model"]
    name: str
    arguments: Any
    digest: str
    step: str
    root_step: str
    position: str
    takes_arguments: bool
    """Whether a verdict may replace its arguments."""
    attempt: object
    """Differs each time the task starts."""

    @property
    def mark(self) -> str:
        """The same when the task makes this call again, also in a fork."""
        return f"{self.position} {self.digest}"


@dataclass(frozen=True)
class Stored:
    """How a call ended: with a serialised result, or with an error."""

    type: str = ""
    data: bytes | None = None
    shown: Any = None
    error: dict[str, str] | None = None
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Verdict:
    action: Literal["perform", "replay", "skip", "hold", "wait"]
    entry: Any = None
    """The ledger's own handle on the call."""
    key: str = ""
    arguments: dict[str, Any] | None = None
    recorded: Stored | None = None
    hold: Hold | None = None


class Ledger(Protocol):
    def begin(self, request: Request) -> Verdict: ...

    def finish(self, entry: Any, result: Stored | None, seconds: float) -> None:
        """No result means that the call paused for an interrupt of its own."""


class Journal(Protocol):
    def writing(self) -> AbstractContextManager[None]:
        """Open a transaction, or raise Superseded."""

    def step(self, record: StepRecord) -> None:
        """Index a checkpoint, in the transaction that stores it."""

    def tick(self, chunks: list[tuple[tuple[str, ...], str, Any]]) -> None:
        """Take the stream's newest (namespace, mode, data) chunks. Called often; may raise Superseded."""
