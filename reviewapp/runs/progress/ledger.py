"""Decide whether a call is performed, replayed, skipped or held. docs/forks.md gives the rules."""

from collections import defaultdict
from functools import cached_property

from django.db import connection
from django.db.models import QuerySet

from reviewapp import prepared
from reviewapp.engine.journal import Request, Stored, Verdict
from reviewapp.engine.questions import Hold
from reviewapp.jsonvalues import digest
from reviewapp.runs import policing
from reviewapp.runs.models import Branch, Call, Decision
from reviewapp.runs.progress.journal import BranchJournal
from reviewapp.runs.threads import thread_of

Outcome = Call.Outcome

_BEGUN = (Outcome.PERFORMED, Outcome.STARTED, Outcome.UNKNOWN)
# A call that failed or was skipped leaves its number to the next attempt, and so does the replay of a failure.
_ALIKE = """
SELECT id, position, inherited, occurrence,
       outcome NOT IN ('failed', 'skipped') AND (outcome <> 'replayed' OR error IS NULL) AS counts
FROM runs_call
WHERE run_id = %s AND digest = %s AND branch_id = %s AND kind = %s
"""


class BranchLedger:
    def __init__(self, branch: Branch, journal: BranchJournal) -> None:
        self._branch, self._journal = branch, journal
        self._calls = Call.objects.filter(run=branch.run_id)
        # The entries that the current attempt at each task has met, so that two equal calls stay two.
        self._met: dict[tuple[str, object], set[int]] = defaultdict(set)

    def begin(self, request: Request) -> Verdict:
        if request.kind != "effect":
            return self._begin_harmless(request)
        with self._journal.writing():
            # Forks run in parallel, and two of them must not both find that an effect is new.
            with connection.cursor() as cursor:
                lock = f"{self._branch.run_id} {request.digest}"
                cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [lock])
            call = self._entry(request)
            if call.pk is None and request.takes_arguments:
                call = self._decided_in_its_place(call, request) or call
            verdict = self._judge(call, request)
            if verdict.action != "wait":
                prepared.save(call)
                self._met[request.position, request.attempt].add(call.pk)
            if verdict.action == "hold":
                return Verdict("hold", hold=Hold(call.pk, call.name, call.arguments, call.held_because))
            return verdict

    def finish(self, entry: tuple[Call, Request], result: Stored | None, seconds: float) -> None:
        call, request = entry
        call.seconds = seconds
        if result is None:
            call.outcome, call.asked = Outcome.PAUSED, True
        else:
            call.outcome = Outcome.FAILED if result.error else Outcome.PERFORMED
            call.stored_type, call.stored, call.result, call.error = (
                result.type,
                result.data,
                result.shown,
                result.error,
            )
            call.input_tokens += result.input_tokens
            call.output_tokens += result.output_tokens
        if call.kind == Call.Kind.EFFECT:
            # Not fenced: that it happened is worth knowing even after a cancel, unless a successor has taken it up.
            fields = ("outcome", "asked", "stored_type", "stored", "result", "error", "seconds")
            mine = Call.objects.filter(pk=call.pk, epoch=call.epoch, outcome=Outcome.STARTED)
            mine.update(**{name: getattr(call, name) for name in fields})
            return
        if call.kind == Call.Kind.READ and result and self._branch.parent_id and (before := self._recording(call)):
            call.drift = (before.result, before.error is None) != (call.result, call.error is None)
            call.recorded = before.result if call.drift else None
        self._save_harmless(call, request)

    def _begin_harmless(self, request: Request) -> Verdict:
        call = self._entry(request)
        source = self._branch.reads if request.kind == "read" else self._branch.replies
        if source == Branch.Source.RECORDED and request.mark not in self._around_fork:
            if recording := self._recording(call):
                verdict = _replay(call, recording)
                self._save_harmless(call, request)
                return verdict
            call.missed = True
        return Verdict("perform", (call, request))

    def _save_harmless(self, call: Call, request: Request) -> None:
        with self._journal.writing():
            prepared.save(call)
        self._met[request.position, request.attempt].add(call.pk)

    def _entry(self, request: Request) -> Call:
        """Return the entry from an earlier attempt at this task, or a new one with the next occurrence number."""
        known = prepared.execute(_ALIKE, [self._branch.run_id, request.digest, self._branch.pk, request.kind])
        met = self._met[request.position, request.attempt]
        again = [pk for pk, position, inherited, *_ in known if position == request.position and not inherited]
        if unmet := set(again) - met:
            return Call.objects.get(pk=min(unmet))
        return Call(
            run_id=self._branch.run_id,
            branch=self._branch,
            kind=request.kind,
            name=request.name,
            digest=request.digest,
            occurrence=max((number + 1 for *_, number, counts in known if counts), default=0),
            step=request.step,
            root_step=request.root_step,
            position=request.position,
            arguments=request.arguments,
        )

    def _unmet(self, call: Call, request: Request) -> QuerySet[Call]:
        """The calls to the same tool that an earlier attempt at this task made, and this one has not.

        Arguments that hold the time, say, make a call look new each time that its task starts again.
        """
        earlier = self._calls.filter(branch=self._branch, step=call.step, position=call.position, name=call.name)
        return earlier.filter(inherited=False).exclude(pk__in=self._met[request.position, request.attempt])

    def _decided_in_its_place(self, call: Call, request: Request) -> Call | None:
        """Such a call would be held for ever. Instead it takes the decision, and the arguments, that were seen."""
        unmet = list(self._unmet(call, request))
        has_begun = any(earlier.outcome in _BEGUN for earlier in unmet)
        for earlier in reversed(unmet):
            is_decided = earlier.held_because and earlier.outcome in (Outcome.APPROVED, Outcome.SKIPPED)
            if is_decided and (earlier.held_because != "new" or not has_begun):
                return earlier
        return None

    @cached_property
    def _around_fork(self) -> list[str]:
        """The calls inside which this fork starts. With their recorded results it would never get there."""
        return thread_of(self._branch).calls_around(self._branch.fork_step) if self._branch.parent_id else []

    def _twins(self, call: Call) -> QuerySet[Call]:
        """The same call wherever else this run made it."""
        same = self._calls.filter(kind=call.kind, digest=call.digest, occurrence=call.occurrence, inherited=False)
        return same.exclude(branch=self._branch)

    def _recording(self, call: Call) -> Call | None:
        """Prefer what the parent branch saw, since that is what a replay sets out to reproduce."""
        ended = self._twins(call).filter(outcome__in=[Outcome.PERFORMED, Outcome.FAILED, Outcome.REPLAYED])
        return min(ended, key=lambda twin: (twin.branch_id != self._branch.parent_id, not _worked(twin)), default=None)

    def _as_the_parent_saw(self, call: Call) -> Call | None:
        """An effect that was run again with consent has a result on each branch that did so."""
        ended = self._twins(call).filter(outcome__in=[Outcome.PERFORMED, Outcome.REPLAYED])
        return next(filter(_worked, ended.filter(branch=self._branch.parent_id)), None)

    def _judge(self, call: Call, request: Request) -> Verdict:
        if call.outcome in (Outcome.PERFORMED, Outcome.REPLAYED) and not call.error:
            return Verdict("replay", recorded=_stored(call))
        if call.outcome == Outcome.SKIPPED or (call.outcome == Outcome.UNKNOWN and not call.held_because):
            return Verdict("skip")
        if call.outcome in (Outcome.STARTED, Outcome.UNKNOWN):
            return _hold(call, "unknown", Outcome.UNKNOWN)
        if call.outcome == Outcome.HELD:
            return Verdict("hold")

        has_consent = call.outcome in (Outcome.APPROVED, Outcome.PAUSED, Outcome.FAILED)
        twins = list(self._twins(call).filter(outcome__in=_BEGUN).select_related("branch"))
        if done := next((twin for twin in twins if twin.outcome == Outcome.PERFORMED), None):
            done = self._as_the_parent_saw(call) or done
            because = "inside" if request.mark in self._around_fork else "repeat" if done.asked else ""
            if self._branch.effects == Branch.Effects.SKIP or not because:
                return _replay(call, done)
            if call.held_because != because:
                return _hold(call, because)
        if self._branch.effects == Branch.Effects.SKIP:
            failure = self._recording(call) if self._branch.is_replay else None
            if failure:
                return _replay(call, failure)
            call.outcome = Outcome.SKIPPED
            return Verdict("skip")
        if any(twin.outcome == Outcome.STARTED and twin.epoch == twin.branch.epoch for twin in twins):
            return Verdict("wait")
        if twins and not done and call.held_because != "unknown":
            return _hold(call, "unknown")
        if not has_consent and (because := self._doubt(call, request)):
            return _hold(call, because)
        call.outcome, call.epoch = Outcome.STARTED, self._branch.epoch
        key = digest([str(call.run_id), call.digest, call.occurrence])[:32]
        return Verdict("perform", (call, request), key, call.arguments if call.digest != request.digest else None)

    def _doubt(self, call: Call, request: Request) -> str:
        """Return why a new effect needs a person's consent, if it does."""
        mine = self._calls.filter(branch=self._branch, kind=Call.Kind.EFFECT, inherited=False)
        if unmet := self._unmet(call, request).filter(outcome__in=_BEGUN).first():
            return "changed" if unmet.outcome == Outcome.PERFORMED else "unknown"
        if self._branch.edited_at_step:
            return "new"
        is_live = self._branch.effects == Branch.Effects.LIVE
        if is_live and not policing.holds_effect(self._branch, call.name):
            return ""
        consents = Decision.objects.filter(review__branch=self._branch, consents__contains=[call.digest])
        given = sum(each.count(call.digest) for each in consents.values_list("consents", flat=True))
        used = mine.filter(digest=call.digest, held_because="").count()
        if given > used and self._branch.run.has_ledger:
            return ""
        return "policy" if is_live else "new"


def _worked(call: Call) -> bool:
    return call.error is None


def _hold(call: Call, because: str, outcome: str = Outcome.HELD) -> Verdict:
    call.outcome, call.held_because = outcome, because
    return Verdict("hold")


def _replay(call: Call, recording: Call) -> Verdict:
    call.outcome, call.asked = Outcome.REPLAYED, recording.asked
    call.stored_type, call.stored = recording.stored_type, recording.stored
    call.result, call.error = recording.result, recording.error
    return Verdict("replay", recorded=_stored(call))


def _stored(call: Call) -> Stored:
    return Stored(call.stored_type, bytes(call.stored or b""), error=call.error)
