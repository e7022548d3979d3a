from typing import TYPE_CHECKING, Any

from django.db import models

from reviewapp.audit.models import Event
from reviewapp.audit.verbs import PHRASES
from reviewapp.jsonvalues import storable_text
from reviewapp.masking import masked

if TYPE_CHECKING:
    from django.contrib.auth.models import User

SYSTEM = "system"


def record(
    actor: "User | None",
    verb: str,
    subject: models.Model | str = "",
    *,
    before: Any = None,
    after: Any = None,
    reason: str = "",
    seen: str = "",
) -> Event:
    """Log a change, inside the transaction that makes it. No actor means a worker or a command.

    A subject that belongs to a run says so through `audit_scope`, a pair of the run's id and its graph.
    """
    if verb not in PHRASES:
        raise LookupError(f"Register the audit verb {verb!r} with reviewapp.audit.verbs.register().")
    run_id, graph = getattr(subject, "audit_scope", (None, ""))
    event = Event(
        actor=actor.get_username() if actor else SYSTEM,
        user=actor,
        verb=verb,
        subject=storable_text(str(subject))[:300],
        run_id=run_id,
        graph=graph,
        reason=reason,
        before=masked(before),
        after=masked(after),
        seen=seen,
    )
    if isinstance(subject, models.Model):
        event.subject_type, event.subject_id = subject._meta.label_lower, str(subject.pk)
    event.save()
    return event
