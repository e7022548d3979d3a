"""The Audit screen at 1,000,000 events against 1,000, and what writing and verifying cost."""

from datetime import date, timedelta
from functools import partial
from hashlib import md5
from uuid import UUID

from django.db import connection, transaction
from django.test import Client

from benchmarks._databases import compare_pages, empty_installation, seconds_of

SIZES = (1_000, 1_000_000)
WRITES = 5_000

# A hundred days of events. The oldest 60 have an actor, a verb and a run of their own, the hardest case for a filter.
FILL = """
    INSERT INTO audit_event
        (at, actor, verb, subject_type, subject_id, subject, run_id, graph, reason, before, after, seen, digest)
    SELECT
        now() - interval '100 days' * (1 - n::float / %(size)s),
        CASE WHEN n <= 60 THEN 'early' ELSE 'user' || mod(n, 5) END,
        CASE WHEN n <= 60 THEN 'run.pinned'
            ELSE (ARRAY['run.started', 'review.opened', 'review.decided', 'branch.finished'])[mod(n, 4) + 1] END,
        'runs.review', md5(n::text), 'Refund order ' || n, md5(greatest(n / 4, 15)::text)::uuid, 'graph' || mod(n, 3),
        '', '{"status": "open"}', '{"status": "decided", "action": "approve"}', repeat(md5(n::text), 2), ''
    FROM generate_series(1, %(size)s) AS n
"""


def main() -> None:
    with empty_installation():
        browser = _signed_in()
        compare_pages(SIZES, _fill, {name: partial(_load, browser, name) for name in _pages(0)})
        _write_and_verify()


def _signed_in() -> Client:
    from reviewapp.accounts.roles import add_user

    browser = Client(headers={"Host": "localhost"})
    admin = add_user(actor=None, name="admin", role="admin", password=None)
    browser.force_login(admin, "django.contrib.auth.backends.ModelBackend")
    return browser


def _fill(size: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE audit_event DISABLE TRIGGER USER")  # unsigned, as the screen does not verify
        cursor.execute(FILL, {"size": size})
        cursor.execute("VACUUM ANALYZE audit_event")


def _pages(size: int) -> dict[str, str]:
    since, until = (date.today() - timedelta(days=days) for days in (90, 80))
    return {
        "First page": "",
        "Halfway back": f"older={size // 2}",
        "Common actor and verb": "actor=user3&verb=review.decided",
        "Rare actor": "actor=early",
        "Rare verb": "verb=run.pinned",
        "Graph": "graph=graph1",
        "Run": f"run={UUID(md5(b'15').hexdigest())}",
        "Old dates": f"since={since}&until={until}",
    }


def _load(browser: Client, name: str, size: int) -> None:
    assert b"log-sentence" in browser.get(f"/audit/?{_pages(size)[name]}").content, name


def _write_and_verify() -> None:
    from reviewapp.audit.chain import seal
    from reviewapp.audit.log import record
    from reviewapp.audit.verification import verify

    @transaction.atomic
    def write() -> None:
        for number in range(WRITES):
            record(None, "review.decided", f"Refund order {number}", before={"status": "open"}, after={"value": number})

    for name, work in (("Record", write), ("Seal", seal), ("Verify", verify)):
        print(f"{name}: {1e6 * seconds_of(work) / WRITES:.0f} microseconds an event")
