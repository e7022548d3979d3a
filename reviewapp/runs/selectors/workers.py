from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now
from procrastinate.contrib.django.models import ProcrastinateWorker


def live_workers() -> QuerySet[ProcrastinateWorker]:
    """By the database's clock, which also stamps the heartbeats."""
    since = Now() - timedelta(seconds=settings.REVIEWAPP_STALLED_AFTER)
    return ProcrastinateWorker.objects.filter(last_heartbeat__gt=since)
