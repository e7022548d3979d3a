from functools import cached_property
from uuid import UUID, uuid4

import pgtrigger
from django.conf import settings
from django.db import models
from django.utils import timezone

from reviewapp.engine import kinds
from reviewapp.errors import Conflict
from reviewapp.runs.models.runs import Branch


def new_version() -> str:
    return uuid4().hex[:12]


class Review(models.Model):
    """One thing that waits for a person: an interrupt, a failure, or an effect that was held."""

    class Status(models.TextChoices):
        OPEN = "open"
        DECIDED = "decided"
        WITHDRAWN = "withdrawn"

    class Delivery(models.TextChoices):
        """How far the decision has come on its way to the graph."""

        PENDING = "pending"
        SENT = "sent"
        APPLIED = "applied"
        NOT_APPLIED = "not_applied"

    UNDELIVERED = (Delivery.PENDING, Delivery.SENT)

    id = models.UUIDField(primary_key=True, default=uuid4)
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="reviews")
    graph = models.CharField(max_length=200)
    kind = models.CharField(max_length=16, choices=[(name, name) for name in kinds.NAMES])
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    version = models.CharField(max_length=32, default=new_version)
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    title = models.CharField(max_length=200, help_text="The request in plain words.")
    why = models.CharField(max_length=300, blank=True, help_text="Why it was flagged.")
    notice = models.TextField(blank=True, help_text="Why it was withdrawn, or why an earlier decision did not apply.")
    payload = models.JSONField(null=True)
    response_schema = models.JSONField(null=True)
    tool_schemas = models.JSONField(default=dict)
    suggested_fork = models.JSONField(null=True)

    step = models.CharField(max_length=64, blank=True, help_text="The root graph's step at which it waits.")
    namespace = models.TextField(blank=True, help_text="Of the subgraph or subagent that asks.")
    interrupt_id = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=64, blank=True, help_text="Of the question's position and payload.")
    delivery = models.CharField(max_length=16, choices=Delivery, blank=True)

    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    claimed_until = models.DateTimeField(null=True)
    priority = models.SmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["branch", "interrupt_id"], condition=models.Q(status="open"), name="question_is_open_once"
            )
        ]
        indexes = [
            models.Index(fields=["created_at"], condition=models.Q(status="open"), name="queue"),
            models.Index(fields=["graph", "created_at"], condition=models.Q(status="open"), name="queue_by_graph"),
        ]

    def __str__(self) -> str:
        return f"“{self.title}”"

    def get_absolute_url(self) -> str:
        return f"/reviews/{self.pk}/"

    @cached_property
    def question(self) -> kinds.Kind:
        return kinds.load(self.kind, self.payload, self.response_schema, self.tool_schemas)

    @property
    def is_open(self) -> bool:
        return self.status == self.Status.OPEN

    @property
    def audit_scope(self) -> tuple[UUID, str]:
        return self.branch.run_id, self.graph

    def ensure_current(self, version: str) -> None:
        """Refuse unless this is still open, and still what was shown as `version`."""
        if self.status == self.Status.DECIDED:
            raise Conflict(f"This review was already decided: {self.decision}.")
        if self.status == self.Status.WITHDRAWN:
            raise Conflict(f"This review was withdrawn. {self.notice}")
        if version != self.version:
            raise Conflict("This review has changed since you opened it. Look at the new version, then try again.")


class Decision(models.Model):
    """The immutable answer to one version of one review."""

    class Action(models.TextChoices):
        APPROVE = "approve", "approved"
        REJECT = "reject", "rejected"
        ANSWER = "answer", "answered"
        FORK = "fork", "forked"

    id = models.UUIDField(primary_key=True, default=uuid4)
    review = models.OneToOneField(Review, models.CASCADE, related_name="decision")
    version = models.CharField(max_length=32)
    action = models.CharField(max_length=16, choices=Action)
    value = models.JSONField(null=True, help_text="What the graph is resumed with.")
    reason = models.TextField(blank=True)
    consents = models.JSONField(default=list, help_text="The digests of the tool calls that this approves.")
    actor = models.CharField(max_length=150)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )
    at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()
        triggers = [pgtrigger.Protect(name="immutable", operation=pgtrigger.Update)]

    def __str__(self) -> str:
        return f"{self.actor} {self.get_action_display()} it at {timezone.localtime(self.at):%Y-%m-%d %H:%M:%S %Z}"
