"""A workflow's plan on the Run and Review screens: `{% load workflow %}`."""

from django import template

from reviewapp.masking import masked
from reviewapp.runs.models import Branch
from reviewapp.runs.selectors.workflow import progress_of
from reviewapp.web.display.plan import Drawing, draw, draw_if_plan

register = template.Library()
register.filter("plan_drawing", draw_if_plan)


@register.filter
def progress_drawing(branch: Branch) -> Drawing | None:
    progress = progress_of(branch)
    return draw(masked(progress.plan), progress.steps) if progress else None
