"""What the team's parts of the Review screen need: `{% load triage %}`."""

from uuid import uuid4

from django import template

from reviewapp.policies.terms import terms_of
from reviewapp.runs import policing
from reviewapp.runs.models import Review
from reviewapp.triage import presence
from reviewapp.triage.selectors import Standing, edits_awaiting, standing_of

register = template.Library()
register.simple_tag(uuid4, name="once_key")
register.simple_tag(edits_awaiting)


@register.simple_tag(takes_context=True)
def standing(context: template.RequestContext, review: Review) -> Standing:
    return standing_of(review, context["user"])


@register.simple_tag(takes_context=True)
def onlookers(context: template.RequestContext, review: Review) -> list[str]:
    return presence.others_at(review, context["user"])


@register.simple_tag
def deciders(review: Review, standing: Standing) -> list[str]:
    return list(policing.eligible(review, standing.terms).values_list("username", flat=True))


@register.filter
def is_governed(graph: str) -> bool:
    return terms_of(graph).restricts
