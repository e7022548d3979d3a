from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from reviewapp.runs.models import Branch, Run


class EmptyThread(models.Model):
    """A client makes a thread before it names a graph. The first input turns it into a run with the same id."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    metadata = models.JSONField(default=dict)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.pk)


class Stretch(models.Model):
    """What the protocol calls a run: a branch's work from one request until it next rests."""

    class Ending(models.TextChoices):
        SUCCESS = "success"
        ERROR = "error"
        INTERRUPTED = "interrupted", "cancelled"

    id = models.UUIDField(primary_key=True, default=uuid4)
    run = models.ForeignKey(Run, models.CASCADE, related_name="stretches")
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="stretches")
    metadata = models.JSONField(default=dict)
    request = models.JSONField(default=dict)
    stream_modes = models.JSONField(default=list, help_text="Empty unless a client is streaming it.")
    stream_subgraphs = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    ending = models.CharField(max_length=16, choices=Ending, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.pk)


class Chunk(models.Model):
    """Server-sent events on their way from a worker to the web process that has the client."""

    stretch = models.ForeignKey(Stretch, models.CASCADE, related_name="chunks")
    text = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.text[:80]
