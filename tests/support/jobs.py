"""Run queued jobs of any task in the test's own process."""

import json

from django.db import connection
from procrastinate.contrib.django import app as queue

TAKE = """
    DELETE FROM procrastinate_jobs WHERE id = (
        SELECT min(id) FROM procrastinate_jobs WHERE status = 'todo' AND task_name <> 'reviewapp.advance'
        AND (scheduled_at IS NULL OR %s)
    ) RETURNING task_name, args::text
"""


def run_next(*, delayed=False):
    """Run the oldest job that is not a branch's, and return its task's name, or None if there is none."""
    queue.perform_import_paths()
    with connection.cursor() as cursor:
        cursor.execute(TAKE, [delayed])
        job = cursor.fetchone()
    if job:
        queue.tasks[job[0]](**json.loads(job[1]))
    return job and job[0]


def run_all(app):
    """Run branches and other jobs until only delayed ones are left."""
    for _ in range(200):
        app.work()
        if not run_next():
            return
    raise AssertionError("The jobs keep queueing more jobs.")
