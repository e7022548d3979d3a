from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator
from django.db import models
from django.utils import timezone

MAX_FORKS = 10


class Mandate(models.Model):
    """What the supervisor may do on one graph. With no mandate it is off; with the defaults it only recommends."""

    graph = models.CharField(max_length=200, unique=True)
    approves = models.BooleanField(
        "approve what has no flags", default=False, help_text="Fact checks and gates that looked, and found nothing."
    )
    tools = ArrayField(
        models.CharField(max_length=200),
        verbose_name="tools that it may approve",
        default=list,
        blank=True,
        help_text="Names, with commas between them. Nothing flags a tool call, so these pass with any arguments.",
    )
    forks = models.PositiveSmallIntegerField(
        "suggested forks per run",
        default=0,
        validators=[MaxValueValidator(MAX_FORKS)],
        help_text="How often it may apply the suggested fork in one run, before it calls a person.",
    )

    class Meta:
        default_permissions = ()
        ordering = ["graph"]
        constraints = [models.CheckConstraint(condition=models.Q(forks__lte=MAX_FORKS), name="forks_are_bounded")]

    def __str__(self) -> str:
        return f"the supervisor's mandate for {self.graph}"

    @property
    def acts(self) -> bool:
        return self.approves or bool(self.tools) or self.forks > 0

    @property
    def audit_scope(self) -> tuple[None, str]:
        return None, self.graph


class Advice(models.Model):
    """What the supervisor made of one version of a review."""

    class Verdict(models.TextChoices):
        APPROVE = "approve", "Recommends approving"
        FORK = "fork", "Recommends the suggested fork"
        PERSON = "person", "Needs a person's judgement"

    review = models.ForeignKey("runs.Review", models.CASCADE, related_name="+", db_index=False)
    version = models.CharField(max_length=32)
    verdict = models.CharField(max_length=16, choices=Verdict)
    grounds = models.TextField(help_text="From the rules.")
    acted = models.BooleanField(default=False)
    held_back = models.TextField(blank=True, help_text="Why it left the review to a person.")
    reasoning = models.TextField(blank=True, help_text="From a model. It has no effect on the verdict.")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["review", "version"], name="version_is_advised_once")]

    def __str__(self) -> str:
        return self.get_verdict_display()
