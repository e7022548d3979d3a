"""Rank passages by BM25, reading a bounded part of the index however large the collection is."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connection

from reviewapp.knowledge.index import K1, B
from reviewapp.knowledge.models import Collection
from reviewapp.knowledge.words import CONFIG, searchable

DEPTH = 2500
"""How many of each term's best passages are read. A term in fewer passages than this is read in full."""
SHORTLIST = 150
"""How many of those passages are then scored exactly, on all the terms."""
MOST_TERMS = 32

_TERMS = """
SELECT id, stem, passage_count FROM knowledge_term
WHERE collection_id = %s AND passage_count > 0 AND stem = ANY(tsvector_to_array(to_tsvector(%s::regconfig, %s)))
ORDER BY passage_count, stem LIMIT %s
"""
_BEST_POSTINGS = """
SELECT passage_id, document_id FROM query, LATERAL (
    SELECT passage_id, document_id, impact FROM knowledge_posting posting
    WHERE term_id = query.id AND document_id <> ALL(%(excluded)s::bigint[])
      AND (%(earliest)s::date IS NULL
           OR (SELECT date FROM knowledge_document WHERE id = posting.document_id) >= %(earliest)s::date)
    ORDER BY impact DESC, passage_id DESC LIMIT %(depth)s
) best
GROUP BY passage_id, document_id ORDER BY sum(rarity * impact) DESC, passage_id LIMIT %(shortlist)s
"""
_PASSAGES_OF_DOCUMENTS = """
SELECT passage.id AS passage_id, document.id AS document_id
FROM knowledge_document document JOIN knowledge_passage passage USING (version_id)
WHERE document.id = ANY(%(within)s::bigint[]) AND document.id <> ALL(%(excluded)s::bigint[])
  AND (%(earliest)s::date IS NULL OR document.date >= %(earliest)s::date)
"""
_SCORES = """
WITH query AS (SELECT * FROM unnest(%(ids)s::int[], %(stems)s::text[], %(rarities)s::float8[]) AS _ (id, stem, rarity))
SELECT passage_id, document_id, score FROM ({candidates}) candidate, LATERAL (
    SELECT sum((%(rarities)s::float8[])[array_position(%(stems)s::text[], lexeme)]
               * cardinality(positions) * (%(k1)s + 1)
               / (cardinality(positions) + %(k1)s * (1 - %(b)s + %(b)s * length / %(average)s::float8))) AS score
    -- Marking the query's stems, and keeping what is marked, is far cheaper than unnesting every term.
    FROM knowledge_passage, unnest(ts_filter(setweight(terms, 'A', %(stems)s::text[]), '{{a}}'))
    WHERE id = candidate.passage_id
) exact
WHERE score IS NOT NULL ORDER BY score DESC, passage_id
"""


@dataclass(frozen=True)
class Hit:
    passage_id: int
    document_id: int
    score: float


@dataclass(frozen=True)
class Scope:
    """The documents that a search may return."""

    collection: Collection
    excluded: Sequence[int] = ()
    earliest: datetime.date | None = None
    within: Sequence[int] | None = None


def rank(query: str, scope: Scope, *, at_least: int = 0) -> list[Hit]:
    """Return the best passages first."""
    collection = scope.collection
    with connection.cursor() as cursor:
        cursor.execute(_TERMS, [collection.pk, CONFIG, searchable(query[:10_000]), MOST_TERMS])
        terms = cursor.fetchall()
        if not terms or not collection.word_count:
            return []
        cursor.execute(
            _SCORES.format(candidates=_BEST_POSTINGS if scope.within is None else _PASSAGES_OF_DOCUMENTS),
            {
                "ids": [term[0] for term in terms],
                "stems": [term[1] for term in terms],
                "rarities": [_rarity(term[2], collection.passage_count) for term in terms],
                "excluded": list(scope.excluded),
                "within": list(scope.within or ()),
                "earliest": scope.earliest,
                "depth": max(DEPTH, at_least),
                "shortlist": max(SHORTLIST, at_least),
                "average": collection.word_count / collection.passage_count,
                "k1": K1,
                "b": B,
            },
        )
        return [Hit(*row) for row in cursor.fetchall()]


def _rarity(holding: int, total: int) -> float:
    """BM25's inverse document frequency, in the form that is never negative."""
    return math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))
