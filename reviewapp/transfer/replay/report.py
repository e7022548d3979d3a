"""Replay an export, and say how it went."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from django.db import transaction

from reviewapp.engine import failures, kinds
from reviewapp.masking import masked
from reviewapp.runs.models import Branch, Call
from reviewapp.transfer.format import Export, StepRecord
from reviewapp.transfer.replay.keys import load_without_keys
from reviewapp.transfer.replay.player import Ending, Player
from reviewapp.transfer.replay.script import Script
from reviewapp.transfer.restore import restore

Say = Callable[[str], None]

_STATE_LIMIT = 4000
_ADDRESS = re.compile(r"0x[0-9a-f]+")


def replay(export: Export, script: Script, patch: Any, say: Say) -> BaseException | None:
    """Return what the graph raised. Nobody else ever sees the rows, since their transaction is rolled back."""
    graph = load_without_keys(export.run.graph)
    if export.run.code_digest not in ("", graph.code_digest):
        say(f"Warning: the code of {graph.name} has changed since this run started.")
    if not export.run.has_ledger:
        say("Warning: this thread came from another application, so its calls were not recorded.")
    with transaction.atomic():
        run, _ = restore(export)
        source = run.branches.get(pk=script.branch.id)
        say(f"Replaying {run}, {source.name.lower()}, from {describe(script.start)}.")
        player = Player(source, script, masked=export.masked, say=say)
        if patch is not None:
            player.patch(patch)
        ending = player.play()
        for line in (*_calls(player), *_ending(player, ending, source)):
            say(line)
        transaction.set_rollback(True)
    return ending.error


def describe(step: StepRecord) -> str:
    where = f"before {', '.join(dict.fromkeys(step.next))}" if step.next else "the end"
    return f"step {step.checkpoint} ({f'in {step.agent}, ' if step.namespace else ''}{where})"


def _calls(player: Player) -> Iterator[str]:
    calls = player.branch.calls.filter(inherited=False)
    skipped = Counter(calls.filter(outcome=Call.Outcome.SKIPPED).values_list("name", flat=True))
    missed = Counter(calls.filter(missed=True).values_list("kind", "name"))
    yield f"Calls answered from the recording: {calls.filter(outcome=Call.Outcome.REPLAYED).count()}."
    for name, count in skipped.items():
        yield f"A recording is missing for the effect {name}{_times(count)}, so it was skipped."
    for (kind, name), count in missed.items():
        yield f"A recording is missing for the {kind} {name}{_times(count)}, so it ran live."
    if player.loose_matches:
        yield f"Replies matched by the prompt's last message, as secrets are masked: {len(player.loose_matches)}."


def _ending(player: Player, ending: Ending, source: Branch) -> Iterator[str]:
    if ending.error:
        summary = failures.summary(ending.error)
        if _ADDRESS.sub("", summary) == _ADDRESS.sub("", source.error):
            yield f"It failed as recorded: {summary}"
        else:
            recorded = f"failed with {source.error}" if source.status == Branch.Status.FAILED else "did not fail"
            yield f"It failed with {summary}\nThe recorded run {recorded}."
        return
    for pending in ending.waiting_on:
        title = kinds.load(pending.kind, pending.payload).title
        yield f"It paused at a question that has no recorded answer: {title}"
    state = json.dumps(masked(player.thread.values()), ensure_ascii=False)
    shown = state if len(state) <= _STATE_LIMIT else f"{state[: _STATE_LIMIT // 2]} … {state[-_STATE_LIMIT // 2 :]}"
    yield f"{'' if ending.waiting_on else 'It ran to its end. '}State: {shown}"


def _times(count: int) -> str:
    return f" ({count} calls)" if count > 1 else ""
