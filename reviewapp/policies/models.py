from django.conf import settings
from django.contrib.auth.models import Group
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

MINUTES_IN_A_YEAR = 525_600


class Policy(models.Model):
    class OnDeadline(models.TextChoices):
        ESCALATE = "escalate"
        REJECT = "reject"

    graph = models.CharField(max_length=200, blank=True, help_text="Leave it empty for every graph.")
    tool = models.CharField(
        max_length=200, blank=True, help_text="A tool or a declared node. Leave it empty for every review of the graph."
    )
    deciders = models.ManyToManyField(
        Group,
        blank=True,
        related_name="policies",
        verbose_name="who may decide",
        help_text="Reviewers in any of these groups. Choose none for every reviewer.",
    )
    two_approvers = models.BooleanField(
        "two different approvers", default=False, help_text="An edit resets the count. One person may still reject."
    )
    not_starter = models.BooleanField("not the person who started the run", default=False)
    deadline = models.PositiveIntegerField(
        "deadline, in minutes",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MINUTES_IN_A_YEAR)],
        help_text="Counted from when a review opens.",
    )
    on_deadline = models.CharField(
        "when it passes",
        max_length=16,
        choices=OnDeadline,
        default=OnDeadline.ESCALATE,
        help_text="Escalating makes the review urgent. A review that cannot be rejected is escalated.",
    )
    escalate_to = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="An escalated review is assigned to this person, if they may decide it.",
    )

    class Meta:
        verbose_name_plural = "policies"
        ordering = ["graph", "tool"]
        constraints = [
            models.UniqueConstraint(
                fields=["graph", "tool"],
                name="one_policy_each",
                violation_error_message="This graph and tool already have a policy. Change that one.",
            ),
            models.CheckConstraint(
                condition=models.Q(on_deadline__in=["escalate", "reject"]), name="deadline_never_approves"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tool or 'every review'} in {self.graph or 'every graph'}"
