from django.conf import settings
from django.db import models


class Receipt(models.Model):
    """The first result of a request that came with an idempotency key."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=255)
    request = models.CharField(max_length=64, help_text="A digest, so that reusing the key for another is noticed.")
    result = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="key_is_used_once")]

    def __str__(self) -> str:
        return self.key
