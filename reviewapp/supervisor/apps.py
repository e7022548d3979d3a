from django.apps import AppConfig

from reviewapp.audit.verbs import register


class SupervisorConfig(AppConfig):
    name = "reviewapp.supervisor"

    def ready(self) -> None:
        from reviewapp.supervisor import receivers  # noqa: F401

        register(
            {
                "supervisor.advised": "gave advice on",
                "supervisor.explained": "added a model's reasoning to",
            }
        )
