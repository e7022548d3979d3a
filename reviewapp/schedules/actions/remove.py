from django.contrib.auth.models import User
from django.db import transaction

from reviewapp.audit.log import record
from reviewapp.schedules.selectors import lock_schedule


@transaction.atomic
def remove_schedule(*, actor: User, schedule_id: int) -> None:
    """The runs that it started stay."""
    schedule = lock_schedule(actor, schedule_id)
    record(actor, "schedule.removed", schedule, before=schedule.as_audited())
    schedule.delete()
