"""The queue at 100,000 open reviews against 1,000. Each review has a run and a branch of its own."""

import os
import statistics
import time
from collections import defaultdict
from hashlib import md5
from uuid import UUID

import psycopg
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from reviewapp.launcher.database import django_on_database
from tests.support.postgres import throwaway_home

SIZES = (1_000, 100_000)
ROUNDS = 7
REPEATS = 3

# What differs from one copy to the next, as SQL over the copy's number.
RUN, BRANCH, REVIEW = (f"md5('{name}' || n)::uuid" for name in ("run", "branch", "review"))
GRAPH = "(ARRAY['research', 'support', 'workflow'])[mod(n, 3) + 1]"
COPIES = {
    "runs_run": {"id": RUN, "main_id": BRANCH, "graph": GRAPH, "title": "'Order ' || n"},
    "runs_branch": {"id": BRANCH, "run_id": RUN},
    "runs_review": {
        "id": REVIEW,
        "branch_id": BRANCH,
        "graph": GRAPH,
        "created_at": "now() - interval '1 second' * (1000000 - n)",
        "priority": "(mod(n, 50) = 0)::int",
        "assignee_id": "CASE WHEN mod(n, 10) = 0 THEN (SELECT min(id) FROM auth_user) END",
    },
}


def main() -> None:
    with throwaway_home() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ |= {"REVIEWAPP_HOME": str(home), "DJANGO_SETTINGS_MODULE": "reviewapp.settings"}
        with django_on_database() as postgres:
            assert postgres is not None
            original, browsers = connection.settings_dict["NAME"], _prepare()
            for size in SIZES:
                _use(original)
                with psycopg.connect(postgres.url("postgres"), autocommit=True) as server:
                    server.execute(f"CREATE DATABASE reviews_{size} TEMPLATE {original}")
                _use(f"reviews_{size}")
                _multiply(size)
            _compare(*browsers)


def _prepare() -> list[Client]:
    """Store the one review that is copied. Return the browsers of a reviewer, and of one limited to two graphs."""
    from reviewapp.accounts.roles import add_user
    from reviewapp.runs.models import Branch, Review, Run

    with transaction.atomic():
        run = Run(graph="support", title="Order")
        run.main = Branch(run=run, status=Branch.Status.WAITING)
        Run.objects.bulk_create([run])
        run.main.save(force_insert=True)
        Review.objects.create(branch=run.main, graph=run.graph, kind="question", title="Refund?", payload="Refund?")
    users = [add_user(actor=None, name=name, role="reviewer", password=None) for name in ("reviewer", "limited")]
    for graph in ("research", "support"):
        users[1].graph_limits.create(graph=graph)
    browsers = [Client(headers={"Host": "localhost"}) for _ in users]
    for browser, user in zip(browsers, users, strict=True):
        browser.force_login(user)
    return browsers


def _use(database: str) -> None:
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    connection.settings_dict["NAME"] = database


def _multiply(size: int) -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # checking the keys would take most of the time
        for table, varying in COPIES.items():
            columns = [column.name for column in connection.introspection.get_table_description(cursor, table)]
            values = ", ".join(varying.get(column, f'one."{column}"') for column in columns)
            cursor.execute(f"INSERT INTO {table} SELECT {values} FROM {table} one, generate_series(2, {size}) n")
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def _compare(reviewer: Client, limited: Client) -> None:
    pages = {
        "First page": (reviewer, "/"),
        "Tenth page": (reviewer, "/?page=10"),
        "Limited to two graphs": (limited, "/"),
        "One graph": (reviewer, "/?graph=support"),
        "Mine": (reviewer, "/?assignee=me"),
        "Search, common word": (reviewer, "/?q=order"),
        "Search, no match": (reviewer, "/?q=kettle"),
        "A review's own page": (reviewer, f"/reviews/{UUID(md5(b'review501').hexdigest())}/"),
    }
    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    queries = {}
    for size in SIZES * ROUNDS:  # in turns, against drift
        _use(f"reviews_{size}")
        for name, (browser, path) in pages.items():
            with CaptureQueriesContext(connection) as made:
                assert (b"No matches" if "kettle" in path else b"Refund?") in browser.get(path).content, name
            queries[name, size] = len(made)
            for _ in range(REPEATS):
                start = time.perf_counter()
                browser.get(path)
                seconds[name, size].append(time.perf_counter() - start)
    print(f"{'Median ms':24}{SIZES[0]:>10,}{SIZES[1]:>11,}{'ratio':>7}  queries")
    for name in pages:
        small, large = (1000 * statistics.median(seconds[name, size]) for size in SIZES)
        counts = " and ".join(str(queries[name, size]) for size in SIZES)
        print(f"{name:24}{small:10.1f}{large:11.1f}{large / small:7.2f}  {counts}")
    print("Target: at most 1.5, with as many queries.")
