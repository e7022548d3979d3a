import datetime
import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.accounts.models import GraphLimit
from reviewapp.accounts.roles import add_user
from reviewapp.audit.models import Event
from reviewapp.knowledge.actions import upload
from reviewapp.knowledge.models import Document, Upload

QUESTION = "What does a day ticket for the ferry cost?"
UPLOAD = "/knowledge/collections/default/upload/"
FRAGMENT = {"HX-Request": "true"}


def url(source):
    return Document.objects.get(source=source).get_absolute_url()


def correct(browser, source, **fields):
    seen = re.search(r'name="seen" value="(\w+)"', browser.get(url(source)).text)[1]
    return browser.post(f"{url(source)}correct/", {"seen": seen} | fields)


def send(browser, source, data, address=UPLOAD):
    return browser.post(address, {"source": source, "file": SimpleUploadedFile("x", data)}, headers=FRAGMENT)


def evidence_of_first_flag(app, browser):
    review = app.review(app.start("research", QUESTION))
    address = re.search(r'hx-get="(/evidence/[^"]+)"', browser.get(f"/reviews/{review['id']}/").text)[1]
    return lambda: browser.get(html.unescape(address), headers=FRAGMENT).text


def test_uploads_are_read_by_a_worker_and_audited(browser, knowledge):
    assert send(browser, "../hr\\leave.md", b"Thirty days.").status_code == 204
    assert send(browser, "broken.pdf", b"nonsense").status_code == 204
    assert "2 of 2 still to read" in browser.get(UPLOAD).text
    for pk in [*Upload.objects.values_list("pk", flat=True)] * 2:
        upload.read_upload(pk)
    page = browser.get(UPLOAD).text
    assert "1 added" in page
    assert "It is corrupt" in page
    assert knowledge.document("hr/leave.md")
    assert Event.objects.get(verb="document.added").actor == "ada"
    assert not Upload.objects.exclude(content=b"").exists()


def test_an_upload_that_keeps_killing_workers_is_given_up(browser, knowledge):
    send(browser, "a.md", b"Words.")
    Upload.objects.update(attempts=upload.MOST_ATTEMPTS)
    upload.read_upload(Upload.objects.get().pk)
    assert "3 workers stopped" in browser.get(UPLOAD).text


def test_an_oversized_upload_is_refused_by_name(browser, monkeypatch):
    monkeypatch.setattr(upload, "LARGEST_FILE", 3)
    response = send(browser, "big.md", b"Words.")
    assert (response.status_code, "big.md is larger" in response.text) == (413, True)


def test_a_viewer_may_browse_but_change_nothing(browser, prices):
    browser.force_login(add_user(actor=None, name="vi", role="viewer", password=None))
    assert "superseded by new.md" in browser.get("/knowledge/").text
    assert send(browser, "a.md", b"Words.").status_code == 403
    for address in (f"{url('old.md')}correct/", f"{url('old.md')}remove/", "/knowledge/collections/"):
        assert browser.post(address, {"name": "x"}).status_code == 403


def test_a_documents_markup_is_shown_as_text(browser, add):
    add({"<b>.md": "Title: <img src=x>\n\n<script>ferry</script>"})
    for address in ("/knowledge/", "/knowledge/?q=ferry", url("<b>.md"), "/evidence/?source=<b>.md"):
        page = browser.get(address).text
        assert "&lt;img src=x&gt;" in page
        assert not re.search("<img src=x|<script>ferry|<b>", page)


def test_corrections_are_audited_and_outlive_the_next_ingest(browser, add, knowledge):
    add({"a.md": "Words.", "b.md": "Other words."})
    assert "Undated" in browser.get("/knowledge/").text
    assert correct(browser, "a.md", date="2025-02-03", successor="b.md", reason="Asked HR").status_code == 302
    add({"a.md": "Changed words."})
    assert (knowledge.document("a.md").date, knowledge.document("a.md").successor) == (
        datetime.date(2025, 2, 3),
        "b.md",
    )
    event = Event.objects.get(verb="document.corrected")
    assert (event.actor, event.reason, event.before) == ("ada", "Asked HR", {"date": None, "superseded_by": None})
    assert event.after == {"date": "2025-02-03", "superseded_by": "b.md"}
    correct(browser, "a.md")
    assert (knowledge.document("a.md").date, knowledge.document("a.md").successor) == (None, None)


def test_a_correction_that_cannot_be_right_is_refused(browser, prices):
    for fields, status, cause in [
        ({"successor": "new.md"}, 422, "cannot supersede itself"),
        ({"successor": "old.md"}, 422, "is itself superseded by new.md"),
        ({"successor": "none.md"}, 422, "no document with the source none.md"),
        ({"date": "01/02/2025"}, 422, "ambiguous"),
        ({"date": "2025-01-01", "seen": "stale"}, 409, "Someone corrected"),
    ]:
        response = correct(browser, "new.md", **fields)
        assert (response.status_code, cause in response.text) == (status, True)
    assert not Event.objects.filter(verb="document.corrected").exists()


def test_a_review_keeps_showing_the_passage_that_was_cited(app, browser, prices, add):
    evidence = evidence_of_first_flag(app, browser)
    assert re.search("<mark>[^<]*costs four euros.</mark>.*Its successor.*nine euros", evidence(), re.DOTALL)
    add({"old.md": "The ferry is free."})
    assert re.search("costs four euros.</mark>.*has since changed", evidence(), re.DOTALL)
    whole = re.search(r'href="(/knowledge/documents/[^"#]+)', evidence())[1]
    assert re.search('earlier version.*<mark id="cited">Welcome', browser.get(whole).text, re.DOTALL)
    browser.post(f"{url('old.md')}remove/")
    assert re.search("costs four euros.</mark>.*has since been removed", evidence(), re.DOTALL)


@pytest.mark.parametrize(
    ("source", "flag", "shown"),
    [("made-up.md", "made-up.md", "has no document made-up.md"), ("new.md", "quot", "Closest passage")],
)
def test_an_invented_source_or_quotation_is_flagged(app, browser, prices, source, flag, shown):
    branch = app.start("research", QUESTION)
    app.edit(branch, findings=[{"claim": "It is free.", "source": source, "quote": "The ferry is free."}])
    [found] = app.review(branch)["payload"]["flags"]
    assert flag in found["reason"] + found["source"]
    assert shown in browser.get("/evidence/", {"source": source, "passage": found["passage"] or ""}).text


def test_an_undated_source_is_flagged_only_under_a_cutoff(app, add):
    add({"a.md": "A day ticket for the ferry costs four euros."})
    assert app.review(app.start("research", QUESTION))["payload"]["flags"] == []
    [flag] = app.review(app.start("research", QUESTION, cutoff="2025-01-01"))["payload"]["flags"]
    assert (flag["source"], flag["date"]) == ("a.md", None)


def test_someone_limited_to_other_graphs_cannot_reach_the_documents(browser, prices):
    user = add_user(actor=None, name="li", role="reviewer", password=None)
    GraphLimit.objects.create(user=user, graph="refund")
    browser.force_login(user)
    for address in ("/knowledge/", url("old.md"), "/evidence/?source=old.md", UPLOAD):
        assert browser.get(address).status_code == 403
    assert browser.post("/knowledge/collections/", {"name": "x"}).status_code == 403
    assert b"/knowledge/" not in browser.get("/").content
