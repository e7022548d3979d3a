"""Take a queued branch, and work out from what is stored what is left to do."""

from dataclasses import dataclass
from uuid import UUID

from django.utils import timezone

from reviewapp import prepared
from reviewapp.engine import questions
from reviewapp.engine.execute import Plan
from reviewapp.engine.thread import Place, Thread
from reviewapp.runs.models import Branch, Review, Run
from reviewapp_agents.corrections import Correction

_CLAIM = f"""
UPDATE runs_branch t SET status = 'running', epoch = epoch + 1, job = %s, worker = %s, updated_at = %s
FROM runs_run r WHERE t.id = %s AND t.status = 'queued' AND r.id = t.run_id
RETURNING {prepared.columns_of(Branch, "t")}, {prepared.columns_of(Run, "r")}
"""
_DECIDED = prepared.Select(Review, "WHERE branch_id = %s AND delivery IN ('pending', 'sent')", related="decision")

HOLD_AT_ONCE = "0"
"""As `edited_at_step`, it sorts before every step. The branch then pauses without running anything."""


def claim(branch_id: UUID, *, job: int | None, worker: str) -> Branch | None:
    """Return None for a job that was delivered twice, or whose branch was cancelled."""
    for row in prepared.execute(_CLAIM, [job, worker, timezone.now(), branch_id]):
        branch = prepared.instance_of(Branch, row)
        branch.run = prepared.instance_of(Run, row[len(Branch._meta.concrete_fields) :])
        return branch
    return None


@dataclass(frozen=True)
class Work:
    plan: Plan
    delivering: list[Review]


def work_left(branch: Branch, thread: Thread) -> Work | None:
    """Return None if the graph must not run: it has finished, or stands where a person has yet to let it pass."""
    is_new = branch.epoch == 1 and branch.next_input and not branch.next_input["after"]
    heads = [] if is_new else thread.heads()
    head = heads[0].id if heads else ""
    if branch.next_input and branch.next_input["after"] == head:
        parsed = thread.graph.schema.parse_input(branch.next_input["value"], first=not heads)
        return Work(_plan(branch, heads, input=parsed), _DECIDED.all(branch.pk) if branch.epoch > 1 else [])
    if not heads or not heads[0].next or passed_edit(branch, thread):
        return None

    decided = _DECIDED.all(branch.pk)
    standing = questions.static_breakpoint(thread, heads) if thread.graph.has_breakpoints else None
    if standing and not any(review.interrupt_id == standing.id for review in decided):
        return None
    # An answer goes only to the very question that it was given for. After a crash, that may be behind us.
    asked = {pending.fingerprint for pending in questions.interrupts(heads)}
    delivering = [review for review in decided if not review.question.resumes or review.fingerprint in asked]
    answers = {review.interrupt_id: review.decision.value for review in delivering if review.question.resumes}
    return Work(_plan(branch, heads, answers=answers), delivering)


def passed_edit(branch: Branch, thread: Thread) -> bool:
    """Whether the node that asked went through without asking, after an edit."""
    return bool(branch.edited_at_step) and thread.latest_step() > branch.edited_at_step


def _plan(branch: Branch, heads: list[Place], input: object = None, answers: dict[str, object] | None = None) -> Plan:
    correction = Correction.model_validate(branch.correction)
    return Plan(
        head=heads[0] if heads else None,
        input=input,
        answers=answers or {},
        configurable=branch.config.get("configurable", {}) | (correction.as_configurable() if correction else {}),
        context=branch.config.get("context"),
        recursion_limit=branch.config.get("recursion_limit"),
        one_step=bool(branch.edited_at_step),
    )
