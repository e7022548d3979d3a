"""The gate after the fact-checker, and the approval that it grants."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from reviewapp_agents.corrections import Correction, current_correction
from reviewapp_agents.gates import Flag, Gate, Result, suggest_fork
from reviewapp_agents.knowledge import KnowledgeBase
from reviewapp_agents.research.evidence import Evidence
from reviewapp_agents.research.state import CHECKER, Approval, Doubt, Finding


def approved_findings(state: Mapping[str, Any]) -> list[Finding] | None:
    """Return the findings that a reviewer approved, or None if nobody has approved them as they now stand."""
    approval: Approval | None = state.get("_approval")
    holds = approval and (approval["state"], approval["limits"]) == _digests(state)
    return approval["findings"] if approval and holds else None


def edited_since_approval(state: Mapping[str, Any]) -> bool:
    approval: Approval | None = state.get("_approval")
    return approval is not None and approval["state"] != _digests(state)[0]


def _digests(state: Mapping[str, Any]) -> tuple[str, str]:
    correction = current_correction()
    return (
        _digest([state.get(key) or None for key in ("findings", "collection", "cutoff")]),
        _digest([sorted(correction.exclude_sources), correction.earliest_date]),
    )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


class FactCheckGate(Gate):
    """Always pauses. It works out the flags from the state each time, so they follow a reviewer's edit."""

    def __init__(self, knowledge: KnowledgeBase) -> None:
        super().__init__(CHECKER)
        self.knowledge = knowledge

    def question(self, result: Result) -> dict[str, Any]:
        evidence = Evidence(self.knowledge, result.state)
        doubts: list[Doubt] = result.state.get("_doubts") or []
        findings = evidence.findings()
        first_step = min((step for finding in findings if (step := finding.get("step"))), default=result.step)
        shown, flags = [], []
        for finding in findings:
            claim, source = finding["claim"], finding["source"]
            document, passage = evidence.document(source), evidence.passage(finding)
            facts: dict[str, Any] = {
                "date": document.date.isoformat() if document and document.date else None,
                "step": finding.get("step") or first_step,
                "passage": passage.id if passage else None,
            }
            reasons = evidence.faults(finding, passage)
            reasons += [_doubted(doubt) for doubt in doubts if (doubt["claim"], doubt["source"]) == (claim, source)]
            shown.append({"quote": "", **finding, **facts, "flagged": bool(reasons)})
            if reasons:
                successor = document.successor if document else None
                flags.append(Flag(" ".join(reasons), claim, source, successor=successor, **facts))
        flags += [Flag(_doubted(doubt), source="", step=first_step) for doubt in doubts if not doubt["source"]]
        set_aside = len(result.state.get("findings") or []) - len(findings)
        return {
            "type": "fact_check",
            "title": _title(findings, flags),
            "summary": _summary(findings, flags, evidence.collection, set_aside=set_aside),
            "collection": evidence.collection,
            "sources": list(dict.fromkeys(finding["source"] for finding in findings)),
            "findings": shown,
            "flags": [asdict(flag) for flag in flags],
            "suggested_fork": suggest_fork(flags, _correction(flags, evidence)),
        }

    def on_approval(self, result: Result) -> dict[str, Any]:
        findings = Evidence(self.knowledge, result.state).findings()
        state, limits = _digests(result.state)
        return {"_approval": Approval(state=state, limits=limits, findings=findings)}


def _doubted(doubt: Doubt) -> str:
    return f"The fact-checker has a doubt: {doubt['reason']}"


def _correction(flags: Sequence[Flag], evidence: Evidence) -> Correction:
    excluded = tuple(dict.fromkeys(flag.source for flag in flags if flag.source))
    too_old = any(evidence.predates(source, evidence.cutoff) for source in excluded)
    lines = []
    for flag in flags:
        successor = flag.successor
        usable = successor and not (
            successor in excluded or evidence.ruled_out(successor) or evidence.predates(successor, evidence.cutoff)
        )
        if usable:
            lines.append(f"Use [{successor}] in place of [{flag.source}].")
        else:
            lines.append(f"Find another source than [{flag.source}]." if flag.source else flag.reason)
    return Correction(
        text="\n".join(dict.fromkeys(lines)),
        exclude_sources=excluded,
        earliest_date=evidence.cutoff if too_old else None,
    )


def _title(findings: Sequence[Finding], flags: Sequence[Flag]) -> str:
    if sources := {flag.source for flag in flags if flag.source}:
        return f"Fact check: {_count(len(sources), 'source')} flagged"
    if flags:
        return "Fact check: the checker has doubts"
    return "Fact check: nothing flagged" if findings else "Fact check: nothing found"


def _summary(findings: Sequence[Finding], flags: Sequence[Flag], collection: str, *, set_aside: int) -> str:
    if findings:
        sources = _count(len({finding["source"] for finding in findings}), "source")
        sentences = [
            f"The research has {_count(len(findings), 'finding')} from {sources}, "
            f"with {_count(len(flags), 'flag') if flags else 'no flags'}.",
            "Approving lets the agent draft its report from these findings as they stand.",
        ]
    else:
        sentences = [
            f"The research found nothing to cite. Check that the collection “{collection}” exists, and covers this."
        ]
    if set_aside:
        sentences.append(f"The correction rules out {_count(set_aside, 'other finding')}, which the report cannot use.")
    return " ".join(sentences)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
