"""One application for pages, the API and websockets."""

import os
import threading

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewapp.settings")
http = get_asgi_application()

# These need Django to be set up.
from reviewapp.engine.graphs import preload  # noqa: E402
from reviewapp.web.live.routing import sockets  # noqa: E402

# Importing graphs takes seconds, which the first reviewer should not have to wait for.
threading.Thread(target=preload, name="preload graphs", daemon=True).start()

application = ProtocolTypeRouter({"http": http, "websocket": sockets})
