from bisect import bisect_right
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from reviewapp.accounts.access import Ability, require
from reviewapp.audit.log import record
from reviewapp.audit.models import Event
from reviewapp.engine.rows import read_rows
from reviewapp.errors import NotFound
from reviewapp.runs.locks import locked_branches
from reviewapp.runs.models import Branch, Run
from reviewapp.transfer.format import (
    BranchColumns,
    BranchRecord,
    CallRecord,
    EditRecord,
    Export,
    ReviewRecord,
    RunRecord,
    StepRecord,
)
from reviewapp.transfer.masking import mask_export


def export_run(*, actor: User | None, run_id: UUID) -> Export:
    """Return a run as it is at one moment, with its secrets masked."""
    with transaction.atomic():
        run = Run.objects.select_for_update(no_key=True).filter(pk=run_id).first()
        if run is None:
            raise NotFound(f"There is no run {run_id}.")
        require(actor, Ability.VIEW, run.graph)
        # A worker's next write waits for these locks, so that steps, calls and state agree.
        branches = [_branch(branch) for branch in list(locked_branches().filter(run=run))]
        arrival = Event.objects.filter(run_id=run.pk, verb="run.imported").first()
        record(actor, "run.exported", run)
    export = Export(exported_at=timezone.now(), run=RunRecord.model_validate(run), branches=branches)
    if arrival:
        _add_earlier_life(export, arrival)
    mask_export(export)
    return export


def _branch(branch: Branch) -> BranchRecord:
    steps = [StepRecord.model_validate(step) for step in branch.steps.all()]
    reviews = branch.reviews.select_related("decision").order_by("created_at")
    branch.config.pop("stream", None)  # a client's subscription, which means nothing elsewhere
    return BranchRecord(
        **dict(BranchColumns.model_validate(branch)),
        steps=steps,
        calls=[CallRecord.model_validate(call) for call in branch.calls.all()],
        reviews=[ReviewRecord.model_validate(review) for review in reviews],
        edits=_edits(branch, [step for step in steps if not step.namespace]),
        thread=read_rows(str(branch.pk)),
    )


def _edits(branch: Branch, steps: list[StepRecord]) -> list[EditRecord]:
    """An edit rewrites its step in place, so only the audit log still knows the patch."""
    events = Event.objects.filter(run_id=branch.run_id, verb="branch.edited", subject_id=str(branch.pk)).order_by("pk")
    edited = [step for step in steps if step.edited]
    return [
        EditRecord(step=edited[position - 1].checkpoint, patch=event.after, at=event.at)
        for event in events
        if (position := bisect_right(edited, event.at, key=lambda step: step.at))
    ]


def _add_earlier_life(export: Export, arrival: Event) -> None:
    """Pass on what an imported run's own file said, and no table holds."""
    export.masked = arrival.after.get("masked", False)
    for branch in export.branches:
        branch.edits[:0] = map(EditRecord.model_validate, arrival.after.get("edits", {}).get(str(branch.number), []))
