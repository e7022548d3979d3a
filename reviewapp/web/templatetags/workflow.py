"""A workflow's plan on the Run and Review screens: `{% load workflow %}`."""

from typing import Any

from django import template

from reviewapp.masking import masked
from reviewapp.runs.models import Branch
from reviewapp.runs.selectors.workflow import progress_of
from reviewapp.web.display.plan import Drawing, draw
from reviewapp_agents.plans import read_plan

register = template.Library()


@register.filter
def plan_drawing(value: Any) -> Drawing | None:
    plan = read_plan(value)
    return draw(plan) if plan else None


@register.filter
def progress_drawing(branch: Branch) -> Drawing | None:
    progress = progress_of(branch)
    return draw(masked(progress.plan), progress.steps) if progress else None
