"""One application for pages, the API and websockets."""

import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewapp.settings")
http = get_asgi_application()

from reviewapp.web.live.routing import sockets  # noqa: E402 (it imports models, so Django must be set up)

application = ProtocolTypeRouter({"http": http, "websocket": sockets})
