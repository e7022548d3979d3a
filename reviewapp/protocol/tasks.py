from datetime import timedelta

from django.utils import timezone
from procrastinate.contrib.django import app

from reviewapp.protocol.models import Chunk


@app.periodic(cron="23 * * * *")
@app.task(name="reviewapp.drop_chunks")
def drop_chunks(timestamp: int) -> None:
    """Delete the streams of clients that went away."""
    Chunk.objects.filter(stretch__ended_at__lt=timezone.now() - timedelta(minutes=10)).delete()
