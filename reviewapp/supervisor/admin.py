from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from reviewapp.accounts.audited_admin import AuditedAdmin
from reviewapp.accounts.graph_choices import GraphInput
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
