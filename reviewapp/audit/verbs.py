"""The registry of audit verbs. Each reads as the middle of a sentence: actor, phrase, subject."""

REFUSED = "attempt.refused"
EXPORTED = "audit.exported"

PHRASES: dict[str, str] = {REFUSED: "was refused on", EXPORTED: "exported the audit log"}


def register(phrases: dict[str, str]) -> None:
    PHRASES.update(phrases)


def phrase(verb: str) -> str:
    return PHRASES.get(verb, verb)
