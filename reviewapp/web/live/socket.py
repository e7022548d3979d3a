"""The one socket of a page. It says that a topic changed, and never what to."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

from channels.consumer import get_handler_name
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.db import Error as DatabaseError
from django.http import HttpRequest

from reviewapp.accounts.access import Ability, can, graphs_for
from reviewapp.runs.models import Run
from reviewapp.web.live.access_changes import EVERYONE, session_group, user_group
from reviewapp.web.live.relay import relay, run_group

SIGNED_OUT = 4401
TRY_AGAIN = 1013
TRUST_SECONDS = 60
"""A session expires without any notification, so access that was checked longer ago than this is checked again."""


@dataclass(frozen=True)
class Access:
    user_id: int
    graphs: frozenset[str] | None
    checked_at: float


def check_access(session_key: str, run_id: UUID | None) -> Access | None:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    user = auth.get_user(request)
    if not isinstance(user, User) or not can(user, Ability.VIEW):
        return None
    if run_id:
        graph = Run.objects.filter(pk=run_id).values_list("graph", flat=True).first()
        if graph is None or not can(user, Ability.VIEW, graph):
            return None
    return Access(user.pk, graphs_for(user), time.monotonic())


class LiveSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    """`/ws/live/` follows the queue. With `?run=ID` it follows that run as well."""

    access: Access | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would first hop to a thread to close old connections, for every message to every socket.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self.session_key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME, "")
        try:
            runs = parse_qs(self.scope["query_string"].decode()).get("run")
            self.run_id = UUID(runs[0]) if runs else None
            # A page refetches when it connects. From then on it must miss nothing, so listen and join first.
            await asyncio.wait_for(relay().listening.wait(), timeout=10)
            await self._join(session_group(self.session_key))
            self.access = await database_sync_to_async(check_access)(self.session_key, self.run_id)
        except (ValueError, TimeoutError, DatabaseError):
            self.access = None
        if self.access is None:
            await self.close()
            return
        await self._join(EVERYONE, user_group(self.access.user_id), *([run_group(self.run_id)] if self.run_id else []))
        await self.accept()

    async def changed(self, event: dict[str, Any]) -> None:
        if self.access and time.monotonic() - self.access.checked_at > TRUST_SECONDS:
            await self.recheck(event)
        if self.access and (self.access.graphs is None or {"", *self.access.graphs} & {*event["graphs"]}):
            with suppress(OSError):  # the browser has just left, and `disconnect` is next
                await self.send(json.dumps({"topic": event["topic"], "stamp": event["stamp"]}))

    async def recheck(self, event: dict[str, Any]) -> None:
        if self.access is None:
            return
        code = SIGNED_OUT
        try:
            self.access = await database_sync_to_async(check_access)(self.session_key, self.run_id)
        except DatabaseError:
            self.access, code = None, TRY_AGAIN
        if self.access is None:
            await self.close(code)

    async def _join(self, *groups: str) -> None:
        for group in groups:
            self.groups.append(group)  # Channels leaves these at disconnect
            await self.channel_layer.group_add(group, self.channel_name)
