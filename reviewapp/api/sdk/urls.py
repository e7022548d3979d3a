from django.urls import include, path, re_path

from reviewapp.api.sdk import assistants, runs, threads
from reviewapp.api.sdk.routing import route

of_thread = [
    path("state", route(GET=threads.get_state, POST=threads.update_state)),
    path("state/checkpoint", route(POST=threads.get_state, only_reads=True)),
    path("state/<slug:checkpoint_id>", route(GET=threads.get_state)),
    path("history", route(GET=threads.history, POST=threads.history, only_reads=True)),
    path("runs", route(GET=runs.list_runs, POST=runs.create)),
    path("runs/wait", route(POST=runs.wait)),
    path("runs/stream", route(POST=runs.stream)),
    path("runs/<uuid:run_id>", route(GET=runs.get)),
    path("runs/<uuid:run_id>/join", route(GET=runs.join)),
    path("runs/<uuid:run_id>/cancel", route(POST=runs.cancel)),
]

urlpatterns = [
    path("threads", route(POST=threads.create)),
    path("threads/<uuid:thread_id>/", include(of_thread)),
    path("threads/<uuid:thread_id>", route(GET=threads.get)),
    path("threads/search", route(POST=threads.search, only_reads=True)),
    path("assistants/search", route(POST=assistants.search, only_reads=True)),
    path("assistants/<str:assistant>", route(GET=assistants.get)),
    path("info", route(GET=assistants.info)),
    path("ok", assistants.ok),
    # The rest of the protocol, so that its clients are told in JSON that it is not served.
    re_path(r"^(?:threads/|assistants|store/|runs(?:/(?:wait|stream|batch|crons|cancel).*)?$)", route()),
]
