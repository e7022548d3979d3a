from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from reviewapp.runs.models import Review


class Comment(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    review = models.ForeignKey(Review, models.CASCADE, related_name="comments")
    author = models.CharField(max_length=150, help_text="A name, so that the comment outlives its user.")
    text = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        ordering = ["at"]

    def __str__(self) -> str:
        return f"a comment by {self.author}"


class Presence(models.Model):
    """One browser tab that has a review open."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    tab = models.CharField(max_length=64)
    until = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["review", "user", "tab"], name="tab_is_present_once")]

    def __str__(self) -> str:
        return f"{self.user} at {self.review}"
