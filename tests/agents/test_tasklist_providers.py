"""A task list on the real OpenAI and Anthropic clients."""

import pytest

from reviewapp_agents.tasklist import prompts, rules


@pytest.mark.parametrize("model", ["openai:gpt-4.1", "anthropic:claude-sonnet-4-6"])
def test_tasks_are_written_done_and_verified(app, sample, provider, model):
    provider.use(model, "tasklist")
    provider.rules |= {
        prompts.PLANNER: rules.plan,
        prompts.WORKER: rules.work,
        prompts.VERIFIER: rules.verify,
        prompts.REPORTER: rules.sum_up,
    }
    question = "How long are context windows? What can video generation do?"
    values = app.values(app.start("tasklist", question, collection="sample", evidence=True, verify=True))
    assert [(task["status"], task["verdict"]) for task in values["tasks"]] == [("done", "correct")] * 2
    [(added, _)] = provider.heard[1].results("add_tasks")
    assert "video" not in str(added["args"])
