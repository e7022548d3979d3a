def outcomes(app, branch):
    return [(call["name"], call["outcome"]) for call in app.calls(branch) if call["kind"] != "model"]


def test_fork_at_a_question_asks_afresh_and_never_pays_twice(app, world):
    branch = app.start("refund", tag="t", amount=5)
    app.answer(branch, "yes")
    question = app.step_before(branch, "ask_refund")
    no, yes = app.fork(branch, question), app.fork(branch, question)
    app.answer(yes, "yes")
    assert (app.status(yes), outcomes(app, yes)) == ("done", [("pay", "replayed")])
    app.answer(no, "no")
    assert app.review(no)["kind"] == "effect"
    app.decide(no)
    assert (app.status(no), world.effects) == ("done", ["t paid 5"])


def test_new_effect_in_a_fork_is_asked_skipped_or_fired(app, world):
    branch = app.start("refund", tag="t", amount=5)
    app.answer(branch, "yes")
    step = app.step_before(branch, "pay")
    approved, rejected = (app.fork(branch, step, patch={"amount": amount}) for amount in (6, 7))
    assert world.effects == ["t paid 5"]
    assert app.review(approved)["payload"]["args"]["amount"] == 6
    app.decide(approved)
    app.decide(rejected, "reject")
    skipped = app.fork(branch, step, patch={"amount": 8}, effects="skip")
    live = app.fork(branch, step, patch={"amount": 9}, effects="live")
    assert [app.status(each) for each in (approved, rejected, skipped, live)] == ["done"] * 4
    assert outcomes(app, skipped) == outcomes(app, rejected) == [("pay", "skipped")]
    assert world.effects == ["t paid 5", "t paid 6", "t paid 9"]


def test_branches_of_a_deep_agent_do_not_show_each_others_messages_or_files(app):
    branch = app.start("batch", "t")
    before = app.values(branch)
    fork = app.fork(branch, app.step_before(branch, "model"), correction="Be polite.", patch={"files": {"/f": "fork"}})
    assert app.values(branch) == before
    app.edit(branch, files={"/p": "parent"})
    app.decide(branch)
    app.decide(fork, "reject")
    parent, forked = app.values(branch), app.values(fork)
    assert (list(parent["files"]), list(forked["files"])) == (["/p"], ["/f"])
    assert "Be polite." in forked["messages"][1]["content"]
    assert {m["id"] for m in parent["messages"]} & {m["id"] for m in forked["messages"]} == {
        parent["messages"][0]["id"]
    }


def test_correction_never_lands_between_a_call_and_its_result(app):
    branch = app.start("ungated", "t")
    fork = app.fork(branch, app.step_before(branch, "tools"), correction="Hurry.")
    assert [message["type"] for message in app.values(fork)["messages"]] == ["human", "human", "ai", "tool", "ai"]


def test_replay_fails_the_same_way_after_the_world_has_changed(app, world):
    branch = app.start("ticket", tag="t", order_id="7")
    failure = app.review(branch)
    world.set_orders({"7": "refunded"})
    start = app.steps(branch)[0]["id"]
    replay = app.fork(branch, start, effects="skip", reads="recorded")
    assert app.review(replay)["payload"] == failure["payload"]
    live = app.fork(branch, start)
    assert app.status(live) == "done"
    assert [(call["name"], call["drift"]) for call in app.calls(live)] == [("lookup", True), ("notify", False)]
    assert (app.calls(live)[0]["recorded"], app.calls(live)[0]["result"]) == (
        {"status": "open"},
        {"status": "refunded"},
    )
    assert world.effects == ["t emailed 7"]


def test_patched_fork_ends_with_no_second_email(app, world):
    branch = app.start("ticket", tag="t", order_id="7")
    fork = app.fork(branch, app.step_before(branch, "notify"), patch={"amount": "12.50"})
    assert (app.status(fork), app.values(fork)["settled"]) == ("done", 12.5)
    assert world.effects == ["t emailed 7"]


def test_patch_at_the_first_step_replaces_the_input(app):
    branch = app.start("refund", tag="t", amount=5, log=["old"])
    fork = app.fork(branch, app.steps(branch)[0]["id"], patch={"amount": 6, "log": ["new"]})
    assert app.values(fork) == {"tag": "t", "amount": 6, "log": ["new", "draft"]}


def test_undeclared_tool_in_a_subagent_does_not_fire_again(app, world):
    branch = app.start("ungated", "t")
    fork = app.fork(branch, app.steps(branch)[0]["id"])
    assert app.status(fork) == "done"
    assert outcomes(app, fork) == [("order_status", "performed"), ("send_email", "replayed")]
    assert world.effects == ["t emailed a"]


def test_replay_uses_recorded_model_replies(app):
    branch = app.start("ungated", "t")
    replay = app.fork(branch, app.steps(branch)[0]["id"], effects="skip", reads="recorded")
    assert {(call["outcome"], call["missed"]) for call in app.calls(replay)} == {("replayed", False)}
    assert len(app.calls(replay)) == len(app.calls(branch))


def test_call_approved_in_a_fork_is_not_asked_twice(app, world):
    branch = app.start("batch", "t")
    fork = app.fork(branch, app.steps(branch)[-1]["id"])
    app.decide(fork)
    app.decide(branch)
    assert [app.status(each) for each in (branch, fork)] == ["done", "done"]
    assert sorted(world.effects) == ["t emailed a", "t emailed b"]


def test_fork_inside_a_subagent_keeps_its_earlier_work(app, world):
    branch = app.start("nested", "t")
    for action in ("approve", "reject", "approve"):
        app.decide(branch, action)
    asking = [step for step in app.steps(branch, nested=True) if step["agent"] and "Human" in "".join(step["next"])]
    fork = app.fork(branch, asking[1]["id"], correction="Go ahead.")
    assert app.review(fork)["payload"]["action_requests"][0]["args"]["to"] == "b"
    assert app.branch(fork)["saved"]["model_calls"] == 3
    app.decide(fork)
    app.decide(fork)
    assert app.status(fork) == "done"
    assert world.effects == ["t emailed a", "t emailed c", "t emailed b"]


def test_bad_fork_leaves_no_branch(app):
    branch = app.start("refund", tag="t", amount=5)
    step = app.step_before(branch, "draft")
    for body in (
        {"step": "nowhere"},
        {"step": step, "patch": {"amount": "lots"}},
        {"step": step, "effects": "sometimes"},
        {"step": step, "correction": {"earliest_date": "soon"}},
        {"step": step, "colour": "red"},
    ):
        assert app.post(f"/branches/{branch}/fork", body).status_code == 422, body
    assert app.get(f"/runs/{app.branch(branch)['run']}")["branches"] == [branch]


def test_promoting_changes_the_main_branch_and_can_be_rolled_back(app):
    branch = app.start("refund", tag="t", amount=5)
    fork = app.fork(branch, app.step_before(branch, "draft"))
    for main in (fork, branch):
        run = app.send(f"/branches/{main}/promote")["run"]
        assert app.get(f"/runs/{run}")["main"] == main
