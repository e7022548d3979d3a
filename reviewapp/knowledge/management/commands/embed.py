from typing import Any

from django.core.management import BaseCommand, CommandError

from reviewapp.knowledge.hybrid import model, vectors
from reviewapp.knowledge.models import Collection


class Command(BaseCommand):
    help = "Prepare the documents that are already in the knowledge base for hybrid search."

    def handle(self, *args: Any, **options: Any) -> None:
        if not model.configured_name():
            raise CommandError(f"Set {model.SETTING} first, for instance to Xenova/all-MiniLM-L6-v2.")
        for collection in Collection.objects.all():
            self.stdout.write(f"Collection {collection}: {vectors.embed_missing(collection):,} passages embedded.")
