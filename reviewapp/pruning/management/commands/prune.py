from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.template.defaultfilters import pluralize

MAX_DAYS = 36_500


class Command(BaseCommand):
    help = "Drop the stored state of old steps. Heads, fork points, reviewed steps and pinned runs are kept."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--older-than", type=float, metavar="DAYS", help="default: REVIEWAPP_RETENTION_DAYS")
        parser.add_argument("--dry-run", action="store_true", help="say what would be freed, and change nothing")

    def handle(self, *args: Any, older_than: float | None, dry_run: bool, **options: Any) -> None:
        from reviewapp.pruning.prune import prune  # slow to import, and `reviewapp help` loads every command

        if older_than is None and settings.REVIEWAPP_RETENTION_DAYS <= 0:
            self.stdout.write("Retention is off, so nothing was pruned. Pass --older-than DAYS to prune anyway.")
            return
        days = settings.REVIEWAPP_RETENTION_DAYS if older_than is None else older_than
        if not 0 <= days <= MAX_DAYS:
            raise CommandError(f"--older-than must be a number of days from 0 to {MAX_DAYS}, not {days:g}.")
        result = prune(actor=None, older_than=timedelta(days=days), dry_run=dry_run)
        pruned, freed = ("Dry run: would prune", "free") if dry_run else ("Pruned", "freed")
        self.stdout.write(
            f"{pruned} {result.steps} step{pluralize(result.steps)} of {result.branches} "
            f"branch{pluralize(result.branches, 'es')}, and {freed} {result.bytes} bytes "
            f"({result.bytes / 2**20:.1f} MB)."
        )
        if result.busy:
            self.stdout.write(f"Branches at work, left for next time: {result.busy}.")
        if result.problems:
            raise CommandError("\n".join(result.problems))
