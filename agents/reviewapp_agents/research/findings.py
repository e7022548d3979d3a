"""Turn what the subagents say into findings and doubts."""

import re
from collections.abc import Callable, Sequence

from reviewapp_agents.citations import BRACKETS, cited_sources
from reviewapp_agents.research.state import Doubt, Finding

_ITEM_BREAK = re.compile(r"\n\s*\n(?!\s*>)|\n(?=\s*(?:[-*•]|\d+[.)])\s)")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_ONLY_A_QUOTE = re.compile(r'(?:“(.+)”|"([^"]+)")\s*(\[.+\])\.?')
_INLINE_QUOTE = re.compile(r'“([^”]+)”|"([^"]+)"')
_DOUBT = re.compile(r"^\W*DOUBT\b[ *#]*(?P<number>\d{1,6}\b)?[\s*:.)-]*(?P<reason>.+)$", re.MULTILINE)
_SHORTEST_QUOTE = 4  # words; fewer are a term in quotation marks


def read_findings(text: str, exists: Callable[[str], bool]) -> list[Finding]:
    """Make a finding of each list item or paragraph, for each source that it cites."""
    findings = []
    for item in _ITEM_BREAK.split(text):
        lines = [line.strip() for line in _BULLET.sub("", item).splitlines()]
        said = " ".join(line for line in lines if line and not line.startswith(">"))
        quote = " ".join(line.lstrip("> ") for line in lines if line.startswith(">"))
        if not quote and (whole := _ONLY_A_QUOTE.fullmatch(said)):
            claim = quote = whole[1] or whole[2]
            sources = cited_sources(whole[3], exists)
        else:
            sources = cited_sources(said, exists) or cited_sources(quote, exists)
            claim = _without_citations(said, sources)
            quote = _without_citations(quote, sources).strip('“”"') or _inline_quote(claim)
        findings += [Finding(claim=claim or quote, source=source, quote=quote) for source in sources]
    return findings


def read_doubts(text: str, findings: Sequence[Finding]) -> list[Doubt]:
    """Read `DOUBT 2: reason` lines. One with no valid number applies to the sources that it names, or to none."""
    doubts = []
    for match in _DOUBT.finditer(text):
        number, reason = int(match["number"] or 0), match["reason"].strip()
        if 1 <= number <= len(findings):
            doubted = [findings[number - 1]]
        else:
            doubted = [finding for finding in findings if finding["source"] in reason]
        doubts += [Doubt(claim=finding["claim"], source=finding["source"], reason=reason) for finding in doubted]
        if not doubted:
            doubts.append(Doubt(claim="", source="", reason=reason))
    return doubts


def _without_citations(text: str, sources: Sequence[str]) -> str:
    bare = BRACKETS.sub(lambda match: "" if any(source in match[1] for source in sources) else match[0], text)
    return re.sub(r"\s+([.,;])(?=\s|$)", r"\1", " ".join(bare.split()))


def _inline_quote(claim: str) -> str:
    longest = max((curly or straight for curly, straight in _INLINE_QUOTE.findall(claim)), key=len, default="")
    return longest if len(longest.split()) >= _SHORTEST_QUOTE else ""
