"""Add what is true right now, such as a reviewer's correction, to an agent's system prompt."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage

from reviewapp_agents.corrections import current_correction


def section(tag: str, body: str) -> str:
    """Wrap text in a tag that the text cannot close."""
    escaped = body.replace(f"</{tag}>", f"<\\/{tag}>")
    return f"<{tag}>\n{escaped}\n</{tag}>"


def read_section(text: str, tag: str) -> str | None:
    body, closed, _ = text.partition(f"<{tag}>\n")[2].partition(f"\n</{tag}>")
    return body if closed else None


class Briefing(AgentMiddleware[Any, Any, Any]):
    """Middleware that tells the model about the branch's correction. Give one to each subagent too."""

    def sections(self, state: Mapping[str, Any]) -> list[str]:
        correction = current_correction()
        return [section("correction", correction.as_prompt())] if correction else []

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._brief(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(self._brief(request))

    def _brief(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        sections = self.sections(request.state)
        if not sections:
            return request
        blocks = list(request.system_message.content_blocks) if request.system_message else []
        blocks.append({"type": "text", "text": "\n\n" + "\n\n".join(sections)})
        return request.override(system_message=SystemMessage(content_blocks=blocks))
