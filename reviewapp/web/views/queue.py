from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from reviewapp.accounts.access import Ability, can, graphs_for
from reviewapp.runs.selectors.visible import runs_for
from reviewapp.web.display.kinds import LOOKS
from reviewapp.web.live.sharing import shared
from reviewapp.web.pages import Request, page
from reviewapp.web.selectors.queue import QueueFilter, queue_for, with_row_details
from reviewapp.web.selectors.runs import graph_names

PAGE_SIZE = 50


@page()
def queue(request: Request) -> HttpResponse:
    return render(request, "queue/page.html", _rows(request) | {"kinds": LOOKS, "graphs": graph_names(request.user)})


@page()
def rows(request: Request) -> HttpResponse:
    """Everyone with the same rights gets the same render, so the template must not depend on who is asking."""
    user = request.user
    audience = (graphs_for(user), can(user, Ability.REVIEW), request.GET.get("assignee") and user.pk)
    return HttpResponse(shared(request, audience, lambda: render_to_string("queue/rows.html", _rows(request), request)))


@page()
def count(request: Request) -> HttpResponse:
    return HttpResponse(str(shared(request, graphs_for(request.user), queue_for(request.user).count)))


def _rows(request: Request) -> dict[str, Any]:
    chosen = QueueFilter.read(request.GET)
    reviews = with_row_details(queue_for(request.user, chosen))
    return {
        "filter": chosen,
        "page": Paginator(reviews, PAGE_SIZE).get_page(request.GET.get("page")),
        "has_runs": runs_for(request.user).exists,
        "busy_runs": runs_for(request.user).filter(main__status__in=["queued", "running"]).count,
    }
