"""What stands behind a claim: the passage as it was cited, and what the source's successor says."""

from dataclasses import dataclass

from django.db.models import QuerySet

from reviewapp.knowledge import models, quotes, succession
from reviewapp.knowledge.search import PostgresKnowledgeBase
from reviewapp_agents import knowledge


@dataclass(frozen=True)
class Excerpt:
    """A passage, cut around the words to highlight."""

    passage: models.Passage
    before: str
    marked: str
    after: str

    @property
    def document(self) -> models.Document:
        return self.passage.version.document

    @property
    def is_from_earlier_version(self) -> bool:
        return self.passage.version_id != self.document.version_id


@dataclass(frozen=True)
class Evidence:
    facts: knowledge.Document
    cited: Excerpt
    is_exact: bool
    """False when the claim quotes nothing that is in the source, and `cited` is only the closest passage."""
    successor: Excerpt | None


def evidence_for(*, collection: str, source: str, passage: str, quote: str) -> Evidence | None:
    """Return None if the collection has never held the source."""
    document = models.Document.objects.filter(collection__name=collection, source=source).first()
    if document is None:
        return None
    facts = succession.describe([document])[document.pk]
    exact = _passages().filter(key=passage, version__document=document).first()
    cited = exact or _closest(collection, source, quote)
    successor = _closest(collection, facts.successor, quote or cited.text) if facts.successor else None
    return Evidence(
        facts,
        _highlighted(cited, quote) if exact else Excerpt(cited, cited.text, "", ""),
        is_exact=exact is not None,
        successor=Excerpt(successor, successor.text, "", "") if successor else None,
    )


def _passages() -> QuerySet[models.Passage]:
    return models.Passage.objects.select_related("version__document").defer("terms", "version__text")


def _closest(collection: str, source: str, words: str) -> models.Passage:
    if found := PostgresKnowledgeBase().search(words, collection=collection, sources=[source], limit=1):
        return _passages().get(key=found[0].id)
    current = models.Document.objects.filter(collection__name=collection, source=source).values("version")
    return _passages().filter(version__in=current).earliest("start")


def _highlighted(passage: models.Passage, quote: str) -> Excerpt:
    """Mark the quotation. One that skips words, or runs on into the next passage, marks the whole passage."""
    start, end = quotes.locate(quote, passage.text) or (0, len(passage.text))
    return Excerpt(passage, passage.text[:start], passage.text[start:end], passage.text[end:])
