from playwright.sync_api import expect

from tests.browser.steps import branch_shown, click_through, connected, decide, expect_status, open_waiting_review


def progress(page, step):
    return page.locator(f'#plan [data-step="{step}"]')


def test_plan_is_edited_at_its_gate_drawn_live_and_forked_at_one_step(page, open_as, stack):
    page.goto("/demos/")
    click_through(page, "Try the workflow demo")
    watcher = connected(open_as("admin", page.url))
    open_waiting_review(page, "Approve a plan of 4 steps")
    expect(page.locator("#plan [data-step]")).to_have_count(4)

    click_through(page, "Edit the plan")
    page.get_by_role("button", name="Add a step").click()
    page.get_by_label("Name", exact=True).last.fill("agents")
    page.get_by_label("Assignment").last.fill("How good are coding agents?")
    page.get_by_label("Depends on").last.fill("agents")
    expect(page.get_by_role("alert")).to_contain_text("cycle: agents → agents")
    page.get_by_label("Depends on").last.fill("")
    needs = page.get_by_label("Depends on").nth(3)
    needs.fill(f"{needs.input_value()}, agents")
    expect(page.locator("#plan-preview .plan-arrow")).to_have_count(6)
    click_through(page, "Save the changes")

    expect(page.get_by_role("heading", level=1)).to_contain_text("Approve a plan of 5 steps")
    expect(progress(watcher, "agents")).to_have_attribute("data-progress", "pending")
    decide(page, "a")
    expect_status(watcher, "done")
    expect(watcher.locator('#plan [data-progress="done"]')).to_have_count(5)
    expect(watcher.locator("#result")).to_contain_text("How good are coding agents?")

    click_through(watcher, "Fork here: video-generation")
    expect(watcher.locator('#plan [data-progress="again"]')).to_have_count(3)
    watcher.get_by_text("Rule out sources").click()
    watcher.get_by_label("Excluded sources").fill("video-editing-2025.md")
    click_through(watcher, "Start the fork")
    expect_status(watcher, "done")
    expect(progress(watcher, "agents")).to_have_attribute("data-progress", "kept")
    expect(progress(watcher, "video-generation")).to_have_attribute("data-progress", "done")
    answer = stack.api.branch(branch_shown(watcher, stack))["values"]["messages"][-1]["content"]
    assert ("video-generation-2026.md" in answer, "video-editing-2025.md" in answer) == (True, False)
