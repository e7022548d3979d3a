"""Someone who is limited to some graphs may use the knowledge base only if the research graph is among them."""

from django.contrib.auth.models import User

from reviewapp.accounts.access import Ability, require

GRAPH = "research"


def require_reader(actor: User | None) -> None:
    require(actor, Ability.VIEW, GRAPH)


def require_editor(actor: User | None) -> None:
    require(actor, Ability.REVIEW, GRAPH)
