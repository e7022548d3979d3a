from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction

from reviewapp.errors import Invalid
from reviewapp.runs.actions.fork import ForkRequest, fork
from reviewapp.runs.locks import lock_branch, lock_run
from reviewapp.runs.models import Branch
from reviewapp.runs.selectors.forks import fork_point


@transaction.atomic
def redo_step(*, actor: User | None, branch_id: UUID, name: str, correction: str | dict[str, Any] | None) -> Branch:
    """Fork a workflow so that one step of its plan runs again, with what depends on it."""
    lock_run(actor, branches=branch_id)
    # Locked, because once the branch has moved on from `execute`, a fork there would keep none of its steps.
    branch = lock_branch(actor, branch_id)
    step = branch.steps.filter(caller="", pruned=False).exclude(next=[]).last()
    if step is None or step.next not in (["execute"], ["finish"]):
        raise Invalid("No step of this plan has run, or their state has been pruned, so there is none to fork at.")
    values = fork_point(branch, step.checkpoint).editor.values
    if name not in [planned["id"] for planned in values.get("plan", [])]:
        raise Invalid(f"The plan has no step {name!r}.")
    request = ForkRequest(step.checkpoint, correction, {"redo": [*values.get("redo", []), name]})
    return fork(actor=actor, branch_id=branch_id, request=request)
