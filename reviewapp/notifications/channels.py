"""The ways out: email, chat through Apprise, and webhooks. Their libraries are imported on first use."""

import base64
import hmac
import json
import time
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage, get_connection
from django.core.serializers.json import DjangoJSONEncoder
from django.core.validators import validate_email

from reviewapp.notifications.messages import message_of, webhook_body
from reviewapp.notifications.models import SECRET_PREFIX, Destination, Notification

TIMEOUT = 10


class Undelivered(Exception):
    """The text is shown to admins and logged, so it never holds the address."""


def check_address(kind: str, address: str) -> None:
    """Raise ValidationError unless the address suits the kind. Nothing is contacted."""
    if kind == Destination.Kind.PEOPLE:
        if address:
            raise ValidationError("Leave this empty: each person gets the mail at their own address.")
    elif kind == Destination.Kind.EMAIL:
        validate_email(address)
    elif kind == Destination.Kind.CHAT:
        if len(_apprise(address)) != 1:
            raise ValidationError("Give one URL that Apprise knows, such as slack://TOKEN/#reviews.")
    elif not _is_web_address(address):
        raise ValidationError("Give a URL that starts with https:// or http://.")


def send(notification: Notification) -> None:
    senders = {Destination.Kind.CHAT.value: _send_chat, Destination.Kind.WEBHOOK.value: _send_webhook}
    try:
        senders.get(notification.destination.kind, _send_email)(notification)
    except Undelivered:
        raise
    except Exception as error:  # whatever went wrong with this one, those behind it must get their turn
        raise Undelivered(f"{type(error).__name__}: {error}") from error


def _send_email(notification: Notification) -> None:
    message = message_of(notification)
    to = notification.recipient.email if notification.recipient else notification.destination.address
    headers = {"Message-ID": f"<{notification.pk}@reviewapp>", "Auto-Submitted": "auto-generated"}
    EmailMessage(
        message.subject, message.body, to=[to], headers=headers, connection=get_connection(timeout=TIMEOUT)
    ).send()


def _send_chat(notification: Notification) -> None:
    message = message_of(notification).for_chat()
    if not _apprise(notification.destination.address).notify(
        title=message.subject, body=message.body, body_format="text", timeout=2 * TIMEOUT
    ):
        raise Undelivered("The chat service did not take the message. The worker's log has Apprise's reason.")


def _send_webhook(notification: Notification) -> None:
    import httpx

    destination = notification.destination
    body = json.dumps(webhook_body(notification), cls=DjangoJSONEncoder).encode()
    sent_at = str(int(time.time()))
    key = base64.b64decode(destination.secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{notification.pk}.{sent_at}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "Webhook-Id": str(notification.pk),
        "Webhook-Timestamp": sent_at,
        "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    # The reply's body is not read, so its size and pace do not matter. Nor is a redirect followed.
    with httpx.stream("POST", destination.address, content=body, headers=headers, timeout=TIMEOUT) as response:
        if not response.is_success:
            raise Undelivered(f"The receiver answered {response.status_code}.")


def _apprise(address: str) -> Any:
    from apprise import Apprise, AppriseAsset

    return Apprise(address, asset=AppriseAsset(app_id="Reviewapp", app_desc="Reviewapp", async_mode=False))


def _is_web_address(address: str) -> bool:
    import httpx

    try:
        urlsplit(address)  # which shows the host in the admin, and refuses stray brackets that httpx lets by
        url = httpx.URL(address)
        return url.scheme in ("http", "https") and bool(url.host) and " " not in address and (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        return False
