"""Audit sign-ins through Django's signals, which every sign-in route sends, the admin's included."""

from typing import Any

from django.contrib.auth import signals
from django.contrib.auth.models import User
from django.dispatch import receiver

from reviewapp.audit.log import record


@receiver(signals.user_logged_in)
def signed_in(user: User, **kwargs: Any) -> None:
    record(user, "user.signed_in")


@receiver(signals.user_logged_out)
def signed_out(user: User | None, **kwargs: Any) -> None:
    if user is not None:
        record(user, "user.signed_out")


@receiver(signals.user_login_failed)
def sign_in_failed(credentials: dict[str, Any], **kwargs: Any) -> None:
    record(None, "user.sign_in_failed", str(credentials.get("username", "")))
