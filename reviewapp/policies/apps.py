from django.apps import AppConfig

from reviewapp.audit.verbs import register


class PoliciesConfig(AppConfig):
    name = "reviewapp.policies"

    def ready(self) -> None:
        register(
            {
                "review.approved_first": "gave the first of two approvals to",
                "review.approved_second": "gave the second of two approvals to",
            }
        )
