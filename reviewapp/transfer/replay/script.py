"""What people did to a branch, and where, so that a replay can do it again."""

import datetime
import json
import re
from dataclasses import dataclass, field
from typing import Any

from reviewapp.engine.kinds import Failure
from reviewapp.engine.questions import Pending
from reviewapp.engine.thread import node_names
from reviewapp.errors import Invalid, NotFound
from reviewapp.runs.models import Branch, Decision, Review
from reviewapp.transfer.format import BranchRecord, Export, ReviewRecord, StepRecord
from reviewapp.transfer.masking import Masker

START = "__start__"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Cue:
    step: StepRecord
    """The root graph's step."""
    at: datetime.datetime

    def is_at(self, number: int, next_nodes: list[str]) -> bool:
        return (self.step.number, self.step.next) == (number, next_nodes)


@dataclass(frozen=True)
class Answered(Cue):
    question: str
    decision: Any
    actor: str


@dataclass(frozen=True)
class Edited(Cue):
    patch: dict[str, Any]
    on_arrival: bool
    """Made before a retry. The failure may not recur, so the edit cannot wait for it."""


@dataclass(frozen=True)
class Forked(Cue):
    branch: BranchRecord


@dataclass(frozen=True)
class Continued(Cue):
    input_step: str


@dataclass
class Script:
    branch: BranchRecord
    start: StepRecord
    correction: dict[str, Any] = field(default_factory=dict)
    """The one in force at the start."""
    cues: list[Cue] = field(default_factory=list)


def question_of(asked: Pending | ReviewRecord) -> str:
    """Equal for the same question in two executions, whose step and task ids differ."""
    payload = asked.payload
    if asked.kind == Failure.name:
        return str(payload.get("error")) if isinstance(payload, dict) else ""
    text = json.dumps([asked.kind, node_names(asked.namespace), Masker().mask(payload)], sort_keys=True)
    return _UUID.sub("", text)


def write_script(export: Export, *, number: int | None, step: str | None) -> Script:
    branch = _choose_branch(export, number, step)
    steps = {each.checkpoint: each for each in branch.steps}
    by_id = {each.id: each for each in export.branches}
    line = [branch]
    while parent := line[0].parent_id:
        line.insert(0, by_id[parent])
    forks = [fork for fork in line[1:] if fork.fork_step in steps]
    script = Script(branch, _choose_start(branch, steps, forks, step), line[0].correction)

    for each, child in zip(line, [*line[1:], None], strict=True):
        left_at = steps.get(child.fork_step) if child else None
        cues = _cues_on(each, steps)
        script.cues += [cue for cue in cues if not child or (left_at and _precedes(cue, left_at, steps))]
    script.cues += [
        Continued(steps[each.previous], each.at, each.checkpoint)
        for each in branch.steps
        if each.next == [START] and not (each.namespace or each.pruned) and each.previous in steps
    ]
    script.cues = [cue for cue in script.cues if not _precedes(cue, script.start, steps)]
    for fork in forks:
        if fork.fork_step <= script.start.checkpoint:
            script.correction = fork.correction
        else:
            script.cues.append(Forked(steps[fork.fork_step], fork.created_at, fork))
    script.cues.sort(key=lambda cue: (cue.step.checkpoint, cue.at))
    return script


def _choose_branch(export: Export, number: int | None, step: str | None) -> BranchRecord:
    """By default the main branch, or else the first that has the step."""
    branches = sorted(export.branches, key=lambda branch: branch.id != export.run.main_id)
    branches = [branch for branch in branches if number in (None, branch.number)]
    if not branches:
        raise NotFound(f"The run has no branch {number}. It has {', '.join(str(b.number) for b in export.branches)}.")
    for branch in branches:
        if step is None or any(each.checkpoint == step for each in branch.steps):
            return branch
    raise NotFound(f"There is no step {step!r}. `reviewapp replay FILE --list` shows the steps.")


def _choose_start(
    branch: BranchRecord, steps: dict[str, StepRecord], forks: list[BranchRecord], step: str | None
) -> StepRecord:
    # Subagents that run side by side cannot be told apart in a new execution, so such a fork cannot be made again.
    floor = max((fork.fork_step for fork in forks if steps[fork.fork_step].namespace), default="")
    if step is not None:
        if steps[step].pruned:
            raise Invalid("That step's state was pruned. `reviewapp replay FILE --list` shows those that were kept.")
        if step < floor:
            raise Invalid(f"This branch was forked inside a subagent, at step {floor}. Start there or later.")
        return steps[step]
    kept = sorted(each.checkpoint for each in branch.steps if not (each.namespace or each.pruned))
    if not kept:
        raise Invalid(f"The run took no step, so there is nothing to replay. {branch.error}".strip())
    return steps[max(kept[-1] if branch.status == Branch.Status.FAILED else kept[0], floor)]


def _cues_on(branch: BranchRecord, steps: dict[str, StepRecord]) -> list[Cue]:
    cues: list[Cue] = []
    for review in branch.reviews:
        decision = review.decision
        if decision is None or review.step not in steps or review.delivery == Review.Delivery.NOT_APPLIED:
            continue
        ended_there = decision.action == Decision.Action.REJECT and review.kind in (Failure.name, "breakpoint")
        if decision.action != Decision.Action.FORK and not ended_there:
            cues.append(Answered(steps[review.step], decision.at, question_of(review), decision.value, decision.actor))
    failures = [review for review in branch.reviews if review.kind == Failure.name]
    for edit in branch.edits:
        failure = next(
            (each for each in reversed(failures) if each.step == edit.step and each.created_at < edit.at), None
        )
        was_retried = failure and failure.decision and failure.decision.action == Decision.Action.APPROVE
        if edit.step in steps and (was_retried or not failure):
            cues.append(Edited(steps[edit.step], edit.at, edit.patch, on_arrival=bool(failure)))
    return cues


def _precedes(cue: Cue, step: StepRecord, steps: dict[str, StepRecord]) -> bool:
    """Whether the state at `step` already holds what came of the cue."""
    root = step
    while root.caller:
        root = steps[root.caller]
    return cue.step.checkpoint < root.checkpoint or (root is not step and cue.step is root and cue.at < step.at)
