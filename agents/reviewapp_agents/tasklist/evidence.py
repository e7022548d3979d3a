"""Tell a concrete result from a bare claim to have done the work. This reads English, and checks form, not truth."""

import re

from reviewapp_agents.offline.text import keywords

_EMPTY_CLAIMS = """
    accomplished according accordingly achieved already asked assigned been being carried checked complete completed
    completely completion confirmed correctly did done everything executed expected finished fine fixed fully good
    handled have here id implemented instructed instructions just made na needed now ok okay per performed problem
    processed properly ready requested required resolved result succeeded success successful successfully task tbd
    todo ve verified went work worked works
"""
_PAST_TENSES = {
    "wrote": "write",
    "written": "write",
    "sent": "send",
    "built": "build",
    "ran": "run",
    "found": "find",
    "made": "make",
    "paid": "pay",
}


def lacks_evidence(number: int, task: str, result: str) -> str | None:
    """Return why the result is no evidence, or None if it says something that the task did not."""
    if not re.search(r"\w", result):
        return "No evidence: the result is empty."
    said = _stems(re.sub(rf"(?i)\b(?:task|item)\s*#?{number}\b", " ", result))
    asked = _stems(task)
    picks_an_option = re.search(r"(?i)\b(?:or|one of)\b", task) and said <= asked and 0 < 2 * len(said) < len(asked)
    if said - asked - _CLAIM_STEMS or picks_an_option:
        return None
    if said - _CLAIM_STEMS:
        return "No evidence: the result only restates the task."
    return "No evidence: the result only says that the task is done."


def _stems(text: str) -> set[str]:
    words = [_PAST_TENSES.get(word, word) for word in re.findall(r"[^\W_]+", text.casefold())]
    # A digit, a letter or "no" can be the whole answer, though none is a keyword.
    answers = {word for word in words if word.isdigit() or (len(words) == 1 and len(word) <= 2)}
    return {re.sub(r"(?<=\w{2})([^\W\d])\1$", r"\1", stem) for stem in keywords(" ".join(words))} | answers


_CLAIM_STEMS = _stems(_EMPTY_CLAIMS)
