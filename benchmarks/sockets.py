"""How long a new review takes to reach 1,000 open queue pages, against one.

A page is a websocket that does what static/js/live.js does, and has the review once its rows hold it. The clock
starts when the transaction that opens the review commits. All pages live in this one process, beside the server.
"""

import asyncio
import json
import resource
import statistics
import time
from contextlib import AsyncExitStack
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg
from websockets.asyncio.client import ClientConnection, connect

from tests.support.stack import PASSWORD, Stack

GRAPHS = Path(__file__).parents[1] / "tests" / "graphs" / "langgraph.json"
PAGES = 1_000
USERS = 10
ALREADY_WAITING = 25
ROUNDS = 9
FOLLOW = json.dumps({"follow": ["/queue/count/", "/queue/rows/"]})

# A copy of a real review, opened with the notification that a worker sends. The graph's own time is left out.
OPEN_REVIEW = """
CREATE TEMP TABLE copy ON COMMIT DROP AS SELECT * FROM runs_review LIMIT 1;
UPDATE copy SET id = gen_random_uuid(), title = '{title}', interrupt_id = '{title}', created_at = now();
INSERT INTO runs_review SELECT * FROM copy;
NOTIFY reviewapp, '{{"topic": "queue", "graph": "refund"}}'
"""


def main() -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    with Stack(config=GRAPHS) as stack:
        for number in range(ALREADY_WAITING):
            stack.api.wait_for_review(stack.api.start("refund", {"tag": f"order {number}", "amount": 5}))
        cookies = [_sign_in(stack, stack.add_user(f"reviewer{number}")) for number in range(USERS)]
        before, many, after = (asyncio.run(_measure(stack, cookies, pages)) for pages in (1, PAGES, 1))
    one = statistics.median(before + after)
    print(f"{'one page':24}{one * 1000:8.0f} ms")
    print(f"{f'the last of {PAGES:,} pages':24}{statistics.median(many) * 1000:8.0f} ms")
    print(f"{'ratio':24}{statistics.median(many) / one:8.1f}   (target: at most 20)")


def _sign_in(stack: Stack, name: str) -> str:
    with httpx.Client(base_url=stack.url, trust_env=False, timeout=60) as client:
        token = client.get("/accounts/login/").cookies["csrftoken"]
        client.post("/accounts/login/", data={"username": name, "password": PASSWORD, "csrfmiddlewaretoken": token})
        return f"sessionid={client.cookies['sessionid']}"


async def _measure(stack: Stack, cookies: list[str], count: int) -> list[float]:
    url = f"{stack.url.replace('http', 'ws', 1)}/ws/live/"
    async with AsyncExitStack() as opened:
        pages = []
        for number in range(count):
            headers = {"Origin": stack.url, "Cookie": cookies[number % len(cookies)]}
            page = connect(url, additional_headers=headers, proxy=None, ping_interval=None, open_timeout=60)
            pages.append(await opened.enter_async_context(page))
            await pages[-1].send(FOLLOW)
        database = opened.enter_context(psycopg.connect(stack.postgres.url()))
        times = [await _open_review(database, pages) for _ in range(ROUNDS + 1)]
        await asyncio.gather(*(page.close() for page in pages))
    return times[1:]  # the first also waits for the last pages to be followed


async def _open_review(database: psycopg.Connection, pages: list[ClientConnection]) -> float:
    title = uuid4().hex
    await asyncio.sleep(0.5)
    database.execute("DELETE FROM runs_review WHERE title = interrupt_id")
    database.execute(OPEN_REVIEW.format(title=title).encode())
    started = time.perf_counter()
    database.commit()
    await asyncio.wait_for(asyncio.gather(*(_has_row(page, title.encode()) for page in pages)), timeout=120)
    return time.perf_counter() - started


async def _has_row(page: ClientConnection, title: bytes) -> None:
    while title not in await page.recv(decode=False):
        pass
