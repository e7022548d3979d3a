"""Every change has an audit event in the same transaction. The database refuses to alter one."""

import pytest
from django.db import DatabaseError, connection, transaction

from reviewapp.audit.chain import seal
from reviewapp.audit.models import Event

TABLES = ["runs_run", "runs_branch", "runs_review", "runs_decision", "procrastinate_jobs", "checkpoints"]


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def everything():
    return [sql(f"SELECT entry::text FROM {table} entry ORDER BY 1") for table in TABLES]


def test_every_change_stands_or_falls_with_its_audit_event(app):
    branch = app.start("refund", tag="a", amount=5)
    step = app.step_before(branch, "ask_refund")
    other = app.fork(branch, step)

    def on_review(route, **body):
        review = app.review(branch)
        return app.post(f"/reviews/{review['id']}/{route}", {"version": review["version"], **body})

    changes = {
        "run.started": lambda: app.post("/runs", {"graph": "refund", "input": {"tag": "b", "amount": 1}}),
        "branch.edited": lambda: on_review("edit", patch={"amount": 6}),
        "review.decided": lambda: on_review("decision", action="reject"),
        "branch.forked": lambda: app.post(f"/branches/{branch}/fork", {"step": step}),
        "branch.promoted": lambda: app.post(f"/branches/{other}/promote"),
        "branch.cancelled": lambda: app.post(f"/branches/{other}/cancel"),
    }
    for verb, change in changes.items():
        before, last = everything(), Event.objects.latest("pk").pk
        sql(f"ALTER TABLE audit_event ADD CONSTRAINT unwritable CHECK (verb <> '{verb}') NOT VALID")
        try:
            with pytest.raises(DatabaseError, match="unwritable"):
                change()
        finally:
            sql("ALTER TABLE audit_event DROP CONSTRAINT unwritable")
        assert (everything(), Event.objects.latest("pk").pk) == (before, last), verb

        assert change().status_code == 200
        event = Event.objects.get(pk__gt=last, verb=verb)
        assert everything() != before
        assert (event.actor, event.graph, len(event.seen)) == ("ada", "refund", 64)
        app.work()


@pytest.mark.parametrize("table", ["audit_event", "audit_link"])
def test_the_database_refuses_to_alter_an_audit_event(app, table):
    seal()
    column = {"audit_event": "actor", "audit_link": "hash"}[table]
    for statement in (f"UPDATE {table} SET {column} = 'x'", f"DELETE FROM {table}", f"TRUNCATE {table}"):
        with pytest.raises(DatabaseError, match=r"Cannot update or delete|cannot be truncated"), transaction.atomic():
            sql(statement)
