"""A knowledge base in memory, and a driver for graphs in a plain script."""

import asyncio
import datetime
from collections import defaultdict
from uuid import uuid4

from langgraph.types import Command, Overwrite

from reviewapp_agents import Correction
from reviewapp_agents.knowledge import Document, Passage
from reviewapp_agents.offline import OfflineModel, reply
from reviewapp_agents.offline.text import keywords

APPROVE = {"type": "approve"}
APPROVE_CALL = {"decisions": [APPROVE]}

TIDES = "Spring tides in the harbour reach four metres."
OLD_FARE = "The ferry fare to the island is five crowns."
NEW_FARE = "A ferry ticket now has a fare of nine crowns."
QUESTION = "How high are spring tides? What is the ferry fare to the island?"

DOCUMENTS = {
    Document("tides.md", "Tides", datetime.date(2025, 3, 1)): TIDES,
    Document("fares-old.md", "Fares", datetime.date(2023, 1, 1), False, ("fares.md",), "fares.md"): OLD_FARE,
    Document("fares.md", "Fares", datetime.date(2025, 6, 1)): NEW_FARE,
    Document("lighthouse.md", "Lighthouse", datetime.date(2025, 2, 1), withdrawn=True): "The lighthouse lamp is red.",
    Document("town hall/moorings.txt", "Moorings"): "Visitor moorings are listed in fares-old.md and list[int].",
}


class Library:
    def __init__(self, documents=DOCUMENTS):
        self.passages = [Passage(f"p-{doc.source}", doc, doc.title, text) for doc, text in documents.items()]

    def search(self, query, *, collection="default", limit=5, exclude=(), earliest=None, sources=()):
        hits = [
            Passage(each.id, each.document, each.heading, each.text, len(keywords(query) & keywords(each.text)))
            for each in self._in(collection)
            if each.document.source not in exclude
            and (not sources or each.document.source in sources)
            and (not earliest or (each.document.date or datetime.date.min) >= earliest)
        ]
        return sorted((hit for hit in hits if hit.score), key=lambda hit: -hit.score)[:limit]

    def document(self, source, *, collection="default"):
        return next((each.document for each in self._in(collection) if each.document.source == source), None)

    def find_quote(self, source, quote, *, collection="default"):
        passages = (each for each in self._in(collection) if each.document.source == source)
        return next((each for each in passages if quote.lower() in each.text.lower()), None)

    def _in(self, collection):
        assert asyncio._get_running_loop() is None, "the knowledge base was called on an event loop"
        return self.passages if collection == "default" else []


def scripted(**turns):
    """A model that gives each agent its replies in order. An agent is known by a word in its first prompt line."""
    heard = defaultdict(list)

    def rule(conversation):
        role = next(role for role in turns if role in conversation.system.splitlines()[0].split()[:2])
        heard[role].append(conversation)
        return turns[role].pop(0) if turns[role] else reply("Done.")

    return OfflineModel(rule=rule), heard


class Thread:
    """One thread of a graph that has an InMemorySaver."""

    def __init__(self, graph, *, streaming=False, correction=None):
        self.graph, self.streaming, self.correction = graph, streaming, correction or Correction()
        self.id = uuid4().hex
        self.events = []

    @property
    def config(self):
        return {"configurable": {"thread_id": self.id, **self.correction.as_configurable()}}

    @property
    def values(self):
        return self.graph.get_state(self.config).values

    @property
    def interrupts(self):
        return self.graph.get_state(self.config).interrupts

    @property
    def question(self):
        return self.interrupts[0].value if self.interrupts else None

    def send(self, value):
        if self.streaming:
            asyncio.run(self._stream(value))
        else:
            self.graph.invoke(value, self.config, durability="sync")
        return self

    def ask(self, text, **more):
        return self.send({"messages": [{"role": "user", "content": text}], **more})

    def answer(self, value):
        return self.send(Command(resume={self.interrupts[0].id: value}))

    def edit(self, **patch):
        return self.send(Command(update={key: Overwrite(value) for key, value in patch.items()}))

    def fork(self, step, correction=None):
        """Copy the lineage up to the step, without that step's writes, as the app does."""
        fork = Thread(
            self.graph, streaming=self.streaming, correction=self.correction.then(Correction(**correction or {}))
        )
        saver = self.graph.checkpointer
        for name, checkpoint in list(saver.storage[self.id][""].items()):
            if name <= step:
                saver.storage[fork.id][""][name] = checkpoint
            if name < step:
                saver.writes[fork.id, "", name] = dict(saver.writes[self.id, "", name])
        saver.blobs.update({(fork.id, *key[1:]): blob for key, blob in saver.blobs.items() if key[0] == self.id})
        return fork.send(None)

    async def _stream(self, value):
        modes = ["messages", "custom"]
        async for event in self.graph.astream(value, self.config, stream_mode=modes, subgraphs=True, durability="sync"):
            self.events.append(event)
