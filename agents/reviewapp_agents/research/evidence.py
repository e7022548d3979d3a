"""Check findings against the knowledge base. No model has a say in this."""

import datetime
import re
from collections.abc import Mapping
from typing import Any

from reviewapp_agents.corrections import current_correction
from reviewapp_agents.knowledge import DEFAULT_COLLECTION, Document, KnowledgeBase, Passage
from reviewapp_agents.research.state import Finding, parse_cutoff
from reviewapp_agents.search import staleness

_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")


class Evidence:
    """The knowledge base as one run sees it. Its methods block, so keep them off the event loop."""

    def __init__(self, knowledge: KnowledgeBase, state: Mapping[str, Any]) -> None:
        self.knowledge = knowledge
        self.collection: str = state.get("collection") or DEFAULT_COLLECTION
        self.cutoff = parse_cutoff(state.get("cutoff"))
        self.correction = current_correction()
        self._findings: list[Finding] = state.get("findings") or []
        self._documents: dict[str, Document | None] = {}

    def document(self, source: str) -> Document | None:
        if source not in self._documents:
            self._documents[source] = self.knowledge.document(source, collection=self.collection)
        return self._documents[source]

    def exists(self, source: str) -> bool:
        return self.document(source) is not None

    def findings(self) -> list[Finding]:
        """Return the run's findings, less those from a source that the correction rules out."""
        return [finding for finding in self._findings if not self.ruled_out(finding["source"])]

    def ruled_out(self, source: str) -> bool:
        return source in self.correction.exclude_sources or self.predates(source, self.correction.earliest_date)

    def predates(self, source: str, date: datetime.date | None) -> bool:
        """An undated document cannot be shown to be recent enough, so it predates everything."""
        document = self.document(source) if date else None
        return bool(date and document and (document.date is None or document.date < date))

    def passage(self, finding: Finding) -> Passage | None:
        """Return the passage in which the quotation starts, if all of it is in the source. It may skip with "…"."""
        quote = finding.get("quote", "")
        if quote.strip() and (whole := self._find(finding["source"], quote)):  # the dots may be the source's own
            return whole
        parts = [self._find(finding["source"], part) for part in _ELLIPSIS.split(quote) if part.strip(" .")]
        return parts[0] if parts and all(parts) else None

    def faults(self, finding: Finding, passage: Passage | None) -> list[str]:
        document = self.document(finding["source"])
        if document is None:
            return ["There is no such document in the knowledge base."]
        faults = staleness(document)
        if self.predates(document.source, self.cutoff):
            faults.append(
                f"Dated {document.date}, before the cut-off of {self.cutoff}."
                if document.date
                else f"Undated, so it may be older than the cut-off of {self.cutoff}."
            )
        if finding.get("quote", "").strip() and passage is None:
            faults.append("The quotation is not in this document.")
        return faults

    def _find(self, source: str, quote: str) -> Passage | None:
        return self.knowledge.find_quote(source, quote.strip(" .,;"), collection=self.collection)
