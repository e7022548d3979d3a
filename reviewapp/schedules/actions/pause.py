from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from reviewapp.audit.log import record
from reviewapp.schedules.cron import next_after
from reviewapp.schedules.selectors import lock_schedule


@transaction.atomic
def set_paused(*, actor: User, schedule_id: int, paused: bool) -> None:
    """Resuming does not make up for the times that passed during the pause."""
    schedule = lock_schedule(actor, schedule_id)
    before = schedule.next_at
    if paused == (before is None):
        return
    schedule.next_at = None if paused else next_after(timezone.now(), schedule.cron, schedule.time_zone)
    schedule.save(update_fields=["next_at"])
    verb = "schedule.paused" if paused else "schedule.resumed"
    record(actor, verb, schedule, before={"next": before}, after={"next": schedule.next_at})
