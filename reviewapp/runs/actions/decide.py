from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction

from reviewapp.engine.kinds import Answer, Breakpoint, Failure, HeldEffect
from reviewapp.errors import Conflict
from reviewapp.jsonvalues import ensure_storable
from reviewapp.runs import live, reviews
from reviewapp.runs.actions.cancel import stop
from reviewapp.runs.locks import lock_review
from reviewapp.runs.models import Call, Decision, Review
from reviewapp.runs.scheduling import enqueue


@transaction.atomic
def decide(*, actor: User | None, review_id: UUID, version: str, answer: Answer) -> Decision:
    """Record the one decision on a review, and queue its branch."""
    review = lock_review(actor, review_id)
    review.ensure_current(version)
    branch = review.branch
    if branch.is_busy and branch.edited_at_step:
        raise Conflict("The state was just edited, and the question may change. Look at it again in a moment.")
    ensure_storable({"value": answer.value, "reason": answer.reason})
    value = review.question.resume_value(answer)

    ends_here = answer.action == "reject" and review.kind in (Breakpoint.name, Failure.name)
    delivery = Review.Delivery.APPLIED if ends_here else Review.Delivery.PENDING
    decision = reviews.close(review, actor, answer.action, value, answer.reason, delivery=delivery)
    if review.kind == HeldEffect.name:
        _release(review, approved=answer.action == "approve")
    if review.kind == Breakpoint.name:
        branch.edited_at_step = ""
    if ends_here and review.kind == Breakpoint.name:
        stop(branch, actor, answer.reason)
    elif ends_here or branch.is_busy:  # a busy branch looks for new decisions before it rests
        live.publish(branch.run)
    else:
        enqueue(branch)
    return decision


def _release(review: Review, *, approved: bool) -> None:
    call = Call.objects.filter(pk=review.payload["call"])
    if approved:
        call.update(outcome=Call.Outcome.APPROVED)
    elif review.payload["because"] == "unknown":
        call.update(held_because="")  # its outcome stays unknown, so that no fork repeats it unasked
    else:
        call.update(outcome=Call.Outcome.SKIPPED)
