"""Seal committed events into the hash chain. Writers never wait for this, nor for each other."""

from django.db import connection, transaction

from reviewapp.audit.models import Link, Unsealed
from reviewapp.audit.signing import link_message, sign

START = "0" * 64
"""The head of an empty chain."""

_LOCK = int.from_bytes(b"reviewau")
_BATCH = 2000


def seal(*, wait: bool = True) -> None:
    """Chain every event that has been committed. Without `wait`, leave it to a sealer that is already at work."""
    while _seal_batch(wait) == _BATCH:
        pass


@transaction.atomic
def _seal_batch(wait: bool) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_{'' if wait else 'try_'}advisory_xact_lock(%s)", [_LOCK])
        if cursor.fetchone()[0] is False:
            return 0
    waiting = list(Unsealed.objects.order_by("pk").values_list("pk", "digest")[:_BATCH])
    last, head = Link.objects.order_by("-position").values_list("position", "hash").first() or (0, START)
    links = []
    for position, (event_id, digest) in enumerate(waiting, last + 1):
        head = sign(link_message(head, position, event_id, digest))
        links.append(Link(position=position, event_id=event_id, hash=head))
    Link.objects.bulk_create(links)
    # By id and not by range: an event with a lower id may have been committed in the meantime.
    Unsealed.objects.filter(pk__in=[link.event_id for link in links]).delete()
    return len(links)
