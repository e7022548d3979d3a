"""The little English that the offline model knows: topics, keywords and sentences."""

import re
import unicodedata
from itertools import pairwise

MAX_TOPICS = 5
EXCERPT_LENGTH = 420

_STOP_WORDS = frozenset(
    """a about after all also an and any are as at be been before but by can could did do does explain find for from
    get give had has have how i if in into is it its me more most much must my no not of on or our out please say
    should so some such tell than that the their them then there these they this those to up us use was we were what
    when where which who why will with would you your""".split()  # noqa: SIM905
)
_OPENER = r"(?:how|what|when|where|which|who|why)\b"
_CLAUSE_BREAK = re.compile(rf"(?<=[?;])\s+|\n+|(?<=\w\w\.)\s+(?=[A-Z])|,?\s+and\s+(?=(?i:{_OPENER}))")
_REFERS_BACK = re.compile(r"\b(?:it|its|they|them|their|that|this|those|these)\b", re.IGNORECASE)
_LIST = re.compile(r"(?P<subject>[^:]+):\s+(?P<items>[^:,]+(?:,[^:,]+)+)")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z`*\"(])")
_ADDRESS = re.compile(r"https?://\S+")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ations?|ated|ing|ies|ied|ed|es|(?<!s)s|e|y)$")
_ACCENT = re.compile("[\u0300-\u036f]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")  # Thai, Lao, kana, Han, Hangul


def content_words(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", _ADDRESS.sub(" ", text).casefold())
    return [word for word in words if word not in _STOP_WORDS and len(word) > 1]


def keywords(text: str) -> set[str]:
    """Return the crude stems of the words that carry meaning, as the search sees them.

    Accents and ligatures make no difference, and a script without spaces goes by pairs of characters.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
        text = _UNSPACED.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0])))} ", text)
    return {_SUFFIX.sub("", word) for word in content_words(text)}


def split_topics(question: str) -> list[str]:
    """Split a question into parts that can each be researched alone."""
    clauses: list[str] = []
    for part in _CLAUSE_BREAK.split(question):
        clause = re.sub(r"^(?:[-*•]|\d+[.)])\s+", "", part.strip()).rstrip(";")
        if clauses and (len(keywords(clause)) < 2 or _REFERS_BACK.search(clause)):
            clauses[-1] = f"{clauses[-1]}{' ' if clauses[-1][-1] in '?.:' else ', and '}{clause}".removesuffix(", and ")
        elif clause:
            clauses.append(clause)
    topics = list(dict.fromkeys(topic.strip() for clause in clauses for topic in _expand_list(clause)))
    if len(topics) > MAX_TOPICS:
        topics[MAX_TOPICS - 1 :] = [" ".join(topics[MAX_TOPICS - 1 :])]
    return [topic[0].upper() + topic[1:] for topic in topics]


def _expand_list(clause: str) -> list[str]:
    """Turn "Subject: a, b and c" into one topic for each item."""
    listed = _LIST.fullmatch(clause.rstrip("?. "))
    if not listed:
        return [clause]
    items = re.split(r",\s*(?:and\s+)?|\s+and\s+(?=[^,]*$)", listed["items"])
    return [f"{listed['subject']}: {item.strip()}" for item in items if item.strip()] or [clause]


def excerpt(text: str, wanted: set[str]) -> str:
    """Return the run of sentences, within one paragraph, that has most of the wanted keywords."""
    best, best_score = "", (-1.0, 0)
    for paragraph in re.split(r"\n\s*\n", text):
        if paragraph.lstrip().startswith(".. "):  # a reStructuredText directive or link target
            continue
        sentences = _SENTENCE_END.split(" ".join(paragraph.split()))
        for start, run in enumerate(sentences):
            opening = len(keywords(run) & wanted)
            for sentence in sentences[start + 1 : start + 3]:
                if len(run) + len(sentence) >= EXCERPT_LENGTH:
                    break
                run = f"{run} {sentence}"
            shown = run if len(run) <= EXCERPT_LENGTH else f"{run[:EXCERPT_LENGTH].rsplit(' ', 1)[0]} …"
            # Headings, tables and code read badly out of place, so prose wins unless they match far better.
            is_prose = shown[:1].isupper() and shown.endswith((".", "!", "?")) and not paragraph.startswith("  ")
            score = ((len(keywords(shown) & wanted) + 0.1) * (1 if is_prose and "://" not in shown else 0.3), opening)
            if shown and score > best_score:
                best, best_score = shown, score
    return best
