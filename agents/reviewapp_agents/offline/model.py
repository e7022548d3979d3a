"""The chat model itself. What it says comes from a rule, a function of the conversation."""

import json
import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from reviewapp_agents.transcript import Exchange, callee, results

_CHUNK = re.compile(r"(?:\s*\S+){1,6}|\s+")


@dataclass(frozen=True)
class Conversation:
    """The prompt, cut at the last human message."""

    system: str
    request: str
    since: Sequence[BaseMessage]

    @classmethod
    def of(cls, messages: Sequence[BaseMessage]) -> Self:
        last = max((index for index, message in enumerate(messages) if message.type == "human"), default=-1)
        system = "\n".join(message.text for message in messages if message.type == "system")
        return cls(system, messages[last].text if last >= 0 else "", messages[last + 1 :])

    def results(self, *names: str) -> list[Exchange]:
        """Return the calls since the request to any of these tools or subagents, each with its result."""
        return [(made, result) for made, result in results(self.since) if callee(made) in names]


Rule = Callable[[Conversation], AIMessage]


def call(name: str, /, **args: Any) -> ToolCall:
    return ToolCall(name=name, args=args, id=f"call_{uuid4().hex[:24]}", type="tool_call")


def reply(text: str = "", *calls: ToolCall) -> AIMessage:
    return AIMessage(text, tool_calls=list(calls))


class OfflineModel(BaseChatModel):
    """Answers by rule. It streams like a hosted model, and estimates its token counts from the text's length."""

    rule: Rule

    @property
    def _llm_type(self) -> str:
        return "offline"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._answer(messages))])

    async def _agenerate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return self._generate(messages)

    def _stream(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        answer = self._answer(messages)
        for words in _CHUNK.findall(answer.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=words))
        calls = [
            tool_call_chunk(name=made["name"], args=json.dumps(made["args"]), id=made["id"], index=index)
            for index, made in enumerate(answer.tool_calls)
        ]
        yield ChatGenerationChunk(
            message=AIMessageChunk(
                content="",
                tool_call_chunks=calls,
                usage_metadata=answer.usage_metadata,
                response_metadata=answer.response_metadata,
                chunk_position="last",
            )
        )

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        for chunk in self._stream(messages):  # the default would go to a thread for every chunk
            yield chunk

    def _answer(self, messages: Sequence[BaseMessage]) -> AIMessage:
        answer = self.rule(Conversation.of(messages))
        read, written = count_tokens_approximately(messages), count_tokens_approximately([answer])
        answer.usage_metadata = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        answer.response_metadata["model_name"] = "offline"
        return answer
