"""The demo's documents, about invented labs and models. They have a collection to themselves."""

from pathlib import Path

from django.contrib.auth.models import User

from reviewapp.accounts.access import Ability, require
from reviewapp.knowledge.actions.add_collection import ensure_collection
from reviewapp.knowledge.actions.ingest import Ingest
from reviewapp.knowledge.files import find_files
from reviewapp.knowledge.models import Collection
from reviewapp_agents.knowledge import SAMPLE_COLLECTION

FOLDER = Path(__file__).with_name("sample_documents")


def ensure_sample(*, actor: User | None) -> Collection:
    """Load the sample, or bring it back to what was shipped."""
    require(actor, Ability.REVIEW)
    collection = ensure_collection(actor, SAMPLE_COLLECTION)
    Ingest(actor, collection).run(find_files([FOLDER]))
    return collection
