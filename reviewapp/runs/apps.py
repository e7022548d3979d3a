from django.apps import AppConfig

from reviewapp.audit.verbs import register


class RunsConfig(AppConfig):
    name = "reviewapp.runs"

    def ready(self) -> None:
        register(
            {
                "run.started": "started",
                "run.continued": "sent new input to",
                "run.pinned": "pinned",
                "run.unpinned": "unpinned",
                "branch.forked": "created",
                "branch.edited": "edited the state of",
                "branch.promoted": "promoted",
                "branch.cancelled": "cancelled",
                "branch.finished": "finished",
                "branch.failed": "recorded a failure of",
                "branch.recovered": "handed to another worker",
                "review.opened": "opened the review",
                "review.changed": "updated the review",
                "review.decided": "decided",
                "review.withdrawn": "withdrew the review",
                "decision.not_applied": "could not apply the decision on",
            }
        )
