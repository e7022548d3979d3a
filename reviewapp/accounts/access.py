"""Who may do what. Pages, the API, sockets and commands all ask here."""

from enum import StrEnum

from django.contrib.auth.models import AnonymousUser, User

from reviewapp.errors import Forbidden


class Ability(StrEnum):
    VIEW = "runs.view_run"
    REVIEW = "runs.review_run"
    """Start, decide, edit, fork, promote and cancel."""
    AUDIT = "audit.view_event"
    ADMINISTER = "runs.administer"


ROLES = {
    "viewer": [Ability.VIEW],
    "reviewer": [Ability.VIEW, Ability.REVIEW],
    "admin": list(Ability),
}

_NEEDS = {Ability.VIEW: "viewer", Ability.REVIEW: "reviewer", Ability.AUDIT: "admin", Ability.ADMINISTER: "admin"}


def graphs_for(user: User) -> frozenset[str] | None:
    """Return the graphs to which the user is limited, or None for no limit."""
    return None


def can(user: User | AnonymousUser, ability: Ability, graph: str | None = None) -> bool:
    if not isinstance(user, User) or not user.has_perm(ability):
        return False
    allowed = graphs_for(user) if graph else None
    return allowed is None or graph in allowed


def require(actor: User | None, ability: Ability, graph: str | None = None) -> None:
    """Refuse an actor who lacks the ability. No actor means a command or a job, which may do anything."""
    if actor is not None and not can(actor, ability, graph):
        scope = f" for {graph}" if graph else ""
        raise Forbidden(f"This needs the {_NEEDS[ability]} role{scope}. Ask an admin for it.")
