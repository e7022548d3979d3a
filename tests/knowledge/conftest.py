import io
from pathlib import Path

import pytest

from reviewapp.knowledge.actions.ingest import ingest
from reviewapp.knowledge.files import File
from reviewapp.knowledge.search import PostgresKnowledgeBase

PEPS = Path(__file__).resolve().parents[3] / "shared" / "peps"


@pytest.fixture
def knowledge(db):
    return PostgresKnowledgeBase()


@pytest.fixture
def add(db):
    """Ingest a mapping of sources to their text or bytes."""

    def add(contents, collection="default", actor=None):
        encoded = {name: data.encode() if isinstance(data, str) else data for name, data in contents.items()}
        files = [File(name, lambda data=data: io.BytesIO(data)) for name, data in encoded.items()]
        return ingest(actor=actor, collection=collection, files=files)

    return add


@pytest.fixture
def peps():
    if not PEPS.is_dir():
        pytest.skip("../shared/peps is absent")
    return PEPS
