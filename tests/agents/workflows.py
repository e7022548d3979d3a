"""A workflow whose plan and workers a test scripts through the objective.

The objective "a; b<a; c<a,b" plans three steps. A step named send… calls the gated tool, slow… waits for `release`,
and fail… raises while `broken` is set.
"""

import threading

from langchain_core.tools import tool

from reviewapp_agents import read
from reviewapp_agents.briefing import read_section
from reviewapp_agents.offline import OfflineModel, call, reply
from reviewapp_agents.workflow import create_workflow


class Script:
    def __init__(self):
        self.reset()

    def reset(self):
        self.worked, self.sent, self.requests, self.feedback = [], [], {}, []
        self.release, self.broken = threading.Event(), True

    def rule(self, conversation):
        if conversation.system.startswith("You plan"):
            self.feedback = [result.text for _, result in conversation.results("submit_plan")]
            attempts = conversation.request.split(" | ")
            return reply("", call("submit_plan", steps=steps(attempts[min(len(self.feedback), len(attempts) - 1)])))
        name = conversation.request.split()[0]
        if not conversation.since:
            self.requests[name] = conversation.request
            if name.startswith(("send", "slow")):
                return reply("", call(name[:4], to=name))
        if name.startswith("fail") and self.broken:
            raise RuntimeError("The worker broke.")
        if name == "release":
            self.release.set()
        self.worked.append(name)
        return reply(f"{name} {'corrected' if read_section(conversation.system, 'correction') else 'result'}")

    def graph(self, **options):
        @tool
        def send(to: str) -> str:
            """Send."""
            self.sent.append(to)
            return "sent"

        @read
        @tool
        def slow(to: str) -> str:
            """Wait."""
            assert self.release.wait(30), "a step that does not depend on this one was held up by it"
            return "waited"

        return create_workflow(OfflineModel(rule=self.rule), [send, slow], interrupt_on={"send": True}, **options)


def steps(text):
    parts = (part.strip().partition("<") for part in text.split(";"))
    return [
        {"id": name, "assignment": f"{name} step", "depends_on": needs.split(",") if needs else []}
        for name, _, needs in parts
    ]
