import base64
import hmac
from datetime import timedelta

import pytest
from django.utils import timezone

from reviewapp.accounts.models import GraphLimit
from reviewapp.audit.models import Event
from reviewapp.notifications import channels, outbox, receivers
from reviewapp.notifications.models import Destination, Notification, Topic
from reviewapp.policies.models import Policy
from reviewapp.runs.models import Review
from reviewapp.supervisor.models import Mandate
from reviewapp.triage.actions.assign import assign
from reviewapp.triage.deadlines import enforce_deadlines
from tests.support.driver import at_once
from tests.support.jobs import run_all, run_next
from tests.support.people import browser_of, person
from tests.support.processes import wait_until
from tests.support.receivers import hook_server, smtp_server
from tests.support.statements import counted_statements

TOPICS = [Topic.OPENED, Topic.ASSIGNED, Topic.OVERDUE]
ADMIN = "/admin/notifications/destination/"


@pytest.fixture
def mail(settings):
    with smtp_server() as mailbox:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
        yield mailbox


@pytest.fixture
def hook():
    with hook_server() as server:
        yield server


def destination(kind, address="", **fields):
    return Destination.objects.create(
        name=f"{kind} {address}", kind=kind, address=address, **{"topics": TOPICS} | fields
    )


def new_review(app, graph="refund", tag="a"):
    review = app.review(app.start(graph, tag=tag, amount=5))
    run_all(app)
    return review


def retry():
    Notification.objects.update(due_at=timezone.now())
    assert run_next(delayed=True) == outbox.SEND


def test_people_hear_of_new_assigned_and_overdue_reviews(app, mail, settings):
    bo, cy, _ = person("bo"), person("cy"), person("vi", "viewer")
    destination("people")
    Policy.objects.create(graph="refund", deadline=1, on_deadline="reject")
    review = new_review(app)
    assert f"{settings.REVIEWAPP_URL}/reviews/{review['id']}/" in mail.messages[0].get_content()
    assert mail.take() == [(bo.user.email, "New review: Refund?"), (cy.user.email, "New review: Refund?")]

    assign(actor=app.user, review_id=review["id"], username="cy")
    run_all(app)
    assert mail.take() == [(cy.user.email, "Review assigned: Refund?")]

    Review.objects.update(created_at=timezone.now() - timedelta(hours=1), due_at=timezone.now() - timedelta(minutes=1))
    enforce_deadlines()
    run_all(app)
    assert "was rejected" in mail.messages[0].get_content()
    assert mail.take() == [(cy.user.email, "Review overdue: Refund?")]


def test_nobody_hears_of_a_graph_that_they_may_not_see(app, mail, hook):
    allowed, limited, gone = person("bo", "reviewer", "refund"), person("cy", "admin", "typed"), person("di")
    gone.user.is_active = False
    gone.user.save()
    destination("people")
    destination("email", limited.user.email.upper())
    destination("email", "list@example.com", graphs=["refund"])
    destination("webhook", hook.url, graphs=["typed"])
    destination("webhook", f"{hook.url}/off", enabled=False)
    destination("webhook", f"{hook.url}/late", topics=[Topic.OVERDUE])
    mail.refuses.add(allowed.user.email)
    new_review(app)
    assert (mail.take(), hook.requests) == ([("list@example.com", "New review: Refund?")], [])

    mail.refuses.clear()
    GraphLimit.objects.filter(user=allowed.user).update(graph="typed")
    retry()
    assert mail.take() == []
    assert Notification.objects.get(recipient=allowed.user).problem == "The recipient may not see this graph."


def test_a_webhook_is_signed_and_retried_under_one_id(app, hook):
    secret = destination("webhook", f"{hook.url}/in").secret
    hook.statuses += [500, 307]
    review = new_review(app)
    retry()
    retry()
    assert [request.path for request in hook.requests] == ["/in"] * 3
    assert len({request.headers["webhook-id"] for request in hook.requests}) == 1
    last = hook.requests[-1]
    signed = f"{last.headers['webhook-id']}.{last.headers['webhook-timestamp']}.".encode() + last.body
    expected = base64.b64encode(hmac.digest(base64.b64decode(secret[6:]), signed, "sha256")).decode()
    assert last.headers["webhook-signature"] == f"v1,{expected}"
    assert (last.json["type"], last.json["data"]["id"]) == ("review.opened", review["id"])
    assert Notification.objects.values_list("status", "attempts").get() == ("sent", 3)


def test_a_dead_receiver_is_given_up_on_and_its_address_is_not_logged(app):
    with hook_server() as closed:
        destination("webhook", f"{closed.url}/t0ken")
    Destination.objects.update(name="Ops")
    app.decide(new_review(app))
    for _ in outbox.RETRY_AFTER:
        retry()
    assert run_next(delayed=True) is None
    assert Notification.objects.values_list("status", "attempts").get() == ("failed", 8)
    event = Event.objects.get(verb="notification.failed")
    assert "ConnectError" in event.reason
    assert "t0ken" not in event.reason + event.subject


