"""Markdown, reStructuredText and text, with YAML front matter or a `Key: value` header block."""

import re
from collections.abc import Iterator

import yaml

from reviewapp.formats.decoding import decode
from reviewapp.formats.errors import UnreadableError
from reviewapp.knowledge import passages
from reviewapp.knowledge.readers.draft import KNOWN, Draft, Fields, fields_of, make_draft, tidy

_FRONT_MATTER = re.compile(r"---\n(.*?)\n(?:---|\.\.\.)(?:\n|\Z)", re.DOTALL)
# Also as a reStructuredText field, `:Date: …`, or as people write it in Markdown, `- **Date:** …`.
_FIELD = re.compile(r"(?:[-*] )?(?::|\*\*)?([^\W\d][\w -]{0,30}?)(?:\*\*)? ?:(?!//)(?:\*\*)?\s*(.*)")
_LONGEST_HEADER = 20_000


def read(source: str, data: bytes) -> Iterator[Draft]:
    fields, text = split_metadata(decode(data))
    yield make_draft(source, text, fields)


def split_metadata(text: str) -> tuple[Fields, str]:
    """Return the metadata at the top of a text, or just below its title, and the text without it."""
    text = tidy(text)
    if (matter := _FRONT_MATTER.match(text)) and (fields := _front_matter(matter[1])) is not None:
        return fields, text[matter.end() :]
    if header := _header(text):
        return header
    heading = passages.opening_heading(text)
    title_end = heading[1] if heading else len(text.partition("\n")[0])
    if title_end <= 500 and (header := _header(text[title_end:].lstrip("\n"))):
        fields, rest = header
        return (fields if heading else {"title": [text[:title_end]]} | fields), f"{text[:title_end]}\n\n{rest}"
    return {}, text


def _front_matter(block: str) -> Fields | None:
    try:
        # BaseLoader builds only strings, lists and dicts: 0345 stays 0345, and dates go through our own reader.
        loaded = yaml.load(block[:_LONGEST_HEADER], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # Most often an unquoted colon in the title, which reads well as a header block.
        header = _header(re.sub(r"\n+", "\n", block.strip()))
        if header and not header[1]:
            return header[0]
        if not _FIELD.match(block.strip()):
            return None
        mark = getattr(error, "problem_mark", None)
        raise UnreadableError(
            f"Its front matter is not valid YAML{f' on line {mark.line + 2}' if mark else ''}."
        ) from None
    if not isinstance(loaded, dict):
        return None
    return fields_of({key: value for key, value in loaded.items() if value not in ("null", "~")})


def _header(text: str) -> tuple[Fields, str] | None:
    values: dict[str, str] = {}
    name, end = "", 0
    for line in text[:_LONGEST_HEADER].split("\n"):
        if field := _FIELD.fullmatch(line):
            name = field[1]
            value = re.sub(r"""^(["'])(.*)\1$""", r"\2", field[2])
            values[name] = f"{values[name]}\n{value}" if name in values else value
        elif name and line[:1].isspace():
            values[name] += ("\n" if line.lstrip().startswith("- ") else " ") + line.strip()
        else:
            break
        end += len(line) + 1
    fields = fields_of(values)
    # Prose can open with "Note: …" too. A header has at least one key that means something here.
    return (fields, text[end:]) if KNOWN & fields.keys() else None
