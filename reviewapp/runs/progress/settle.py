"""Bring a branch's status and reviews into line with its thread, once the graph has stopped."""

from django.db import transaction

from reviewapp import prepared
from reviewapp.audit.log import record
from reviewapp.engine import failures, questions
from reviewapp.engine.execute import Outcome
from reviewapp.engine.journal import Superseded
from reviewapp.engine.kinds import Breakpoint, Failure
from reviewapp.engine.questions import Pending
from reviewapp.engine.thread import Place, Thread
from reviewapp.runs import hooks, live, reviews
from reviewapp.runs.locks import LOCKED_BRANCH
from reviewapp.runs.models import Branch, Review
from reviewapp.runs.progress.claim import HOLD_AT_ONCE, passed_edit
from reviewapp.runs.scheduling import enqueue

_HELD = "A client changed the state at this step, and has not asked it to run on."
_AFTER_EDIT = "After the edit the graph no longer asked its question, so it was stopped here."


@transaction.atomic
def settle(claimed: Branch, thread: Thread, outcome: Outcome) -> None:
    branch = LOCKED_BRANCH.first(claimed.pk)
    if branch is None or branch.epoch != claimed.epoch:
        raise Superseded
    branch.activity.pop("speaking", None)
    branch.epoch += 1  # a node that was abandoned may yet try to write
    if outcome.status == "stopped" and not passed_edit(branch, thread):
        enqueue(branch)
    elif outcome.error and not failures.refuses_answer(outcome.error):
        fail(branch, thread, outcome.error)
    else:
        _rest(branch, thread, outcome)


def fail(branch: Branch, thread: Thread, error: BaseException) -> None:
    """Turn a locked branch's error into its one open review."""
    summary = failures.summary(error)
    try:
        with transaction.atomic():
            heads = thread.heads()
            nodes = thread.failed_nodes(heads[0]) if heads else []
    except Exception:  # state that cannot be read may be the very cause, and must not hide it
        heads, nodes = [], []
    asked = {pending.fingerprint for pending in questions.interrupts(heads)}
    notices = []
    for review in branch.reviews.filter(delivery__in=Review.UNDELIVERED):
        is_unused = review.question.resumes and review.fingerprint in asked
        if is_unused or (review.delivery == Review.Delivery.PENDING and review.kind != Failure.name):
            notices.append(reviews.give_up_on(review, f"The run failed first: {summary}"))
        else:
            _mark_applied(review)
    reviews.withdraw_all(branch, "The run failed. It will ask again if it is retried.")
    branch.status, branch.error, branch.takeovers = Branch.Status.FAILED, summary, 0
    if not passed_edit(branch, thread):
        branch.edited_at_step = ""
    branch.save()
    record(None, "branch.failed", branch, after={"error": summary})
    payload = {"error": summary, "traceback": failures.traceback_of(error), "nodes": nodes}
    pending = Pending(Failure.name, Failure.name, payload, heads[-1].namespace if heads else "")
    reviews.open_review(branch, pending, heads[0].id if heads else "", " ".join(notices))
    hooks.branch_rested.send(Branch, branch=branch)
    live.publish(branch.run)


def _rest(branch: Branch, thread: Thread, outcome: Outcome) -> None:
    heads = thread.heads()
    step = heads[0].id if heads else ""
    if branch.edited_at_step and _answer_again(branch, heads):
        enqueue(branch)
        return
    asked = {pending.id: pending for pending in _questions(branch, thread, heads)}
    is_blocked = any(p.kind == Breakpoint.name and p.id != questions.OLD_STYLE_ID for p in asked.values())
    notices: dict[str, str] = {}
    has_new_decision = False
    is_waiting = bool(asked)
    for review in reviews.unsettled(branch):
        pending = asked.get(review.interrupt_id)
        is_same = pending is not None and pending.fingerprint == review.fingerprint
        if review.is_open:
            if pending is None:
                reviews.withdraw(review, "The graph no longer asks this.")
            elif not is_same:
                reviews.update_review(review, pending, step)
            asked.pop(review.interrupt_id, None)
        elif review.delivery == Review.Delivery.SENT and is_same and outcome.error:
            notices[review.interrupt_id] = reviews.give_up_on(review, failures.summary(outcome.error))
        elif review.delivery == Review.Delivery.PENDING and is_same:  # it came in while the graph ran
            has_new_decision = True
            del asked[review.interrupt_id]
        elif review.delivery == Review.Delivery.PENDING and review.question.resumes:
            notices[review.interrupt_id] = reviews.give_up_on(review, "The question had changed in the meantime.")
        else:
            _mark_applied(review)
    for pending in asked.values():
        reviews.open_review(branch, pending, step, notices.get(pending.id, ""))

    branch.next_input, branch.takeovers = None, 0
    if has_new_decision and not is_blocked:
        enqueue(branch)
        return
    branch.status = Branch.Status.WAITING if is_waiting else Branch.Status.DONE
    prepared.update(branch)
    if not is_waiting:
        record(None, "branch.finished", branch)
    hooks.branch_rested.send(Branch, branch=branch)
    live.publish(branch.run)


def _answer_again(branch: Branch, heads: list[Place]) -> bool:
    """After an edit a node asks its earlier questions anew. Those that have not changed keep their answers."""
    asked = [pending.fingerprint for pending in questions.interrupts(heads)]
    unchanged = branch.reviews.filter(delivery=Review.Delivery.APPLIED, fingerprint__in=asked)
    # A question that was asked twice, as after a failure, has the later answer.
    latest = {review.fingerprint: review for review in unchanged.order_by("closed_at") if review.question.resumes}
    waiting = {review.fingerprint for review in reviews.unsettled(branch)}
    again = [review.pk for fingerprint, review in latest.items() if fingerprint not in waiting]
    if again:
        branch.reviews.filter(delivery=Review.Delivery.SENT).update(delivery=Review.Delivery.APPLIED)
        branch.reviews.filter(pk__in=again).update(delivery=Review.Delivery.PENDING)
    return bool(again)


def _questions(branch: Branch, thread: Thread, heads: list[Place]) -> list[Pending]:
    was_stopped = passed_edit(branch, thread)
    if not was_stopped:
        branch.edited_at_step = ""
    if not heads or not heads[0].next:
        return []
    if was_stopped:
        return [questions.breakpoint_at(heads, _HELD if branch.edited_at_step == HOLD_AT_ONCE else _AFTER_EDIT)]
    standing = questions.static_breakpoint(thread, heads) if thread.graph.has_breakpoints else None
    return [*questions.interrupts(heads), *([standing] if standing else [])] or [questions.breakpoint_at(heads)]


def _mark_applied(review: Review) -> None:
    review.delivery = Review.Delivery.APPLIED
    prepared.update(review, "delivery")
