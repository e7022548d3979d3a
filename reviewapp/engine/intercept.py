"""Route the tools, declared nodes and models of unmodified graphs through the ledger.

The wrappers are installed once per process, and do nothing outside an execution's context.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any, Literal

import wrapt
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import run_in_executor
from langchain_core.tools import BaseTool
from langgraph._internal._runnable import RunnableCallable, RunnableSeq
from langgraph.pregel import _runner
from langgraph.types import Command, PregelExecutableTask

from reviewapp.engine.calls import Call, Scope, TaskStart, scope, task_start, under_way
from reviewapp.engine.commands import readdressed
from reviewapp.engine.journal import Stored
from reviewapp.engine.tools import declared_role, tool_role
from reviewapp.engine.values import to_json
from reviewapp.jsonvalues import digest

SKIPPED = "This call was skipped, and nothing was done."

_in_pool: ContextVar[bool] = ContextVar("reviewapp_in_pool", default=False)


class ToolCall(Call):
    def __init__(
        self, within: Scope, kind: Literal["effect", "read"], tool: BaseTool, given: Any, call_id: str | None
    ) -> None:
        self.takes_arguments = isinstance(given, dict)
        arguments = tool._filter_injected_args(given) if self.takes_arguments else given
        super().__init__(within, kind, tool.name, to_json(arguments, ids=False))
        self.call_id, self._given = call_id, given

    def use(self, arguments: dict[str, Any]) -> None:
        for key in self.arguments.keys() - arguments.keys():
            del self._given[key]
        self._given.update({key: value for key, value in arguments.items() if self.arguments.get(key, ...) != value})

    def store(self, result: Any) -> Stored:
        return self.stored(result, to_json(result.content if isinstance(result, ToolMessage) else result, ids=False))

    def restore(self, value: Any) -> Any:
        """Address the recorded result to this call, whose id the model has made anew."""
        if isinstance(value, ToolMessage) and self.call_id:
            return value.model_copy(update={"tool_call_id": self.call_id, "id": None})
        if isinstance(value, Command) and self.call_id:
            return readdressed(value, self.call_id, self._given.values() if self.takes_arguments else ())
        return [self.restore(item) for item in value] if isinstance(value, list) else value

    def skipped(self) -> Any:
        return ToolMessage(SKIPPED, tool_call_id=self.call_id, name=self.name) if self.call_id else SKIPPED


class ModelCall(Call):
    """Identified by its prompt alone, so that a replay does not need the same model to be configured."""

    def __init__(self, within: Scope, model: BaseChatModel, messages: list[BaseMessage]) -> None:
        name = getattr(model, "model_name", None) or getattr(model, "model", None) or model._llm_type
        last = to_json(messages[-1].text[:500]) if messages else ""
        super().__init__(within, "model", str(name), {"messages": len(messages), "last": last})
        self._messages = messages

    def identity(self) -> str:
        return digest(to_json(self._messages, ids=False))

    def store(self, result: ChatResult) -> Stored:
        replies = [generation.message for generation in result.generations]
        usage = (getattr(replies[0], "usage_metadata", None) if replies else None) or {}
        tokens = {key: usage.get(key, 0) for key in ("input_tokens", "output_tokens")}
        return self.stored(replies, to_json(replies[0] if replies else None, ids=False), **tokens)

    def restore(self, value: Any) -> ChatResult:
        return ChatResult(
            generations=[ChatGeneration(message=reply.model_copy(update={"id": None})) for reply in value]
        )


class DeclaredNode(Runnable[Any, Any]):
    def __init__(self, node: Runnable[Any, Any], call: Call) -> None:
        self._node, self._call = node, call

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self._call.run(lambda: self._node.invoke(input, config, **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if isinstance(self._node, RunnableCallable) and getattr(self._node.afunc, "func", None) is run_in_executor:
            # A thread cannot be cancelled. Recording from within it keeps the outcome known when a sibling fails.
            return await run_in_executor(config, self.invoke, input, config, **kwargs)
        return await self._call.arun(lambda: self._node.ainvoke(input, config, **kwargs))


@cache
def install() -> None:
    for owner, names, find in (
        (BaseTool, ("run", "arun"), _tool_call),
        (BaseChatModel, ("_generate_with_cache", "_agenerate_with_cache"), _model_call),
    ):
        wrapt.wrap_function_wrapper(owner, names[0], _sync_wrapper(find))
        wrapt.wrap_function_wrapper(owner, names[1], _async_wrapper(find))
    wrapt.wrap_function_wrapper(_runner, "run_with_retry", _run_task)
    wrapt.wrap_function_wrapper(_runner, "arun_with_retry", _arun_task)
    wrapt.wrap_function_wrapper(ThreadPoolExecutor, "submit", _submit)


_Finder = Callable[[Scope, Any, Any, dict[str, Any]], Call | None]


def _sync_wrapper(find: _Finder) -> Callable[..., Any]:
    def wrapper(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = _find(find, instance, args, kwargs)
        return call.run(lambda: wrapped(*args, **kwargs)) if call else wrapped(*args, **kwargs)

    return wrapper


def _async_wrapper(find: _Finder) -> Callable[..., Any]:
    async def wrapper(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = _find(find, instance, args, kwargs)
        return await (call.arun(lambda: wrapped(*args, **kwargs)) if call else wrapped(*args, **kwargs))

    return wrapper


def _find(find: _Finder, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
    within, started = scope.get(), task_start.get()
    # Work in a pool may outlive the node that submitted it, and go on to serve other runs.
    if within is None or started is None or (_in_pool.get() and started.ended.is_set()):
        return None
    return find(within, instance, args[0] if args else kwargs.get("tool_input", kwargs.get("messages")), kwargs)


def _tool_call(within: Scope, tool: BaseTool, tool_input: Any, options: dict[str, Any]) -> Call | None:
    role = tool_role(tool, tool_input, within.declaration)
    if role == "state":
        return None
    try:
        tool._parse_input(dict(tool_input) if isinstance(tool_input, dict) else tool_input, options.get("tool_call_id"))
    except ValueError:  # the tool will refuse these arguments without running, and tell the model why
        return None
    return ToolCall(within, role, tool, tool_input, options.get("tool_call_id"))


def _model_call(within: Scope, model: BaseChatModel, messages: Any, options: dict[str, Any]) -> Call:
    return ModelCall(within, model, messages)


def _submit(wrapped: Any, instance: ThreadPoolExecutor, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A plain thread pool does not pass on the context, so a node's tools would get round the ledger there."""
    if task_start.get() is None or not args:
        return wrapped(*args, **kwargs)
    variables: tuple[ContextVar[Any], ...] = (scope, task_start, under_way)
    carried = {variable: variable.get() for variable in variables} | {_in_pool: True}

    def in_context(*given: Any, **named: Any) -> Any:
        tokens = [variable.set(value) for variable, value in carried.items()]
        try:
            return args[0](*given, **named)
        finally:
            for token in tokens:
                token.var.reset(token)

    return wrapped(in_context, *args[1:], **kwargs)


def _run_task(wrapped: Any, instance: None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with _running(args[0]):
        return wrapped(_declared(args[0]), *args[1:], **kwargs)


async def _arun_task(wrapped: Any, instance: None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with _running(args[0]):
        return await wrapped(_declared(args[0]), *args[1:], **kwargs)


@contextmanager
def _running(task: PregelExecutableTask) -> Iterator[None]:
    started = TaskStart(task.config["configurable"])
    token = task_start.set(started)
    try:
        yield
    finally:
        started.ended.set()
        task_start.reset(token)


def _declared(task: PregelExecutableTask) -> PregelExecutableTask:
    """Return the task with its node wrapped, if the node is declared. Its writers and edges stay outside."""
    within = scope.get()
    if within is None or not isinstance(task.proc, RunnableSeq):
        return task
    node, *writers = task.proc.steps
    role = declared_role(task.name, node, within.declaration)
    if role is None or role == "state":
        return task
    state = to_json(task.input, ids=False)
    keys = within.declaration.inputs.get(task.name)
    arguments = {key: state.get(key) for key in keys} if keys is not None and isinstance(state, dict) else state
    return replace(task, proc=RunnableSeq(DeclaredNode(node, Call(within, role, task.name, arguments)), *writers))
