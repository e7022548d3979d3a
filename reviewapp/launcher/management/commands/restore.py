from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from reviewapp.launcher.backups import restore


class Command(BaseCommand):
    help = "Load a backup into an empty database."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        restore(file)
        self.stdout.write(f"Restored {file}. Check it with `reviewapp audit verify`.")
