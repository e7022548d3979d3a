from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now
from procrastinate.contrib.django.models import ProcrastinateWorker


def worker_is_alive() -> bool:
    recent = Now() - timedelta(seconds=settings.REVIEWAPP_STALLED_AFTER)
    return bool(ProcrastinateWorker.objects.filter(last_heartbeat__gt=recent).exists())
