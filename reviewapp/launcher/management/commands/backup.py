from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from reviewapp.launcher.backups import back_up


class Command(BaseCommand):
    help = "Write the whole database to a file."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        back_up(file)
        self.stdout.write(f"Wrote {file}. Keep the secret key too: the audit log cannot be verified without it.")
