"""How documents name one another: by path, file name, id, number or title.

A document has a set of names, and a reference has a list of keys to try against them, most exact first.
"""

import posixpath
import re
import unicodedata
from collections.abc import Iterable

_NOTHING = {"", "-", "–", "—", "none", "null", "n/a", "na", "no", "false", "~", "nothing", "tbd"}
_EXTENSION = re.compile(r"\.(?:md|markdown|rst|txt|text|html?|pdf|docx)$", re.IGNORECASE)
_LINK = re.compile(r"\[[^\[\]]*\]\(([^()\s]+)\)")
_NUMBERED = re.compile(r"(?:([^\W\d]+) )?(\d+)")
_LONGEST = 300


def split_references(value: str) -> list[str]:
    """Split "12, 14 and 15", but not a title that happens to hold a comma."""
    value = _LINK.sub(r"\1", value[:5000]).strip()
    if re.fullmatch(r"[\d\s]+", value):
        return value.split()
    references = []
    for listed in re.split(r"[;\n|]", value):
        parts = [part.strip(" \t[]\"'`<>") for part in re.split(r",(?: and )?| and | & ", listed)]
        single_words = " " not in listed.strip().replace(", ", ",")
        if not single_words and not all(re.search(r"\d|^\S+[-_]\S+$|\.\w+$|^$", part) for part in parts):
            parts = [listed.strip(" \t[]\"'`<>")]
        references += [part.removeprefix("- ")[:_LONGEST] for part in parts if part.casefold() not in _NOTHING]
    return references


def names_of(source: str, title: str, identifiers: Iterable[str]) -> tuple[list[str], str]:
    """Return a document's names, and its series: "rfc" for RFC 822."""
    path = unicodedata.normalize("NFKC", source).casefold()
    stem = _plain(_stem(source))
    labels = [*(_plain(identifier) for identifier in identifiers), stem]
    names = [f"path:{path}", f"path:{_EXTENSION.sub('', path)}", f"file:{posixpath.basename(path)}"]
    names += [f"name:{label}" for label in labels if label] + [f"title:{_plain(title)}"]
    series = ""
    # A file such as 0003-use-postgres.md or adr-3-use-postgres.md goes by its number; one named for a day does not.
    if (numbered := _NUMBERED.match(stem)) and not re.match(r"(?:\w+ )?\d{4} \d+\b", stem):
        names.append(f"start:{numbered[0]}")
        labels.append(numbered[0])
    for label in labels:
        if numbered := _NUMBERED.fullmatch(label):
            series = series or numbered[1] or ""
            names.append(f"number:{numbered[2]}")
    return list(dict.fromkeys(names)), series


def keys_for(reference: str, *, source: str, series: str) -> list[str]:
    """Return the names that a reference may mean, when it stands in the document with this source and series."""
    path = unicodedata.normalize("NFKC", reference).casefold().replace("\\", "/")
    file, is_row, _ = source.casefold().partition("#")
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(file), path))
    keys = [f"path:{file}#{path}"] if is_row else []
    keys += [f"path:{beside}", f"path:{path.lstrip('/')}", f"file:{posixpath.basename(path)}"]
    label = _plain(_stem(path))
    numbered = _NUMBERED.fullmatch(label)
    if numbered and not numbered[1]:
        # Within a series, 822 is that series' 822 and never another's.
        keys += [f"name:{series} {label}", f"start:{series} {label}"] if series else []
        keys += [f"name:{label}", f"start:{label}"] + ([] if series else [f"number:{label}"])
    else:
        keys += [f"name:{_plain(path)}", f"title:{_plain(path)}", f"name:{label}"]
        if numbered:
            keys += [f"start:{label}", f"name:{numbered[2]}", f"start:{numbered[2]}"]
    return list(dict.fromkeys(keys))


def _stem(source: str) -> str:
    return _EXTENSION.sub("", re.split(r"[/#]", source.rstrip("/"))[-1])


def _plain(label: str) -> str:
    """Make "RFC-0822", "rfc822" and "RFC 822" the same."""
    words = re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", label[:_LONGEST]).casefold())
    return " ".join(word.lstrip("0") or "0" for word in words)
