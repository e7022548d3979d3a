"""Every worker watches for work that another has left behind.

It is a loop and not a periodic job, which would wait for a free slot behind the very runs that fill them.
"""

import asyncio
import logging

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from procrastinate import App, exceptions, jobs, utils

from reviewapp.runs.progress.recover import recover_orphans
from reviewapp.runs.scheduling import ADVANCE

logger = logging.getLogger(__name__)

_MAX_ATTEMPTS = 5


async def watch(app: App) -> None:
    while True:
        await asyncio.sleep(min(settings.REVIEWAPP_HEARTBEAT, 2))
        try:
            await asyncio.to_thread(_recover_branches)
            await _release_jobs(app)
        except (OperationalError, InterfaceError, exceptions.ConnectorException) as error:
            logger.warning("Could not look for abandoned work: %s", error.__cause__ or error)
        except Exception:
            logger.exception("Could not look for abandoned work.")


def _recover_branches() -> None:
    try:
        recover_orphans()
    finally:
        connection.close()


async def _release_jobs(app: App) -> None:
    for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=settings.REVIEWAPP_STALLED_AFTER):
        try:
            # A branch gets a new job under a new epoch. Other tasks are safe to repeat as they are.
            if job.task_name == ADVANCE or job.attempts >= _MAX_ATTEMPTS:
                await app.job_manager.finish_job(job, jobs.Status.ABORTED, delete_job=True)
            else:
                await app.job_manager.retry_job(job, retry_at=utils.utcnow())
        except exceptions.ConnectorException:
            logger.info("Job %s was released by another worker.", job.id)
