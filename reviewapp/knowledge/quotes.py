"""Find a quotation in a text, whatever became of its case, spacing, quote marks and emphasis."""

import bisect
import itertools
import unicodedata
from functools import lru_cache


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Return where the quotation starts and ends in the text."""
    wanted = "".join(map(_fold, quote))
    folded = list(map(_fold, text))
    at = "".join(folded).find(wanted)
    if not wanted or at < 0:
        return None
    ends = list(itertools.accumulate(map(len, folded)))
    return bisect.bisect_right(ends, at), bisect.bisect_left(ends, at + len(wanted)) + 1


@lru_cache(maxsize=8192)
def _fold(character: str) -> str:
    if character.isspace() or character in "`*\u00ad":
        return ""
    if character in "\"'‘’‚“”„«»":
        return "'"
    if character in "‐‑–—−":
        return "-"
    return unicodedata.normalize("NFKD", character).casefold()
