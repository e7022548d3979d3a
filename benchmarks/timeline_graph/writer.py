"""A deep agent that writes one file a turn, for as many turns as its first message says."""

from typing import Any

from deepagents import create_deep_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Writer(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "writer"

    def bind_tools(self, tools: Any, **options: Any) -> "Writer":
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        turns = int(next(message.text for message in messages if message.type == "human"))
        turn = sum(message.type == "ai" for message in messages)
        note = {"file_path": f"/notes/{turn}.md", "content": f"Note {turn}. " * 20}
        calls = [{"name": "write_file", "args": note, "id": f"call{turn}"}] if turn < turns else []
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else "Done.", tool_calls=calls))])


writer = create_deep_agent(model=Writer())
