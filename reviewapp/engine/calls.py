"""Put one call through the ledger, which says whether to perform it."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from langchain_core.runnables import ensure_config
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand

from reviewapp.engine import failures
from reviewapp.engine.desk import Desk
from reviewapp.engine.journal import Ledger, Request, Stored, Verdict
from reviewapp.engine.values import to_json
from reviewapp.jsonvalues import digest
from reviewapp_agents.corrections import current_correction
from reviewapp_agents.markers import Declaration, current_key

_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Scope:
    """The execution to which calls in this context belong."""

    ledger: Ledger
    desk: Desk
    serde: SerializerProtocol
    declaration: Declaration
    in_threads: set["Call"] = field(default_factory=set)


scope: ContextVar[Scope | None] = ContextVar("reviewapp_scope", default=None)
task_start: ContextVar["TaskStart | None"] = ContextVar("reviewapp_task_start", default=None)
under_way: ContextVar[tuple[str, ...]] = ContextVar("reviewapp_under_way", default=())
"""The marks of the calls that this context is inside. A graph that one of them runs keeps them with its steps."""


@dataclass(frozen=True, eq=False)
class TaskStart:
    """One start of a task. It keeps the task's `configurable`, which a chain inside the node may replace."""

    configurable: Mapping[str, Any]
    ended: threading.Event = field(default_factory=threading.Event)


def call_digest(name: str, arguments: Any) -> str:
    return digest([name, arguments])


class Call:
    """Subclasses say how their kind of result is stored, restored and stood in for."""

    takes_arguments = False

    def __init__(self, within: Scope, kind: Literal["effect", "read", "model"], name: str, arguments: Any) -> None:
        self.within, self.kind, self.name, self.arguments = within, kind, name, arguments

    def identity(self) -> str:
        correction = current_correction()
        if self.kind == "read" and (correction.exclude_sources or correction.earliest_date):
            # A recorded result would bring back what the reviewer has ruled out.
            return digest([self.name, self.arguments, correction.exclude_sources, correction.earliest_date])
        return call_digest(self.name, self.arguments)

    def store(self, result: Any) -> Stored:
        return self.stored(result, to_json(result, ids=False))

    def restore(self, value: Any) -> Any:
        return value

    def skipped(self) -> Any:
        return None

    def use(self, arguments: dict[str, Any]) -> None:
        """Make the call with the arguments that a reviewer approved, in place of those that it came with."""
        raise NotImplementedError

    def stored(self, value: Any, shown: Any, **tokens: int) -> Stored:
        try:
            kind, data = self.within.serde.dumps_typed(value)
        except (TypeError, ValueError):  # the call did happen, so it is recorded as nearly as it can be
            kind, data = self.within.serde.dumps_typed(to_json(value))
        return Stored(kind, data, shown, None, **tokens)

    def run(self, perform: Callable[[], Any]) -> Any:
        self.within.in_threads.add(self)
        try:
            return self._run(perform)
        finally:
            self.within.in_threads.discard(self)

    def _run(self, perform: Callable[[], Any]) -> Any:
        request = self._request()
        begin = partial(self.within.ledger.begin, request)
        while (verdict := self.within.desk.call(begin)).action == "wait":
            time.sleep(_POLL_SECONDS)
        if verdict.action != "perform":
            return self._instead(verdict)
        ended: list[Callable[[], None]] = []
        try:
            with self._performing(request, verdict, ended) as keep:
                return keep(perform())
        finally:
            for finish in ended:
                self.within.desk.call(finish)

    async def arun(self, perform: Callable[[], Awaitable[Any]]) -> Any:
        request = self._request()
        begin = partial(self.within.ledger.begin, request)
        while (verdict := await self.within.desk.acall(begin)).action == "wait":
            await asyncio.sleep(_POLL_SECONDS)
        if verdict.action != "perform":
            return self._instead(verdict)
        ended: list[Callable[[], None]] = []
        try:
            with self._performing(request, verdict, ended) as keep:
                return keep(await perform())
        finally:
            for finish in ended:
                await self.within.desk.acall(finish)

    @contextmanager
    def _performing(
        self, request: Request, verdict: Verdict, ended: list[Callable[[], None]]
    ) -> Iterator[Callable[[Any], Any]]:
        """Add to `ended` the write that closes the entry. A cancelled call has none: its outcome is unknown."""
        started = time.monotonic()

        def end(result: Stored | None) -> None:
            ended.append(partial(self.within.ledger.finish, verdict.entry, result, time.monotonic() - started))

        def keep(result: Any) -> Any:
            end(self.store(result))
            return result

        if verdict.arguments is not None:
            self.use(verdict.arguments)
        key = current_key.set(verdict.key or current_key.get())
        inside = under_way.set((*under_way.get(), request.mark))
        try:
            yield keep
        except ParentCommand as command:  # how a node returns to its parent graph
            keep(command.args[0])
            raise
        except GraphBubbleUp:
            end(None)
            raise
        except Exception as error:
            described = {"type": type(error).__name__, "message": to_json(str(error))}
            described["traceback"] = failures.traceback_of(error)
            end(replace(self.stored(failures.outline(error), None), error=described))
            raise
        finally:
            under_way.reset(inside)
            current_key.reset(key)

    def _request(self) -> Request:
        started = task_start.get()
        configurable = started.configurable if started else {}
        steps = configurable.get("checkpoint_map") or {"": ""}
        info = getattr(ensure_config().get("configurable", {}).get("__pregel_runtime"), "execution_info", None)
        return Request(
            kind=self.kind,
            name=self.name,
            arguments=self.arguments,
            digest=self.identity(),
            step=steps[max(steps, key=len)],
            root_step=steps.get("", ""),
            position=configurable.get("checkpoint_ns", ""),
            takes_arguments=self.takes_arguments,
            attempt=(started, getattr(info, "node_attempt", 1)),
        )

    def _instead(self, verdict: Verdict) -> Any:
        if verdict.hold:
            # Not through interrupt(), which would take one of the node's own answers. The ledger keeps ours.
            raise GraphInterrupt((verdict.hold.as_interrupt(),))
        recorded = verdict.recorded
        if recorded is None:
            return self.skipped()
        value = self.within.serde.loads_typed((recorded.type, recorded.data or b"")) if recorded.type else None
        if recorded.error:
            raise failures.rebuilt(recorded.error, value or {})
        return self.restore(value)
