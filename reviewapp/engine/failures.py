"""Describe an exception for the person who has to act on it."""

import re
import traceback

from langgraph.errors import is_invalid_resume

from reviewapp.jsonvalues import storable_text

RECORDED = "__reviewapp_traceback__"
"""On an error that a replay raises in place of a call, the traceback of the original."""

_HEADER = "Traceback (most recent call last):\n"
_TASK_NOTE = re.compile(r"^During task with name .*\n", re.MULTILINE)  # its ids differ in every replay
_MACHINERY = re.compile(
    r"[/\\](langgraph|langchain_core|asyncio|concurrent|wrapt|importlib|reviewapp[/\\]engine)[/\\]|^<frozen|contextlib"
)


def summary(error: BaseException) -> str:
    return storable_text(f"{type(error).__name__}: {error}".removesuffix(": "))[:2000]


def refuses_answer(error: BaseException | None) -> bool:
    """Whether a question's own Pydantic validators refused the answer, which LangGraph then does not store."""
    return error is not None and is_invalid_resume(error)


def traceback_of(error: BaseException) -> str:
    """Format a traceback without the frames of LangGraph's runtime and ours, unless nothing else is left."""
    report = traceback.TracebackException.from_exception(error)
    if recorded := getattr(error, RECORDED, ""):
        # The recording starts at the call. The frames that led to the call are live.
        causes, header, frames = str(recorded).rpartition(_HEADER)
        return causes + header + "".join(traceback.format_list(_own_frames(report))) + frames
    link: traceback.TracebackException | None = report
    while link is not None:
        link.stack = traceback.StackSummary.from_list(_own_frames(link) or link.stack[-3:])
        link = link.__cause__ or link.__context__
    return storable_text(_TASK_NOTE.sub("", "".join(report.format())))[-50_000:]


def _own_frames(report: traceback.TracebackException) -> list[traceback.FrameSummary]:
    return [frame for frame in report.stack if not _MACHINERY.search(frame.filename)]
