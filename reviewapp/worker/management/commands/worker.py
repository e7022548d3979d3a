import logging
import os
import sys
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from reviewapp.worker.process import serve


class Command(BaseCommand):
    help = "Run one worker process."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--concurrency", type=int, default=settings.REVIEWAPP_CONCURRENCY, help="Jobs at once.")

    def handle(self, *, concurrency: int, **options: Any) -> None:
        try:
            was_asked_to_stop = serve(max(concurrency, 1))
        except Exception:
            logging.getLogger(__name__).exception("The worker stopped.")
            was_asked_to_stop = False
        sys.stdout.flush()
        # A normal exit would wait for the threads of nodes that were abandoned because they never return.
        os._exit(0 if was_asked_to_stop else 1)
