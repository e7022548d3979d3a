from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

from tests.support.stack import Stack

ORIGIN = "https://inbox.example"


@pytest.fixture(scope="package")
def stack():
    config = Path(__file__).parents[1] / "graphs" / "langgraph.json"
    with Stack(config=config, env={"REVIEWAPP_CORS_ORIGINS": ORIGIN}) as stack:
        yield stack


@pytest.fixture(scope="package")
def sdk(stack):
    """The official client, changed in nothing but its URL and key."""
    with get_sync_client(url=stack.url, api_key=stack.api.headers["Authorization"].removeprefix("Bearer ")) as client:
        yield client
