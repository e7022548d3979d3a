from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from reviewapp.audit.log import record
from reviewapp.knowledge import index
from reviewapp.knowledge.access import require_editor
from reviewapp.knowledge.models import Collection, Document


@transaction.atomic
def remove_documents(*, actor: User | None, collection: Collection, ids: Sequence[int], reason: str = "") -> int:
    """Take documents out of search, and return how many. Reviews that cited them can still show the passages."""
    require_editor(actor)
    collection.lock()
    documents = list(collection.documents.filter(removed_at=None, pk__in=ids))
    index.remove(collection, [document.version_id for document in documents if document.version_id])
    Document.objects.filter(pk__in=[document.pk for document in documents]).update(removed_at=timezone.now())
    for document in documents:
        record(actor, "document.removed", document, before=document.as_audited(), reason=reason)
    return len(documents)
