"""The queue at 100,000 open reviews against 1,000. Each review has a run and a branch of its own."""

from functools import partial
from hashlib import md5
from uuid import UUID

from django.db import connection, transaction
from django.test import Client

from benchmarks._databases import compare_pages, empty_installation

SIZES = (1_000, 100_000)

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
        # As many at both sizes. They come first and have more to draw, so the pages would otherwise differ.
        "priority": f"(mod(n, 50) = 0 AND n <= {SIZES[0]})::int",
        "assignee_id": "CASE WHEN mod(n, 10) = 0 THEN (SELECT min(id) FROM auth_user) END",
    },
}


def main() -> None:
    with empty_installation():
        reviewer, limited = _prepare()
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
        compare_pages(SIZES, _multiply, {name: partial(_load, *page) for name, page in pages.items()})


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


def _multiply(size: int) -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # checking the keys would take most of the time
        for table, varying in COPIES.items():
            columns = [column.name for column in connection.introspection.get_table_description(cursor, table)]
            values = ", ".join(varying.get(column, f'one."{column}"') for column in columns)
            cursor.execute(f"INSERT INTO {table} SELECT {values} FROM {table} one, generate_series(2, {size}) n")
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def _load(browser: Client, path: str, size: int) -> None:
    assert (b"No matches" if "kettle" in path else b"Refund?") in browser.get(path).content, path
