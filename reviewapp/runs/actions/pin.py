from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction

from reviewapp.audit.log import record
from reviewapp.runs import live
from reviewapp.runs.locks import lock_run
from reviewapp.runs.models import Run


@transaction.atomic
def pin(*, actor: User | None, run_id: UUID, pinned: bool = True) -> Run:
    """Keep a run from being pruned, or release it."""
    run = lock_run(actor, pk=run_id)
    if run.pinned != pinned:
        run.pinned = pinned
        run.save(update_fields=["pinned"])
        record(actor, "run.pinned" if pinned else "run.unpinned", run)
        live.publish(run, queue=False)
    return run
