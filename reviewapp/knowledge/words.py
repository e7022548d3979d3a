"""Prepare text for Postgres' full-text parser, in the same way for passages and for queries."""

import itertools
import unicodedata

import regex

# Despite its name, this configuration stems ASCII words as English, and only the others as Russian.
CONFIG = "russian"

_LONGEST_WORD = 60
_OPTIONAL_MARKS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}е]\p{Mn}*)\p{Mn}|[\u00ad\u0640]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = regex.compile(f"[{_UNSPACED}]+")
_IDEOGRAPH = r"\p{Han}"
_JOINER = r"[-‐_]"
_COMPOUND = regex.compile(rf"(?<![\p{{L}}\p{{N}}])\p{{L}}++(?:{_JOINER}[\p{{L}}\p{{N}}]++)+")
_WORD = regex.compile(r"\d+(?:\.\d+)+|[\p{L}\p{N}\p{M}]+")


def searchable(text: str) -> str:
    """Return the words alone, without case or accents, so that `tool.poetry` and `snake_case` are two words each."""
    if text.isascii():
        text = text.lower()
    else:
        text = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
        text = _UNSPACED_RUN.sub(lambda run: _pairs(run[0]), unicodedata.normalize("NFC", text))
    # A compound counts as a whole too: "e-mail" finds "email", and "x-ray" is more than a stray letter and "ray".
    compounds = [regex.sub(_JOINER, "", compound) for compound in _COMPOUND.findall(text)]
    return " ".join(word for word in _WORD.findall(text) + compounds if len(word) <= _LONGEST_WORD)


def _pairs(run: str) -> str:
    """Scripts without spaces between words are indexed by overlapping pairs, and ideographs singly too."""
    letters = regex.findall(r"\X", run)
    pairs = [first + second for first, second in itertools.pairwise(letters)] or letters
    return f" {' '.join(pairs + regex.findall(_IDEOGRAPH, run))} "
