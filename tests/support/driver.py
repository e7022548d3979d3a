"""Drive the app through its JSON API, and run its jobs in the test's own process.

The verbs (`start`, `decide`, `edit`, `fork`) insist on success and then run the jobs. `post` does neither.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, local
from uuid import UUID

from django.db import connection
from django.test import Client


class Driver:
    def __init__(self, user):
        from reviewapp.accounts.tokens import issue_token

        self.user, self._clients = user, local()
        self.token = issue_token(actor=None, user=user)

    @classmethod
    def for_new_user(cls, name, role="reviewer"):
        from reviewapp.accounts.roles import add_user

        return cls(add_user(actor=None, name=name, role=role, password=None))

    @property
    def client(self):
        """One for each thread."""
        if not hasattr(self._clients, "client"):
            self._clients.client = Client(headers={"Authorization": f"Bearer {self.token}"})
        return self._clients.client

    def get(self, path, **params):
        return _json(self.client.get(f"/api/v1{path}", params))

    def post(self, path, body=None, **headers):
        data = body if isinstance(body, str | bytes) else json.dumps(body or {})
        return self.client.post(f"/api/v1{path}", data, content_type="application/json", headers=headers)

    def work(self):
        """Run the queued branches, as a worker would, until none is left. Other jobs stay queued."""
        from reviewapp.worker.advance import advance

        take = """
            DELETE FROM procrastinate_jobs WHERE id = (
                SELECT id FROM procrastinate_jobs WHERE task_name = 'reviewapp.advance' AND status = 'todo'
                ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
            ) RETURNING id, args ->> 'branch'
        """
        for _ in range(1000):
            with connection.cursor() as cursor:
                cursor.execute(take)
                job = cursor.fetchone()
            if job is None:
                return
            advance(UUID(job[1]), job=job[0])
        raise AssertionError("The jobs keep queueing more jobs.")

    def send(self, path, **body):
        result = _json(self.post(path, body))
        self.work()
        return result

    def start(self, graph, input=None, **fields):
        """Return the main branch's id. A string is the user's message."""
        if isinstance(input, str):
            input = {"messages": [{"role": "user", "content": input}]}
        return self.send("/runs", graph=graph, input=(input or {}) | fields)["main"]

    def branch(self, branch):
        return self.get(f"/branches/{branch}")

    def status(self, branch):
        return self.branch(branch)["status"]

    def values(self, branch):
        return self.branch(branch)["values"]

    def steps(self, branch, **params):
        return self.get(f"/branches/{branch}/steps", limit=1000, **params)["items"]

    def step_before(self, branch, node):
        return next(step["id"] for step in self.steps(branch) if node in step["next"])

    def calls(self, branch, kind=None):
        calls = self.get(f"/branches/{branch}/calls", limit=1000)["items"]
        return [call for call in calls if kind in (None, call["kind"])]

    def reviews(self, branch):
        return self.get("/reviews", status="open", branch=branch)["items"]

    def review(self, branch):
        """Return the branch's one open review."""
        found = self.reviews(branch)
        assert len(found) == 1, (found, self.branch(branch))
        return found[0]

    def try_decide(self, review, action="approve", headers=None, **body):
        body = {"version": review["version"], "action": action, **body}
        return self.post(f"/reviews/{review['id']}/decision", body, **(headers or {}))

    def decide(self, review, action="approve", **body):
        """`review` may also be the id of a branch that has one open review."""
        review = self.review(review) if isinstance(review, str) else review
        return self.send(f"/reviews/{review['id']}/decision", version=review["version"], action=action, **body)

    def answer(self, review, value):
        return self.decide(review, "answer", value=value)

    def try_edit(self, review, patch):
        return self.post(f"/reviews/{review['id']}/edit", {"version": review["version"], "patch": patch})

    def edit(self, review, **patch):
        review = self.review(review) if isinstance(review, str) else review
        return self.send(f"/reviews/{review['id']}/edit", version=review["version"], patch=patch)

    def fork(self, branch, step, **options):
        return self.send(f"/branches/{branch}/fork", step=step, **options)["id"]


def at_once(*functions):
    """Call each function in its own thread, on its own connection, at the same moment. Return their results."""
    barrier = Barrier(len(functions))

    def call(function):
        try:
            connection.ensure_connection()
            barrier.wait()
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(call, functions))


def _json(response):
    assert response.status_code == 200, (response.status_code, response.content.decode()[:2000])
    return response.json()
