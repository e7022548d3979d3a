from django.apps import AppConfig

from reviewapp.audit.verbs import register


class SchedulesConfig(AppConfig):
    name = "reviewapp.schedules"

    def ready(self) -> None:
        register(
            {
                "schedule.added": "added the schedule",
                "schedule.changed": "changed the schedule",
                "schedule.paused": "paused the schedule",
                "schedule.resumed": "resumed the schedule",
                "schedule.removed": "removed the schedule",
                "schedule.fired": "fired the schedule",
                "schedule.failed": "could not fire the schedule",
            }
        )
