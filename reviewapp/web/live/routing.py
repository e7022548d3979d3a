from typing import Any
from urllib.parse import urlsplit

from channels.routing import URLRouter
from channels.security.websocket import WebsocketDenier
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.urls import path, re_path

from reviewapp.web.live.socket import LiveSocket

# Django's type hints know only HTTP views.
_live: Any = LiveSocket.as_asgi()
_deny: Any = WebsocketDenier.as_asgi()

websocket_urlpatterns: list[Any] = [path("ws/live/", _live)]
_router: Any = CookieMiddleware(URLRouter([*websocket_urlpatterns, re_path("", _deny)]))


async def sockets(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await (_router if _is_own_origin(dict(scope["headers"])) else _deny)(scope, receive, send)


def _is_own_origin(headers: dict[bytes, bytes]) -> bool:
    # Channels' validator ignores the port, and would admit any other site on localhost, which shares our cookies.
    origin = headers.get(b"origin", b"").decode("latin-1")
    try:
        is_same = bool(origin) and urlsplit(origin).netloc == headers.get(b"host", b"").decode("latin-1")
    except ValueError:
        return False
    return is_same or origin in settings.CSRF_TRUSTED_ORIGINS
