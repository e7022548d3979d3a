from django.apps import AppConfig

from reviewapp.audit.verbs import register


class TriageConfig(AppConfig):
    name = "reviewapp.triage"

    def ready(self) -> None:
        from reviewapp.triage import receivers  # noqa: F401

        register(
            {
                "review.claimed": "claimed",
                "review.released": "released",
                "review.claim_expired": "ended an expired claim on",
                "review.assigned": "assigned",
                "review.prioritised": "set the priority of",
                "review.commented": "commented on",
                "review.overdue": "found that the deadline had passed on",
            }
        )
