"""Keep a garbled tool call from passing for the model's last word."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage

ATTEMPTS = 3


class MalformedCall(Exception):
    pass


class AskAgain(AgentMiddleware[Any, Any, Any]):
    """An agent stops at a reply with no tool call that can be read. This asks the model again, and then fails."""

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        for _ in range(ATTEMPTS):
            if not (error := _error_in(response := handler(request))):
                return response
        raise MalformedCall(error)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        for _ in range(ATTEMPTS):
            if not (error := _error_in(response := await handler(request))):
                return response
        raise MalformedCall(error)


def _error_in(response: ModelResponse[Any]) -> str:
    for reply in response.result:
        if isinstance(reply, AIMessage) and reply.invalid_tool_calls and not reply.tool_calls:
            name = reply.invalid_tool_calls[0]["name"]
            return f"In {ATTEMPTS} attempts, the model's call to {name} had arguments that are not valid JSON."
    return ""
