"""A workflow's plan: a list of steps, each naming those that it depends on. Pages use this too."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

MOST_STEPS = 50
"""No plan is longer, whoever writes it."""

_ID = re.compile(r"[^\W_][\w-]{0,39}")


class Step(TypedDict):
    id: Annotated[str, Field(description="A short name of letters, digits and hyphens.")]
    assignment: Annotated[str, Field(description="What to do, in full. Its worker does not see the objective.")]
    depends_on: Annotated[list[str], Field(description="The ids of the steps whose results it needs.")]


class Result(TypedDict):
    text: str
    stamp: str
    """A digest of what the step was given. The result stands for as long as that would be the same."""


_PLAN = TypeAdapter(list[Step])


def read_plan(value: Any) -> list[Step]:
    """Return the plan, or an empty list if the value is something else, as it may be in a user's graph."""
    try:
        return checked(_PLAN.validate_python(value))
    except ValueError:
        return []


def checked(plan: list[Step], max_steps: int = MOST_STEPS) -> list[Step]:
    """Return the plan, or raise a ValueError that says why it cannot run."""
    if not plan:
        raise ValueError("The plan has no steps")
    if len(plan) > max_steps:
        raise ValueError(f"The plan has {len(plan)} steps, and the limit is {max_steps}")
    ids = Counter(step["id"] for step in plan)
    for step in plan:
        name = step["id"]
        if not _ID.fullmatch(name):
            raise ValueError(f"A step's id must be 1 to 40 letters, digits, hyphens or underscores, unlike {name!r}")
        if ids[name] > 1:
            raise ValueError(f"More than one step has the id {name!r}")
        if not step["assignment"].strip():
            raise ValueError(f"The step {name!r} has no assignment")
        if unknown := [other for other in step["depends_on"] if other not in ids]:
            raise ValueError(f"The step {name!r} depends on {unknown[0]!r}, which is not in the plan")
    try:
        in_order(plan)
    except CycleError as error:
        raise ValueError(f"The plan has a cycle: {' → '.join(error.args[1])}") from None
    return plan


def in_order(plan: Sequence[Step]) -> list[Step]:
    """Return the steps so that each comes after those it depends on."""
    steps = {step["id"]: step for step in plan}
    return [steps[name] for name in TopologicalSorter({s["id"]: s["depends_on"] for s in plan}).static_order()]


def final_steps(plan: Sequence[Step]) -> list[Step]:
    needed = {name for step in plan for name in step["depends_on"]}
    return [step for step in plan if step["id"] not in needed]


def downstream(plan: Sequence[Step], name: str) -> list[str]:
    """Return the step's id, and those of all that depend on it, however indirectly."""
    found = [name]
    for step in in_order(plan):
        if any(other in found for other in step["depends_on"]):
            found.append(step["id"])
    return found


def versions(plan: Sequence[Step]) -> dict[str, str]:
    """Give each step a digest that changes when it, or anything upstream, is edited."""
    found: dict[str, str] = {}
    for step in in_order(plan):
        upstream = sorted(found[name] for name in step["depends_on"])
        found[step["id"]] = _digest(step["id"], step["assignment"], upstream)
    return found


def stamp(version: str, given: Mapping[str, str]) -> str:
    return _digest(version, given)


def standing(plan: Sequence[Step], results: Mapping[str, Result]) -> dict[str, str]:
    """Return the text of each result that nothing has made stale."""
    version = versions(plan)
    texts: dict[str, str] = {}
    for step in in_order(plan):
        name, needs = step["id"], step["depends_on"]
        if name not in results or not all(other in texts for other in needs):
            continue
        if results[name]["stamp"] == stamp(version[name], {other: texts[other] for other in needs}):
            texts[name] = results[name]["text"]
    return texts


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]
