"""Any order of actions, deliveries and takeovers keeps the promises. The seed is fixed."""

from collections import Counter
from uuid import UUID, uuid4

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from reviewapp.audit.models import Event
from reviewapp.runs.models import Branch, Decision, Review
from reviewapp.runs.progress.claim import claim
from reviewapp.runs.progress.recover import recover_orphans
from reviewapp.worker.advance import advance

PICK = st.integers(0, 1000)


def test_actions_in_any_order_keep_the_promises(app, world):
    happened = Counter()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.tag, self.branches, self.seen = uuid4().hex, [], []
            self.consented = set()  # the amounts for which someone saw "Refund?" and said yes, or approved the payment

        def look(self):
            found = app.get("/reviews", status="open", run=self.run)["items"]
            self.seen += [review for review in found if review not in self.seen]

        def is_current(self, review):
            return Review.objects.filter(pk=review["id"], status="open", version=review["version"]).exists()

        @initialize()
        def start(self):
            self.branches.append(app.start("two_gates", tag=self.tag, amount=1))
            self.run = app.branch(self.branches[0])["run"]
            self.look()

        @rule(back=st.integers(0, 2), yes=st.sampled_from([True, True, False]), settle=st.booleans())
        def decide(self, back, yes, settle):
            review = self.seen[max(-1 - back, -len(self.seen))]
            was_current = self.is_current(review)
            if review["kind"] == "effect":
                response = app.try_decide(review, "approve" if yes else "reject")
            else:
                response = app.try_decide(review, "answer", value="yes" if yes else "no")
            assert response.status_code in ((200, 409) if was_current else (409,))
            happened[f"decide {response.status_code}"] += 1
            if response.status_code == 200 and yes and isinstance(review["payload"], dict):
                self.consented.add(review["payload"].get("args", review["payload"])["amount"])
            if settle:
                self.work()

        @rule(back=st.integers(0, 1), amount=st.integers(1, 3))
        def edit(self, back, amount):
            review = self.seen[max(-1 - back, -len(self.seen))]
            was_current = self.is_current(review)
            response = app.try_edit(review, {"amount": amount})
            assert response.status_code in ((200, 409) if was_current else (409,))
            happened[f"edit {response.status_code}"] += 1

        @rule(pick=PICK, step=PICK, amount=st.none() | st.integers(1, 3))
        def fork(self, pick, step, amount):
            parent = self.branches[pick % len(self.branches)]
            before, steps = app.branch(parent), app.steps(parent)
            body = {"step": steps[step % len(steps)]["id"], "patch": amount and {"amount": amount}}
            self.branches.append(app.post(f"/branches/{parent}/fork", body).json()["id"])
            assert app.branch(parent) == before
            happened["fork"] += 1

        @rule(pick=PICK)
        def cancel(self, pick):
            if len(self.branches) > 1:
                response = app.post(f"/branches/{self.branches[pick % len(self.branches)]}/cancel")
                assert response.status_code in (200, 409)
                happened["cancel"] += 1

        @rule()
        def work(self):
            app.work()
            self.look()
            assert not Branch.objects.filter(run=self.run, status__in=Branch.BUSY).exists()

        @rule(pick=PICK)
        def deliver_a_job_again(self, pick):
            branch = UUID(self.branches[pick % len(self.branches)])
            advance(branch)
            before = app.branch(branch), app.reviews(branch), world.effects
            if before[0]["status"] != "queued":
                advance(branch)
                assert (app.branch(branch), app.reviews(branch), world.effects) == before
            happened["deliver"] += 1

        @rule(pick=PICK)
        def lose_a_worker(self, pick):
            if claim(UUID(self.branches[pick % len(self.branches)]), job=None, worker=""):
                assert recover_orphans() == 1
                happened["takeover"] += 1

        @invariant()
        def promises_hold(self):
            if not self.branches:
                return
            paid = [int(line.split()[-1]) for line in world.effects if line.startswith(self.tag)]
            assert len(paid) == len(set(paid))
            assert set(paid) <= self.consented
            decisions = Decision.objects.filter(review__branch__run=self.run)
            assert decisions.count() == Event.objects.filter(run_id=self.run, verb="review.decided").count()
            for branch in Branch.objects.filter(run=self.run).exclude(status__in=Branch.BUSY):
                assert branch.status != "failed", branch.error
                assert branch.reviews.filter(status="open").count() == (branch.status == "waiting")
                assert not branch.reviews.filter(delivery__in=Review.UNDELIVERED).exists()

        def teardown(self):
            app.work()
            self.promises_hold()

    # One scripted walk, so that every rule is known to bite whichever ones Hypothesis goes on to draw.
    walk = Machine()
    for step, *arguments in (
        (walk.start,),
        (walk.edit, 0, 2),
        (walk.lose_a_worker, 0),
        (walk.work,),
        (walk.decide, 1, True, False),
        (walk.decide, 0, True, False),
        (walk.deliver_a_job_again, 0),
        (walk.fork, 0, 2, 3),
        (walk.cancel, 1),
    ):
        step(*arguments)
        walk.promises_hold()
    assert {"decide 200", "decide 409", "edit 200", "fork", "cancel", "deliver", "takeover"} <= happened.keys()

    limits = settings(
        max_examples=8, stateful_step_count=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(20261225)(Machine), settings=limits)
