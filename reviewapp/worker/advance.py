"""Move one branch on as far as it goes. The only place where a graph executes."""

import logging
from dataclasses import replace
from uuid import UUID

from django.conf import settings

from reviewapp import logs
from reviewapp.engine.execute import Execution, Outcome
from reviewapp.engine.journal import Superseded
from reviewapp.engine.thread import Thread
from reviewapp.outages import is_outage
from reviewapp.protocol.stretches import Streamer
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
    streamer = Streamer.for_branch(branch)
    journal = BranchJournal(branch, streamer)
    try:
        thread.graph.ensure_loaded()
        work = work_left(branch, thread)
        if work is None:
            return Outcome("ended")
        journal.sending(work.delivering)
        plan = replace(work.plan, stream_modes=[*work.plan.stream_modes, *streamer.modes]) if streamer else work.plan
        execution = Execution(thread, plan, journal, BranchLedger(branch, journal))
        return execution.run(settings.REVIEWAPP_PROGRESS_TIMEOUT)
    except Exception as error:
        if isinstance(error, Superseded) or is_outage(error):  # after an outage, recovery queues the branch again
            raise
        return Outcome("failed", error)
