from typing import Any

from reviewapp.engine.kinds.base import Answer, Kind, ensure_matches

_TITLE_KEYS = ("question", "title", "prompt", "message", "description")


class Question(Kind):
    """Any other payload, with or without a schema for its answer."""

    name = "question"

    @classmethod
    def recognises(cls, payload: Any) -> bool:
        return True

    @property
    def title(self) -> str:
        texts = [self.payload.get(key) for key in _TITLE_KEYS] if isinstance(self.payload, dict) else [self.payload]
        return next((text for text in texts if isinstance(text, str) and text.strip()), "The agent has a question")

    @property
    def actions(self) -> tuple[str, ...]:
        takes_boolean = not isinstance(self.response_schema, dict) or self.response_schema.get("type") == "boolean"
        return ("approve", "reject", "answer") if takes_boolean else ("answer",)

    def translate(self, answer: Answer) -> Any:
        value = answer.value if answer.action == "answer" else answer.action == "approve"
        ensure_matches(value, self.response_schema, "value")
        return value
