import json
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html

from reviewapp.audit.models import Event


@admin.register(Event)
class EventAdmin(admin.ModelAdmin[Event]):
    list_display = ["at", "sentence", "verb", "graph", "reason"]
    list_display_links = ["sentence"]
    list_filter = ["at", "verb"]
    search_fields = ["actor", "verb", "subject", "reason", "graph", "run_id", "before", "after"]
    fields = ["at", "sentence", "verb", "graph", "run_id", "reason", "shown_before", "shown_after", "seen"]
    ordering = ["-id"]
    show_full_result_count = False

    @admin.display(description="What happened")
    def sentence(self, event: Event) -> str:
        return str(event)

    @admin.display(description="Before")
    def shown_before(self, event: Event) -> str:
        return _pretty(event.before)

    @admin.display(description="After")
    def shown_after(self, event: Event) -> str:
        return _pretty(event.after)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Event | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Event | None = None) -> bool:
        return False


def _pretty(value: Any) -> str:
    return "-" if value is None else format_html("<pre>{}</pre>", json.dumps(value, indent=2, ensure_ascii=False))
