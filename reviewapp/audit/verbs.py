"""The registry of audit verbs. Each reads as the middle of a sentence: actor, phrase, subject."""

PHRASES: dict[str, str] = {}


def register(phrases: dict[str, str]) -> None:
    PHRASES.update(phrases)


def phrase(verb: str) -> str:
    return PHRASES.get(verb, verb)
