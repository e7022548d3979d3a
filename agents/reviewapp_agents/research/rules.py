"""How the offline model plays the coordinator and the fact-checker."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage, ToolCall

from reviewapp_agents.briefing import read_section
from reviewapp_agents.citations import document_names
from reviewapp_agents.offline import Conversation, call, reply
from reviewapp_agents.offline.reading import NOTHING_FOUND, hits_in
from reviewapp_agents.offline.text import split_topics
from reviewapp_agents.research.state import CHECKER, REPORT, SPECIALIST, Finding
from reviewapp_agents.search import SEARCH
from reviewapp_agents.transcript import callee


def coordinate(conversation: Conversation) -> AIMessage:
    """Plan, delegate the topics one after another so that a fork keeps the earlier ones, check, and report."""
    topics = split_topics(conversation.request)
    if not topics:
        return reply("There is no question to research. Send one as a message.")
    if not conversation.results("write_todos"):
        return reply("I will research each topic, have the findings checked, and write a report.", _todos(topics, 0))
    done = len(conversation.results(SPECIALIST))
    if done < len(topics):
        research = call("task", subagent_type=SPECIALIST, description=topics[done])
        return reply(f"Researching: {topics[done]}", *([_todos(topics, done)] if done else []), research)

    approved = read_section(conversation.system, "approved_findings")
    last_call, last_result = conversation.results(SPECIALIST, CHECKER, "write_file")[-1]
    wrote = callee(last_call) == "write_file"
    if wrote and last_result.status != "error":
        if callee(conversation.results("write_file", "write_todos")[-1][0]) == "write_file":
            return reply("", _todos(topics, len(topics) + 2))
        return reply(f"The report is in {REPORT}.")
    if approved is None and last_result.status == "error" and callee(last_call) == CHECKER:
        return reply(f"The findings could not be checked. {last_result.text}")
    if approved is None:
        check = call("task", subagent_type=CHECKER, description="Check these findings against the knowledge base.")
        return reply("Sending the findings to the fact-checker.", _todos(topics, len(topics)), check)
    if wrote:
        return reply(f"The report was not written. {last_result.text}")
    if callee(conversation.results(CHECKER, "write_todos")[-1][0]) == CHECKER:
        return reply("The findings are approved.", _todos(topics, len(topics) + 1))
    report = _report(conversation.request, topics, json.loads(approved))
    return reply("Writing the report.", call("write_file", file_path=REPORT, content=report))


def check(conversation: Conversation) -> AIMessage:
    """Look each claim up in its source, and doubt those for which the source has no passage at all."""
    findings: list[Finding] = json.loads(read_section(conversation.request, "findings") or "[]")
    if not findings:
        return reply("There are no findings to check.")
    searches = conversation.results(SEARCH)
    if not searches:
        return reply("", *(call(SEARCH, query=each["claim"], sources=[each["source"]]) for each in findings))
    doubts = [
        f"DOUBT {number}: a search of its source finds nothing like this claim."
        for number, (_, result) in enumerate(searches, 1)
        if not hits_in(result.text)
    ]
    return reply("\n".join(doubts) or "I looked up each finding in its source, and found a matching passage for all.")


def _todos(topics: Sequence[str], done: int) -> ToolCall:
    items = [*(f"Research: {topic}" for topic in topics), "Have the findings checked", "Write the report"]
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(items)
    todos = [{"content": item, "status": status} for item, status in zip(items, statuses, strict=False)]
    return call("write_todos", todos=todos)


def _report(question: str, topics: Sequence[str], findings: Sequence[Finding]) -> str:
    sections: dict[str, list[str]] = {" ".join(topic.split()): [] for topic in topics}
    for finding in findings:
        claim = f"“{finding['claim']}”" if finding["claim"] == finding.get("quote") else finding["claim"]
        topic = finding.get("topic") or (topics[0] if len(topics) == 1 else "Other findings")
        sections.setdefault(topic, []).append(f"- {claim} [{finding['source']}]")
    parts = [f"# {_heading(question)}"]
    for topic, lines in sections.items():
        if len(sections) > 1:
            parts.append(f"## {_heading(topic)}")
        parts.append("\n".join(lines) or NOTHING_FOUND)
    if sources := dict.fromkeys(finding["source"] for finding in findings):
        parts += ["## Sources", "\n".join(f"- [{source}]" for source in sources)]
    return "\n\n".join(parts) + "\n"


def _heading(text: str) -> str:
    """Put the text on one line. A document that it names loses its extension, or that would be a citation."""
    for name in document_names(text):
        text = text.replace(name, name.rpartition(".")[0])
    return " ".join(text.split())
