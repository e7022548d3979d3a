"""Who hears of a review."""

from collections.abc import Sequence

from django.contrib.auth.models import User

from reviewapp.accounts.access import Ability, can, people_who_can
from reviewapp.notifications.models import Destination, Notification, Topic
from reviewapp.runs.models import Review
from reviewapp.runs.policing import eligible


def people_concerned(review: Review, named: Sequence[int]) -> list[User]:
    """Those who were named, or else everyone who may decide the review."""
    people = people_who_can(Ability.VIEW, review.graph).filter(pk__in=named) if named else eligible(review)
    return list(people.exclude(email=""))


def reason_to_drop(notification: Notification) -> str:
    """Asked before each attempt, as a retry may come hours after the recipient lost access."""
    destination, review, recipient = notification.destination, notification.review, notification.recipient
    if (recipient is None) == (destination.kind == Destination.Kind.PEOPLE):
        return "The destination is now of another kind."
    if recipient and not recipient.email:
        return "The recipient has no email address."
    if review is None:
        return ""
    if not destination.enabled or not destination.covers(review.graph):
        return "The destination no longer takes this."
    is_call_to_act = notification.topic != Topic.OVERDUE and destination.kind != Destination.Kind.WEBHOOK
    if is_call_to_act and not review.is_open:
        return "The review was closed first."
    readers = [recipient] if recipient else _owners(destination)
    if readers and not any(can(user, Ability.VIEW, review.graph) for user in readers):
        return "The recipient may not see this graph."
    return ""


def _owners(destination: Destination) -> list[User]:
    is_email = destination.kind == Destination.Kind.EMAIL
    return list(User.objects.filter(email__iexact=destination.address)) if is_email else []
