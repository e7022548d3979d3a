from django.apps import AppConfig

from reviewapp.audit.verbs import register


class KnowledgeConfig(AppConfig):
    name = "reviewapp.knowledge"

    def ready(self) -> None:
        register(
            {
                "collection.added": "added the collection",
                "file.uploaded": "uploaded",
                "document.added": "added the document",
                "document.updated": "updated the document",
                "document.corrected": "corrected the document",
                "document.removed": "removed the document",
            }
        )
