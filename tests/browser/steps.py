"""What a reviewer does on many pages."""

import re

from playwright.sync_api import expect


def connected(page):
    expect(page.locator("body")).to_have_attribute("data-socket", "open")
    return page


def review_of(page, stack, graph, **input):
    """Start a run, and open its first review. Return the branch's id."""
    branch = stack.api.start(graph, input)
    page.goto(f"/reviews/{stack.api.wait_for_review(branch)['id']}/")
    return branch


def open_waiting_review(page, title):
    """From a run's page."""
    page.locator(".waiting", has_text=title).get_by_role("link", name="Review").click()
    page.wait_for_url("**/reviews/*/")
    expect(page.get_by_role("heading", level=1)).to_contain_text(title)


def leave_by(page, act):
    """Act, and wait for the next document. `expect_navigation` would also be content with a history entry."""
    with page.expect_event("load"):
        act()


def click_through(page, name):
    leave_by(page, page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name, exact=True)).click)


def decide(page, key, reason=""):
    """By keyboard alone."""
    page.keyboard.press(key)
    page.keyboard.insert_text(reason)
    leave_by(page, lambda: page.keyboard.press("Control+Enter"))


def expect_status(page, status):
    expect(page.locator("#branch-status [data-status]")).to_have_attribute("data-status", status)


def branch_shown(page, stack):
    named = re.search(r"branch=([\w-]+)", page.url)
    return named[1] if named else stack.api.read(re.search(r"/runs/[\w-]+", page.url)[0])["main"]
