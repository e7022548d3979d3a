"""Tells the sockets of every web process when a session ends or someone's rights change."""

import hashlib
import json
from typing import Any

from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models.signals import m2m_changed, post_delete, post_save
from django.dispatch import receiver

from reviewapp.accounts.models import GraphLimit

CHANNEL = "reviewapp"
EVERYONE = "everyone"


def session_group(session_key: str) -> str:
    # A digest, because the key itself would let any listener take the session over.
    return f"session.{hashlib.sha256(session_key.encode()).hexdigest()}"


def user_group(user_id: object) -> str:
    return f"user.{user_id}"


def recheck(group: str = EVERYONE) -> None:
    """Make these sockets check their access again, once the current transaction commits."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_notify(%s, %s)", [CHANNEL, json.dumps({"topic": "access", "group": group})])


@receiver(post_delete, sender=Session)
def session_ended(instance: Session, **kwargs: Any) -> None:
    recheck(session_group(instance.session_key))


@receiver([post_save, post_delete], sender=User)
def user_changed(instance: User, update_fields: frozenset[str] | None = None, **kwargs: Any) -> None:
    if update_fields != frozenset({"last_login"}):
        recheck(user_group(instance.pk))


@receiver(m2m_changed, sender=User.groups.through)
@receiver(m2m_changed, sender=User.user_permissions.through)
@receiver(m2m_changed, sender=Group.permissions.through)
def rights_changed(instance: User | Group, action: str, **kwargs: Any) -> None:
    if action.startswith("post_"):
        recheck(user_group(instance.pk) if isinstance(instance, User) else EVERYONE)


@receiver([post_save, post_delete], sender=GraphLimit)
@receiver(post_delete, sender=Group)
def group_or_limit_changed(**kwargs: Any) -> None:
    recheck()
