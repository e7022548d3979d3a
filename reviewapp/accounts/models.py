from django.conf import settings
from django.db import models


class Token(models.Model):
    """An API token or a one-time sign-in link. Only its hash is kept."""

    class Purpose(models.TextChoices):
        API = "api", "API token"
        SIGN_IN = "sign_in", "Sign-in link"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.API)
    hash = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.prefix}… of {self.user}"
