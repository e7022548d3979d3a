"""What the review and run pages show of the knowledge base and of reports: `{% load research %}`."""

from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse

from reviewapp.jsonvalues import digest
from reviewapp.reports.report import report_of
from reviewapp.runs.models import Branch

register = template.Library()

LONGEST_QUOTE = 600
"""It travels in an address."""


@register.inclusion_tag("evidence/fold.html")
def evidence(cited: dict[str, Any], payload: dict[str, Any]) -> dict[str, Any]:
    """The source behind a fact check's flag or finding. A flag's starts open."""
    findings = payload.get("findings")
    if not (cited.get("source") and payload.get("collection") and isinstance(findings, list)):
        return {}
    claim, source = cited.get("claim"), cited["source"]
    same = (f for f in findings if isinstance(f, dict) and (f.get("claim"), f.get("source")) == (claim, source))
    query = {
        "collection": payload["collection"],
        "source": source,
        "passage": cited.get("passage") or "",
        "quote": str(next(same, cited).get("quote") or claim or "")[:LONGEST_QUOTE],
    }
    return {"url": f"{reverse('evidence')}?{urlencode(query)}", "id": digest(cited)[:12], "open": "reason" in cited}


@register.inclusion_tag("reports/links.html")
def report_links(branch: Branch) -> dict[str, Any]:
    return {"report": report_of(branch)}