def test_a_hanging_receiver_takes_one_job_and_blocks_no_decision(app, hook):
    destination("webhook", f"{hook.url}/hang")
    first = app.start("refund", tag="a", amount=5)
    run_next()

    def meanwhile():
        wait_until(lambda: hook.requests)
        new_review(app, tag="b")
        app.answer(first, "yes")
        during = app.status(first), len(hook.requests)
        hook.released.set()
        return during

    assert at_once(run_next, meanwhile)[1] == ("done", 1)
    run_all(app)
    assert list(Notification.objects.values_list("status", flat=True)) == ["sent", "sent"]


def test_a_receiver_that_never_answers_times_out(app, hook, monkeypatch):
    monkeypatch.setattr(channels, "TIMEOUT", 0.2)
    destination("webhook", f"{hook.url}/hang")
    new_review(app)
    assert "Timeout" in Notification.objects.get(status="pending").problem


def test_an_agents_text_stays_text_in_mail_and_chat(app, mail, hook):
    text = "<!channel> @everyone <img src=x> ![i](https://evil.example/i.png) www.evil.example\r\nBcc: x@evil.example"
    destination("email", "list@example.com")
    destination("chat", hook.url.replace("http", "json"))
    app.start("refund", tag="a", amount=5)
    Review.objects.update(title=text, why=text)
    run_all(app)
    (message,) = mail.messages
    assert (message.recipients, message["Bcc"], message.get_content_type()) == (
        ["list@example.com"],
        None,
        "text/plain",
    )
    assert message["Subject"] == f"New review: {' '.join(text.split())}"
    (chat,) = hook.requests
    *said, link = f"{chat.json['title']}\n{chat.json['message']}".splitlines()
    assert not any(live in "".join(said) for live in ("<", "@", "[", "://", "evil.example"))
    assert "everyone" in said[0]
    assert link.endswith(Review.objects.get().get_absolute_url())


def test_mail_about_a_closed_review_is_dropped_but_a_webhook_is_sent(app, mail, hook):
    destination("email", "list@example.com")
    destination("webhook", hook.url)
    app.decide(app.start("refund", tag="a", amount=5))
    run_all(app)
    assert (mail.take(), hook.requests[0].json["data"]["status"]) == ([], "decided")


def test_people_hear_only_of_what_the_supervisor_leaves_to_them(app, hook):
    destination("webhook", hook.url)
    Mandate.objects.bulk_create(Mandate(graph=graph, tools=["send_email"]) for graph in ("batch", "refund"))
    approved = app.start("batch", "hello")
    run_all(app)
    new_review(app)
    (request,) = hook.requests
    assert app.status(approved) == "done"
    assert request.json["data"]["note"].startswith("The supervisor left this to a person.")


def test_with_nothing_configured_a_new_review_costs_one_query_and_no_job(app):
    app.start("refund", tag="a", amount=5)
    review = Review.objects.get()
    with counted_statements() as statements:
        receivers.opened(review)
    assert (statements.call_count, run_next(delayed=True)) == (1, None)


def test_only_admins_of_every_graph_set_destinations_and_the_log_holds_no_secret(app, hook):
    form = {"name": "Ops", "kind": "webhook", "address": f"{hook.url}/t0ken", "topics": TOPICS, "enabled": "on"}
    for other in (person("bo"), person("cy", "admin", "refund")):
        assert browser_of(other).post(f"{ADMIN}add/", form).status_code in (302, 403)
    browser = browser_of(app)
    for kind, address in [("webhook", "ftp://x"), ("webhook", ""), ("chat", "no://x"), ("email", "x"), ("people", "x")]:
        response = browser.post(f"{ADMIN}add/", form | {"kind": kind, "address": address})
        assert list(response.context["adminform"].form.errors) == ["address"]
    assert not Destination.objects.exists()

    browser.post(f"{ADMIN}add/", form)
    added = Destination.objects.get()
    assert added.secret in browser.get(f"{ADMIN}{added.pk}/change/").content.decode()
    browser.post(ADMIN, {"action": "test", "_selected_action": added.pk})
    run_all(app)
    assert [request.json["type"] for request in hook.requests] == ["test"]
    assert "Sent" in browser.get("/admin/notifications/notification/").content.decode()
    browser.post(f"{ADMIN}{added.pk}/delete/", {"post": "yes"})
    assert not Destination.objects.exists()
    logged = str(list(Event.objects.filter(subject_type="notifications.destination").values()))
    assert logged.count("'actor': 'ada'") == 3
    assert "t0ken" not in logged
    assert added.secret not in logged


@pytest.mark.parametrize("address", ["https://[your-host]x/hook", "https://[example.com/hook"])
def test_a_webhook_with_stray_brackets_is_refused(app, address):
    browser = browser_of(app)
    browser.post(f"{ADMIN}add/", {"name": "Ours", "kind": "webhook", "address": address, "topics": TOPICS})
    assert not Destination.objects.exists()
    assert browser.get(ADMIN).status_code == 200
