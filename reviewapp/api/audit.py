from typing import Any
from uuid import UUID

from ninja import Query, Router

from reviewapp.accounts.access import Ability, require
from reviewapp.api.app import Paging, Request
from reviewapp.api.schemas import EventOut, Page
from reviewapp.audit.models import Event

router = Router(tags=["Audit"])


@router.get("/audit", response=Page[EventOut])
def list_events(request: Request, paging: Query[Paging], run: UUID | None = None) -> Any:
    """Oldest first."""
    require(request.auth, Ability.AUDIT)
    events = Event.objects.order_by("id")
    return paging.of(events.filter(run_id=run) if run else events, EventOut.of)
