"""LangGraph's checkpointer and store on Django's connection, so that they share its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import psycopg
from django.db import connection
from langgraph._internal._serde import build_serde_allowlist
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.postgres import PostgresStore
from psycopg.rows import DictRow, dict_row

from reviewapp.engine.loading import Compiled

TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")

_NO_CONNECTION = cast("psycopg.Connection[DictRow]", None)


class _BinaryCursor(psycopg.Cursor[DictRow]):
    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        super().__init__(raw, row_factory=dict_row)
        self.format = psycopg.pq.Format.BINARY


@contextmanager
def cursor() -> Iterator[psycopg.Cursor[DictRow]]:
    """Yield the kind of cursor that LangGraph expects. Django's binds on the client, and leaves JSON as text."""
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    with connection.wrap_database_errors, _BinaryCursor(connection.connection) as opened:
        yield opened


class Saver(PostgresSaver):
    """A caller that writes must hold a transaction."""

    def __init__(self, serde: JsonPlusSerializer | None = None) -> None:
        super().__init__(_NO_CONNECTION, serde=serde)

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[psycopg.Cursor[DictRow]]:
        with cursor() as opened:
            yield opened


class Store(PostgresStore):
    def __init__(self) -> None:
        super().__init__(_NO_CONNECTION)

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[psycopg.Cursor[DictRow]]:
        with cursor() as opened:
            yield opened


def serializer(graph: Compiled | None, *, trusted: bool) -> JsonPlusSerializer:
    """Stored bytes name the classes to build. Untrusted ones may name only LangGraph's and those of the state."""
    if trusted:
        return JsonPlusSerializer(allowed_msgpack_modules=True)
    graphs = [graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))] if graph else []
    schemas = [schema for each in graphs for schema in getattr(getattr(each, "builder", None), "schemas", ())]
    return JsonPlusSerializer(allowed_msgpack_modules=build_serde_allowlist(schemas=schemas) if schemas else None)


def create_tables() -> None:
    """Apply LangGraph's own migrations. They build indexes concurrently, so they cannot be part of ours."""
    Saver().setup()
    Store().setup()
