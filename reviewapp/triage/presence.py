"""Who has a review open. It is in the database, so that it holds across web processes. Looking is no change."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from reviewapp.runs import live
from reviewapp.runs.models import Review
from reviewapp.triage.models import Presence

LIFETIME = timedelta(seconds=75)
"""Browsers slow a hidden tab's timers to one a minute."""


def stay(user: User, review: Review, tab: str) -> None:
    """Note that a tab is still open. Only an arrival is news to the others."""
    was_here = _present(review).filter(user=user).exists()
    row = Presence(review=review, user=user, tab=tab, until=timezone.now() + LIFETIME)
    Presence.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=["review", "user", "tab"], update_fields=["until"]
    )
    if not was_here:
        live.publish(review.branch.run, queue=False)


def leave(user: User, review: Review, tab: str) -> None:
    if Presence.objects.filter(review=review, user=user, tab=tab).delete()[0]:
        live.publish(review.branch.run, queue=False)


def others_at(review: Review, user: User) -> list[str]:
    others = _present(review).exclude(user=user).order_by("user__username")
    return list(others.values_list("user__username", flat=True).distinct())


def forget_the_gone() -> None:
    """Drop the tabs that closed without saying so."""
    gone = Presence.objects.filter(until__lt=timezone.now())
    runs = {row.review.branch.run for row in gone.select_related("review__branch__run")}
    gone.delete()
    for run in runs:
        live.publish(run, queue=False)


def _present(review: Review) -> QuerySet[Presence]:
    return Presence.objects.filter(review=review, until__gt=timezone.now())
