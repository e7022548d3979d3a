from django.conf import settings
from django.db import models

from reviewapp.runs.models import Run
from reviewapp.schedules.cron import in_words


class Schedule(models.Model):
    name = models.CharField(max_length=100)
    graph = models.CharField(max_length=200)
    input = models.JSONField()
    cron = models.CharField(max_length=100)
    time_zone = models.CharField(max_length=64)
    cutoff_days = models.PositiveIntegerField(null=True, help_text="The cut-off, in days before each run's date.")
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", help_text="Who saved it last."
    )
    version = models.PositiveIntegerField(default=0)

    next_at = models.DateTimeField(null=True, db_index=True, help_text="Empty while it is paused.")
    last_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    error = models.TextField(blank=True, help_text="Why it did not start a run the last time that it was due.")

    class Meta:
        default_permissions = ()
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return f"“{self.name}”"

    def get_absolute_url(self) -> str:
        return f"/schedules/{self.pk}/"

    @property
    def in_words(self) -> str:
        return in_words(self.cron)

    @property
    def audit_scope(self) -> tuple[None, str]:
        return None, self.graph

    def as_audited(self) -> dict[str, object]:
        values = {name: getattr(self, name) for name in ("name", "input", "cron", "time_zone", "cutoff_days")}
        return values | {"owner": self.owner.get_username() if self.owner else None}
