from django.apps import AppConfig

from reviewapp.audit.verbs import register


class TransferConfig(AppConfig):
    name = "reviewapp.transfer"

    def ready(self) -> None:
        register({"run.exported": "exported", "run.imported": "imported"})
