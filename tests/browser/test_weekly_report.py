import datetime
import re
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.browser.steps import click_through, decide, leave_by, open_waiting_review

QUESTION = "How many days a week may staff work from home?"
FILES = {
    "remote-work.md": "---\ntitle: Working from home\ndate: 14 March 2024\n---\n\n"
    "This policy applies to every office. Staff may work from home one day a week.",
    "hybrid-work.html": '<title>Hybrid work</title><meta name="date" content="{today}">'
    '<meta name="replaces" content="remote-work.md"><p>Staff may now work from home on three days of the week.</p>',
    "faq.csv": "FAQ;;\n\nTitle;Date;Text\nParking;03/04/2025;The garage opens at seven.\nCafé;;Lunch is at noon.",
    "scan.pdf": "not a PDF at all",
}


def test_upload_scheduled_run_flag_fork_and_download(page, stack, tmp_path):
    today = datetime.datetime.now(ZoneInfo("Europe/Paris")).date()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text.replace("{today}", str(today)), encoding="cp1252")

    page.goto("/knowledge/")
    page.get_by_role("button", name="New collection").click()
    page.get_by_label("Name").fill("Handbook")
    click_through(page, "Create")
    click_through(page, "Upload")
    page.get_by_label("Choose files").set_input_files([tmp_path / name for name in FILES])
    expect(page.locator("#uploads")).to_contain_text("4 files read")
    expect(page.locator("#uploads li", has_text="scan.pdf")).to_contain_text("It is corrupt")
    expect(page.locator("#uploads li", has_text="faq.csv")).to_contain_text("“03/04/2025” is ambiguous")
    click_through(page, "See the documents")
    expect(page.locator(".row", has_text="Working from home")).to_contain_text("superseded by hybrid-work.html")
    page.get_by_label("Search the documents").fill("When does the garage open?")
    expect(page.locator(".row")).to_have_text([re.compile("opens at seven.*Undated", re.DOTALL)])
    leave_by(page, page.get_by_role("link", name="Parking").click)
    page.get_by_role("button", name="Correct").click()
    page.get_by_label("Date").fill("2025-04-03")
    click_through(page, "Save")
    expect(page.locator("main .facts")).to_contain_text("3 April 2025")

    page.goto("/schedules/")
    click_through(page, "New schedule")
    click_through(page, "research")
    page.get_by_label("Name").fill("Weekly summary")
    page.get_by_label("Time zone").fill("Europe/Paris")
    page.get_by_label("Message").fill(QUESTION)
    page.get_by_text("More inputs").click()
    page.get_by_label("Collection").fill("handbook")
    page.get_by_label("Cut-off").fill("30")
    click_through(page, "Save the schedule")
    expect(page.locator("main .facts").last).to_contain_text("Every Monday at 09:00")

    # Three Mondays pass. The workers' own tick would come within a minute; two are queued at once instead.
    stack.sql("UPDATE schedules_schedule SET next_at = now() - interval '20 days'")
    stack.sql(
        "INSERT INTO procrastinate_jobs (queue_name, task_name, args) "
        "SELECT 'default', 'reviewapp.fire_schedules', '{\"timestamp\": 0}' FROM generate_series(1, 2)"
    )
    page.goto("/")
    expect(page.locator(".row")).to_contain_text("Superseded by hybrid-work.html")
    leave_by(page, page.locator(".row-link").click)
    expect(page.locator(".flag mark")).to_have_text("Staff may work from home one day a week.")
    expect(page.get_by_label("The successor")).to_contain_text("three days of the week")

    leave_by(page, lambda: page.keyboard.press("f"))
    expect(page.locator("form[data-main]")).to_contain_text("Use [hybrid-work.html]")
    click_through(page, "Start the fork")
    open_waiting_review(page, "nothing flagged")
    decide(page, "a")
    open_waiting_review(page, "write_file")
    decide(page, "a")

    for name in ("Markdown", "HTML"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        report = download.value.path().read_text()
        assert "three days of the week" in report
        assert f"hybrid-work.html: Hybrid work ({today})" in report
        assert "Report approved by reviewer" in report
        assert "remote-work.md" not in report
    [(cutoff,)] = stack.sql("SELECT input ->> 'cutoff' FROM runs_run WHERE metadata ? 'schedule'")
    assert (today - datetime.date.fromisoformat(cutoff)).days in (29, 30)  # midnight may have passed
