"""Move one branch on as far as it goes. The only place where a graph executes."""

import logging
from uuid import UUID

from django.conf import settings
from django.db import InterfaceError, OperationalError

from reviewapp import logs
from reviewapp.engine.execute import Execution, Outcome
from reviewapp.engine.journal import Superseded
from reviewapp.engine.thread import Thread
from reviewapp.runs.models import Branch
from reviewapp.runs.progress.claim import claim, work_left
from reviewapp.runs.progress.journal import BranchJournal
from reviewapp.runs.progress.ledger import BranchLedger
from reviewapp.runs.progress.settle import settle
from reviewapp.runs.threads import thread_of

logger = logging.getLogger(__name__)


def advance(branch_id: UUID, *, job: int | None = None, worker: str = "") -> Outcome | None:
    """Safe to run again from any point. Returns None if the branch is not, or no longer, this job's."""
    branch = claim(branch_id, job=job, worker=worker)
    if branch is None:
        return None
    logs.note(run_id=branch.run_id, branch_id=branch.pk)
    thread = thread_of(branch)
    try:
        outcome = _execute(branch, thread)
        settle(branch, thread, outcome)
    except Superseded:
        logger.info("Branch %s was cancelled or taken over.", branch_id)
        return None
    logger.info("The graph %s: %s.", branch.run.graph, outcome.status, exc_info=outcome.error)
    return outcome


def _execute(branch: Branch, thread: Thread) -> Outcome:
    journal = BranchJournal(branch)
    try:
        thread.graph.ensure_loaded()
        work = work_left(branch, thread)
        if work is None:
            return Outcome("ended")
        journal.sending(work.delivering)
        execution = Execution(thread, work.plan, journal, BranchLedger(branch, journal))
        return execution.run(settings.REVIEWAPP_PROGRESS_TIMEOUT)
    except (Superseded, OperationalError, InterfaceError):  # after a lost connection, recovery queues the branch again
        raise
    except Exception as error:
        return Outcome("failed", error)
