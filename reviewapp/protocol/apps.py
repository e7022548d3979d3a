from django.apps import AppConfig

from reviewapp.audit.verbs import register
from reviewapp.runs import hooks


class ProtocolConfig(AppConfig):
    name = "reviewapp.protocol"

    def ready(self) -> None:
        from reviewapp.protocol.stretches import end_stretch

        hooks.branch_rested.connect(end_stretch)
        register({"thread.created": "created the empty thread"})
