from django.apps import AppConfig

from reviewapp.audit.verbs import register


class PruningConfig(AppConfig):
    name = "reviewapp.pruning"

    def ready(self) -> None:
        register({"branch.pruned": "pruned old steps of"})
