import json
import re

from playwright.sync_api import expect

from tests.browser.steps import click_through, expect_status, leave_by, open_waiting_review, review_of


def test_a_failure_is_replayed_patched_compared_and_promoted(page, stack):
    original = review_of(page, stack, "ticket", tag="travel", order_id="o-travel")
    page.get_by_role("heading", name="Traceback").click()
    expect(page.locator("#traceback")).to_contain_text("in settle")
    (stack.home / "world.json").write_text(json.dumps({"o-travel": "refunded"}))

    click_through(page, "Replay")
    expect_status(page, "failed")
    expect(page.locator(".waiting")).to_contain_text("could not convert string to float: '12,50'")
    open_waiting_review(page, "Failed in settle")
    leave_by(page, lambda: page.keyboard.press("f"))
    expect(page.locator("#again")).to_contain_text("starts with settle")
    expect(page.locator("#effects")).to_contain_text("notify")
    page.get_by_label("Amount").fill("12.50")
    expect(page.locator("#patch-diff .diff-line")).to_have_text(["-12,50", "+12.50"])
    click_through(page, "Start the fork")
    expect(page.locator("#result")).to_contain_text("12.5")

    click_through(page, "Compare")
    expect(page.locator(".columns [data-status]")).to_have_text(["Failed", "Done"])
    expect(page.locator("#parting")).to_contain_text("part at the start")
    expect(page.locator(".diff", has_text="Settled")).to_contain_text("+12.5")
    click_through(page, "Promote")
    click_through(page, "Promote")
    expect(page.locator("#branch-status")).to_contain_text("Fork 2, the main branch")
    assert stack.api.read(f"/runs/{stack.api.branch(original)['run']}")["main"] != original
    assert stack.effects("travel ") == ["travel emailed o-travel"]

    click_through(page, "Fork")
    page.get_by_label("Go back to").select_option(label="Step 0, before lookup")
    expect(page.locator("#again")).to_contain_text("starts with lookup")
    page.get_by_label("As it is now").check()
    click_through(page, "Start the fork")
    expect_status(page, "done")
    page.get_by_text("1 drifted").click()
    expect(page.locator("#ledger .drift section")).to_have_text(
        [re.compile("Recorded.*open"), re.compile("Live.*refunded")]
    )


def test_a_text_is_traced_into_a_subagent_and_two_corrections_fork_from_there(page, stack):
    branch = stack.api.start("ungated", {"messages": [{"role": "user", "content": "trace"}]})
    page.goto(f"/runs/{stack.api.wait_for_status(branch, 'done')['run']}/")
    page.keyboard.press("/")
    page.keyboard.insert_text("sent to a")
    leave_by(page, lambda: page.keyboard.press("Enter"))
    expect(page.locator(".subagent .step.found")).to_contain_text("sent to a")

    click_through(page, "Fork before it")
    expect(page.locator("#again")).to_contain_text("starts with tools inside clerk")
    page.get_by_label("What the agent should do").fill("Be brief")
    page.get_by_role("button", name="Try another correction").click()
    page.keyboard.insert_text("Be kind")
    click_through(page, "Start the fork")
    expect(page.locator(".columns > section")).to_contain_text(["Be brief", "Be kind"])
    expect(page.locator(".columns [data-status]")).to_have_text(["Done", "Done"])
    expect(page.locator(".columns .effects")).to_contain_text(["recorded result used"] * 2)
    assert stack.effects("trace ") == ["trace emailed a"]
