"""Keep the search index in step with documents' current versions. Callers hold the collection's row lock."""

import hashlib
from collections.abc import Sequence

from django.db import connection

from reviewapp.knowledge import passages
from reviewapp.knowledge.models import Collection, Version
from reviewapp.knowledge.words import CONFIG, searchable

# BM25's usual constants: how soon repeats of a word stop counting, and how much a passage's length matters.
K1 = 1.2
B = 0.75

_STORE = """
INSERT INTO knowledge_passage (key, version_id, start, heading, text, terms, length)
SELECT key, version_id, start, heading, text, terms,
       (SELECT coalesce(sum(cardinality(positions)), 0) FROM unnest(terms))
FROM unnest(%s::text[], %s::bigint[], %s::int[], %s::text[], %s::text[], %s::text[])
         AS new (key, version_id, start, heading, text, words),
     to_tsvector(%s::regconfig, words) AS terms
"""

# An impact is BM25's weight for a term in a passage, in thousandths. It takes a fixed length for the average one,
# so that it never changes, and removal can find a posting by working it out again.
_OCCURRENCES = f"""
occurrence AS MATERIALIZED (
    SELECT lexeme AS stem, passage.id AS passage_id, version.document_id,
           (1000 * cardinality(positions)
                 / (cardinality(positions) + {K1} * (1 - {B} + {B} * passage.length / 80.0)::float8)
           )::smallint AS impact
    FROM knowledge_version version
    JOIN knowledge_passage passage ON passage.version_id = version.id, unnest(passage.terms)
    WHERE version.id = ANY(%(versions)s) AND passage.version_id = ANY(%(versions)s)
), term AS (
    INSERT INTO knowledge_term (collection_id, stem, passage_count)
    SELECT %(collection)s, stem, %(sign)s * count(*) FROM occurrence GROUP BY stem
    ON CONFLICT (collection_id, stem)
    DO UPDATE SET passage_count = knowledge_term.passage_count + excluded.passage_count
    RETURNING id, stem
), totals AS (
    UPDATE knowledge_collection
    SET (passage_count, word_count) = (
        SELECT passage_count + %(sign)s * count(*), word_count + %(sign)s * coalesce(sum(length), 0)
        FROM knowledge_passage WHERE version_id = ANY(%(versions)s)
    )
    WHERE id = %(collection)s
)
"""
_ADD = f"""
WITH {_OCCURRENCES}
INSERT INTO knowledge_posting (term_id, impact, passage_id, document_id)
SELECT term.id, impact, passage_id, document_id FROM occurrence JOIN term USING (stem) ORDER BY 1, 2, 3
"""
_REMOVE = f"""
WITH {_OCCURRENCES}
DELETE FROM knowledge_posting posting USING occurrence JOIN term USING (stem)
WHERE (posting.term_id, posting.impact, posting.passage_id) = (term.id, occurrence.impact, occurrence.passage_id)
"""


def store_passages(collection: Collection, versions: Sequence[Version]) -> None:
    """Cut new versions into passages. Each is found by its document's title and its heading too."""
    rows = [
        (
            _key(collection, version, cut),
            version.pk,
            cut.start,
            cut.heading,
            cut.text,
            searchable("\n".join([*dict.fromkeys([version.title, cut.heading]), cut.text])),
        )
        for version in versions
        for cut in passages.split(version.text)
    ]
    if rows:
        with connection.cursor() as cursor:
            cursor.execute(_STORE, [*map(list, zip(*rows, strict=True)), CONFIG])


def add(collection: Collection, version_ids: Sequence[int]) -> None:
    _change(_ADD, collection, version_ids, sign=1)


def remove(collection: Collection, version_ids: Sequence[int]) -> None:
    _change(_REMOVE, collection, version_ids, sign=-1)


def _change(statement: str, collection: Collection, version_ids: Sequence[int], *, sign: int) -> None:
    if version_ids:
        with connection.cursor() as cursor:
            cursor.execute(statement, {"collection": collection.pk, "versions": list(version_ids), "sign": sign})


def _key(collection: Collection, version: Version, cut: passages.Cut) -> str:
    identity = f"{collection.name}\0{version.document.source}\0{version.digest}\0{cut.start}"
    return hashlib.sha256(identity.encode()).hexdigest()[:20]
