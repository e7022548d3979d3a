"""Set-up for the benchmarks that call Reviewapp in their own process."""

import os
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from django.db import connection

from reviewapp.launcher.database import django_on_database
from tests.support.postgres import throwaway_home
from tests.support.statements import counted_statements

ROUNDS = 7
REPEATS = 3


@contextmanager
def empty_installation(**settings: str) -> Iterator[None]:
    with throwaway_home() as home:
        for name in ("DATABASE_URL", "REVIEWAPP_EMBEDDING_MODEL"):
            os.environ.pop(name, None)
        os.environ.update(settings, REVIEWAPP_HOME=str(home), DJANGO_SETTINGS_MODULE="reviewapp.settings")
        with django_on_database():
            yield


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def compare_pages(
    sizes: tuple[int, int], fill: Callable[[int], None], pages: Mapping[str, Callable[[int], None]]
) -> None:
    """Fill a copy of the database for each size, and print how long each page takes in both."""
    original = connection.settings_dict["NAME"]
    for size in sizes:
        _use("postgres")
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE DATABASE size_{size} TEMPLATE {original}")
        _use(f"size_{size}")
        fill(size)
    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    queries = {}
    for size in sizes * ROUNDS:  # in turns, against drift
        _use(f"size_{size}")
        for name, load in pages.items():
            with counted_statements() as statements:
                load(size)
            queries[name, size] = statements.call_count
            seconds[name, size] += [seconds_of(load, size) for _ in range(REPEATS)]
    _use(original)
    print(f"{'Median ms':24}{sizes[0]:>10,}{sizes[1]:>11,}{'ratio':>7}  queries")
    for name in pages:
        small, large = (1000 * statistics.median(seconds[name, size]) for size in sizes)
        counts = " and ".join(str(queries[name, size]) for size in sizes)
        print(f"{name:24}{small:10.1f}{large:11.1f}{large / small:7.2f}  {counts}")
    print("Target: at most 1.5, with as many queries.")


def _use(database: str) -> None:
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    connection.settings_dict["NAME"] = database
