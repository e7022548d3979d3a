"""axe-core on every main screen, light and dark, and no sideways scrolling on a phone."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.steps import click_through, connected, expect_status, leave_by, open_waiting_review

WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1360, "height": 860}


def problems_of(page):
    """Check everything in the light on a desktop, then colours and targets in the dark on a phone."""
    found = []
    for scheme, size, rules in (("light", DESKTOP, WCAG), ("dark", PHONE, ["color-contrast", "target-size"])):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        results = Axe().run(page, options={"runOnly": rules, "resultTypes": ["violations"]}).response
        found += [
            f"{scheme} {rule['id']}: {node['html'][:150]}" for rule in results["violations"] for node in rule["nodes"]
        ]
    if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
        found.append("wider than a phone")
    page.set_viewport_size(DESKTOP)
    return [f"{page.title()}: {problem}" for problem in found]


def test_main_screens_pass_axe_and_fit_a_phone(open_as, stack):
    page = open_as("admin", "/")
    click_through(page, "Try the demo")
    open_waiting_review(page, "flagged")
    review_url = page.url
    problems = problems_of(page)
    page.keyboard.press("r")
    problems += problems_of(page)

    page.goto(f"{review_url}edit/")
    page.get_by_label("Claim").first.fill("Another claim")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".diff")).to_be_visible()
    problems += problems_of(page)

    page.goto(review_url)
    click_through(page, "Fork")
    problems += problems_of(page)
    click_through(page, "Start the fork")
    expect_status(page, "waiting")
    problems += problems_of(page)
    click_through(page, "Compare")
    problems += problems_of(page)

    for path in (
        page.get_by_role("navigation", name="Main").get_by_role("link").evaluate_all("all => all.map(a => a.pathname)")
    ):
        if path != "/admin/":
            page.goto(path)
            problems += problems_of(connected(page))
    for path in ("/runs/new/?graph=research", "/accounts/login/"):
        page.goto(path)
        problems += problems_of(page)
    assert not problems, "\n".join(problems)


def test_a_tool_call_can_be_reviewed_on_a_phone(page, stack):
    branch = stack.api.start("batch", {"messages": [{"role": "user", "content": "phone" * 40}]})
    page.goto(f"/reviews/{stack.api.wait_for_review(branch)['id']}/")
    assert not problems_of(page)
    page.set_viewport_size(PHONE)
    for name in ("Approve", "Edit", "Fork", "Reject"):
        expect(page.locator("#action-bar").get_by_text(name).first).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Approve").click()
    leave_by(page, page.get_by_role("dialog").get_by_role("button", name="Approve").click)
    expect_status(page, "done")
