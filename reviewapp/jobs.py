from typing import Any

from procrastinate.contrib.django.django_connector import DjangoConnector
from procrastinate.manager import JobManager
from procrastinate.tasks import configure_task

# In a worker, Procrastinate's app has connections of its own, which would commit a job apart from its change.
_manager = JobManager(DjangoConnector())


def defer(task: str, *, priority: int = 0, delay: int | None = None, **arguments: Any) -> int:
    """Queue a task by name in the current transaction, to start after `delay` seconds. Return the job's id."""
    schedule_in = {"seconds": delay} if delay else None
    deferrer = configure_task(name=task, job_manager=_manager, priority=priority, schedule_in=schedule_in)  # type: ignore[arg-type]
    return deferrer.defer(**arguments)
