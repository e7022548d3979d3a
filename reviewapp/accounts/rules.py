"""How a view that `web.pages.page` does not guard states who may open it. A test fails for one that states nothing."""

from collections.abc import Callable
from typing import Any, TypeVar

from reviewapp.accounts.access import Ability

V = TypeVar("V", bound=Callable[..., Any])


def public(why: str) -> Callable[[V], V]:
    """State that a view answers visitors who are not signed in, and why it may. Put it outermost."""

    def mark(view: V) -> V:
        view.public_because = why  # type: ignore[attr-defined]
        return view

    return mark


def by_token(ability: Ability) -> Callable[[V], V]:
    """State that a view checks a bearer token itself, and what its user must be able to do."""

    def mark(view: V) -> V:
        view.token_ability = ability  # type: ignore[attr-defined]
        return view

    return mark
