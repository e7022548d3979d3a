"""Refuse a report that does not come from approved findings."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from deepagents.backends.utils import file_data_to_string, validate_path
from langchain.agents.middleware import InterruptOnConfig, ToolCallRequest
from langchain_core.messages import ToolCall

from reviewapp_agents.briefing import Briefing, section
from reviewapp_agents.citations import cited_sources
from reviewapp_agents.gates import ToolReply
from reviewapp_agents.knowledge import KnowledgeBase
from reviewapp_agents.research.evidence import Evidence
from reviewapp_agents.research.fact_check import approved_findings, edited_since_approval
from reviewapp_agents.research.state import CHECKER, NOTES, REPORT, SPECIALIST
from reviewapp_agents.transcript import refusal

WRITING_TOOLS = ("write_file", "edit_file")


class ReportGuard(Briefing):
    """Shows the coordinator the approved findings, and lets it write nothing else outside its notes."""

    def __init__(self, knowledge: KnowledgeBase) -> None:
        self.knowledge = knowledge

    def sections(self, state: Mapping[str, Any]) -> list[str]:
        findings = approved_findings(state)
        if findings is None:
            return super().sections(state)
        listed = [{key: value for key, value in finding.items() if key != "step"} for finding in findings]
        # First, so that nothing in a correction can pass for it.
        return [
            section("approved_findings", json.dumps(listed, ensure_ascii=False, indent=1)),
            *super().sections(state),
        ]

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolReply]) -> ToolReply:
        reason = self._check(request)
        return refusal(request.tool_call, reason) if reason else handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolReply]]
    ) -> ToolReply:
        reason = await asyncio.to_thread(self._check, request)
        return refusal(request.tool_call, reason) if reason else await handler(request)

    def _check(self, request: ToolCallRequest) -> str | None:
        if request.tool_call["name"] not in WRITING_TOOLS:
            return None
        # The first check is the one that decided whether to ask a reviewer, so no write slips between the two.
        return _objection(request) or _objection(request, Evidence(self.knowledge, request.state).exists)


def report_approval() -> dict[str, bool | InterruptOnConfig]:
    """Return the `interrupt_on` that asks a reviewer before the report is written."""
    config = InterruptOnConfig(
        allowed_decisions=["approve", "edit", "reject"],
        description=_describe,
        when=_worth_asking,
    )
    return dict.fromkeys(WRITING_TOOLS, config)


def _worth_asking(request: ToolCallRequest) -> bool:
    """Spare the reviewer a write that the guard will refuse. This runs on the event loop, so it looks nothing up."""
    # An edit must not make the open question vanish, so that case is still asked.
    return _path(request) == REPORT and (edited_since_approval(request.state) or _objection(request) is None)


def _describe(tool_call: ToolCall, state: Any, runtime: Any) -> str:
    if edited_since_approval(state):
        return "The findings were edited after this draft. Approving has them checked again, and the draft redone."
    return "Write the report from the approved findings."


def _objection(request: ToolCallRequest, exists: Callable[[str], bool] | None = None) -> str | None:
    path = _path(request)
    if path.startswith(NOTES):
        return None
    if path != REPORT:
        return f"the report goes in {REPORT}, and any other file under {NOTES}."
    findings = approved_findings(request.state)
    if findings is None:
        return f"the findings, as they now stand, have not been checked and approved. Delegate to {CHECKER} first."
    text = _text_after(request)
    # A file name within approved words is part of those words, and no citation.
    approved = [words for finding in findings for words in (finding["claim"], finding.get("quote", ""))]
    for words in sorted((words for words in approved if " " in words.strip()), key=len, reverse=True):
        text = text.replace(words, " ")
    sources = {finding["source"] for finding in findings}
    if unchecked := [source for source in cited_sources(text, exists or sources.__contains__) if source not in sources]:
        return (
            f"no approved finding comes from {', '.join(unchecked)}. Leave that out, "
            f"or delegate to {SPECIALIST} and then to {CHECKER} again."
        )
    return None


def _path(request: ToolCallRequest) -> str:
    """Return the path as the file tools will understand it."""
    try:
        return validate_path(str(request.tool_call["args"].get("file_path", "")))
    except ValueError:
        return ""


def _text_after(request: ToolCallRequest) -> str:
    """Return what the report would say after the call."""
    args = request.tool_call["args"]
    if request.tool_call["name"] == "write_file":
        return str(args.get("content", ""))
    report = request.state.get("files", {}).get(REPORT)
    old, new = str(args.get("old_string", "")), str(args.get("new_string", ""))
    before = file_data_to_string(report) if report else ""
    return before.replace(old, new) if old and old in before else f"{before}\n{new}"
