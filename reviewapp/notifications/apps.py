from django.apps import AppConfig

from reviewapp.audit.verbs import register


class NotificationsConfig(AppConfig):
    name = "reviewapp.notifications"

    def ready(self) -> None:
        from reviewapp.notifications import receivers  # noqa: F401

        register(
            {
                "destination.tested": "sent a test to",
                "notification.failed": "gave up on a notification to",
            }
        )
