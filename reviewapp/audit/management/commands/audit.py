import re
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from reviewapp.audit.verification import Tampered, verify


class Command(BaseCommand):
    help = "`audit verify` checks that no audit event was altered or removed, and prints the head hash."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["verify"])
        parser.add_argument("--head", metavar="HASH", help="a head hash printed earlier, which the log must still hold")

    def handle(self, *, head: str | None, **options: Any) -> None:
        kept = None if head is None else head.strip().lower()
        if kept is not None and not re.fullmatch("[0-9a-f]{64}", kept):
            raise CommandError("--head takes the 64 hex digits that `audit verify` printed.", returncode=2)
        try:
            found = verify(kept)
        except Tampered as error:
            raise CommandError(f"The audit log was tampered with. {error}") from None
        extends = ", and extends the kept head" if kept else ""
        self.stdout.write(f"The audit log is intact{extends}. Events: {found.events}")
        self.stdout.write(f"Head: {found.hash}")
