"""Where vectors are kept: in pgvector, or in plain columns where that is missing or unsafe."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connection


@dataclass(frozen=True)
class Store:
    """The SQL that differs between the two. `%(vector)s` and `%(signs)s` come from `parameters()`."""

    name: str
    create: str
    values: str
    before_search: str
    nearest_first: str
    candidates: int
    similarity: str

    def table(self, model_name: str) -> str:
        return f"knowledge_{self.name}_{hashlib.sha256(model_name.encode()).hexdigest()[:12]}"


_KEYS = "passage_id bigint PRIMARY KEY, version_id bigint NOT NULL, document_id bigint NOT NULL"

PGVECTOR = Store(
    name="pgvector",
    create=f"""
        CREATE EXTENSION IF NOT EXISTS vector;
        CREATE TABLE IF NOT EXISTS {{table}} ({_KEYS}, embedding vector({{dimensions}}) NOT NULL);
        CREATE INDEX IF NOT EXISTS {{table}}_near ON {{table}} USING hnsw (embedding vector_cosine_ops)
    """,
    values="%(vector)s::real[]::vector",
    # Otherwise the index stops at its first 40 neighbours, even if the search's limits rule them all out.
    before_search="SET LOCAL hnsw.iterative_scan = relaxed_order",
    nearest_first="embedding <=> %(vector)s::real[]::vector",
    candidates=50,
    similarity="1 - (embedding <=> %(vector)s::real[]::vector)",
)

# Vectors that point the same way agree in the signs of most coordinates. Those are quick to compare, and give a
# shortlist for the exact product.
PLAIN = Store(
    name="vectors",
    create=f"CREATE TABLE IF NOT EXISTS {{table}} ({_KEYS}, embedding real[] NOT NULL, signs varbit NOT NULL)",
    values="%(vector)s::real[], %(signs)s::varbit",
    before_search="SET LOCAL jit = off",
    nearest_first="bit_count(signs # %(signs)s::varbit)",
    candidates=200,
    similarity="(SELECT sum(a * b) FROM unnest(embedding, %(vector)s::real[]) AS _ (a, b))",
)


def parameters(vector: Sequence[float]) -> dict[str, str]:
    length = math.hypot(*vector) or 1
    return {
        "vector": "{" + json.dumps([round(value / length, 7) for value in vector])[1:-1] + "}",
        "signs": "".join("1" if value > 0 else "0" for value in vector),
    }


def choose() -> Store:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT installed_version IS NOT NULL, current_setting('is_superuser')::bool FROM pg_available_extensions "
            "WHERE name = 'vector' "
            "AND string_to_array(coalesce(installed_version, default_version), '.')::int[] >= '{0,8}'"
        )
        installed, superuser = cursor.fetchone() or (False, False)
        if not superuser:
            return PGVECTOR if installed else PLAIN
        # The embedded server's pgvector is compiled for AVX-512. On any other x86 CPU it crashes the whole server.
        cursor.execute("SELECT setting LIKE '%pginstall%' FROM pg_config WHERE name = 'BINDIR'")
        return PLAIN if cursor.fetchone()[0] else PGVECTOR
