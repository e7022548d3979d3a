"""The Audit screen at 1,000,000 events against 1,000, and what writing and verifying cost."""

import os
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from hashlib import md5
from uuid import UUID

import psycopg
from django.db import connection, transaction
from django.test import Client

from reviewapp.launcher.database import django_on_database
from tests.support.postgres import throwaway_home
from tests.support.statements import counted_statements

SIZES = (1_000, 1_000_000)
ROUNDS = 7
REPEATS = 3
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
    with throwaway_home() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ |= {"REVIEWAPP_HOME": str(home), "DJANGO_SETTINGS_MODULE": "reviewapp.settings"}
        with django_on_database() as postgres:
            assert postgres is not None
            original, browser = connection.settings_dict["NAME"], _signed_in()
            for size in SIZES:
                _use(original)
                with psycopg.connect(postgres.url("postgres"), autocommit=True) as server:
                    server.execute(f"CREATE DATABASE events_{size} TEMPLATE {original}")
                _use(f"events_{size}")
                _fill(size)
            _compare_pages(browser)
            _use(original)
            _write_and_verify()


def _signed_in() -> Client:
    from reviewapp.accounts.roles import add_user

    browser = Client(headers={"Host": "localhost"})
    admin = add_user(actor=None, name="admin", role="admin", password=None)
    browser.force_login(admin, "django.contrib.auth.backends.ModelBackend")
    return browser


def _use(database: str) -> None:
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    connection.settings_dict["NAME"] = database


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


def _compare_pages(browser: Client) -> None:
    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    queries = {}
    for size in SIZES * ROUNDS:  # in turns, against drift
        _use(f"events_{size}")
        for name, query in _pages(size).items():
            with counted_statements() as statements:
                assert b"log-sentence" in browser.get(f"/audit/?{query}").content, name
            queries[name, size] = statements.call_count
            seconds[name, size] += [_timed(browser.get, f"/audit/?{query}") for _ in range(REPEATS)]
    print(f"{'Median ms':24}{SIZES[0]:>10,}{SIZES[1]:>11,}{'ratio':>7}  queries")
    for name in _pages(0):
        small, large = (1000 * statistics.median(seconds[name, size]) for size in SIZES)
        counts = " and ".join(str(queries[name, size]) for size in SIZES)
        print(f"{name:24}{small:10.1f}{large:11.1f}{large / small:7.2f}  {counts}")
    print("Target: at most 1.5, with as many queries.")


def _write_and_verify() -> None:
    from reviewapp.audit.chain import seal
    from reviewapp.audit.log import record
    from reviewapp.audit.verification import verify

    @transaction.atomic
    def write() -> None:
        for number in range(WRITES):
            record(None, "review.decided", f"Refund order {number}", before={"status": "open"}, after={"value": number})

    for name, work in (("Record", write), ("Seal", seal), ("Verify", verify)):
        print(f"{name}: {1e6 * _timed(work) / WRITES:.0f} microseconds an event")


def _timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
