from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from reviewapp.accounts.audited_admin import AuditedAdmin
from reviewapp.accounts.graph_choices import GraphInput, warn_of_unknown
from reviewapp.supervisor.models import Mandate


@admin.register(Mandate)
class MandateAdmin(AuditedAdmin[Mandate]):
    list_display = ["graph", "approves", "tools", "forks"]
    fieldsets = [
        (None, {"fields": ["graph"], "description": "The supervisor adds its recommendation to this graph's reviews."}),
        ("What it may do by itself", {"fields": ["approves", "tools", "forks"]}),
    ]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "graph":
            kwargs["widget"] = GraphInput
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: Mandate, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        warn_of_unknown(request, [obj.graph], "the supervisor has nothing to look at yet")
