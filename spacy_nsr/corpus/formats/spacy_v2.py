"""spaCy 2's training JSON: `paragraphs` of `sentences` of `tokens`."""

from collections.abc import Iterator
from typing import Any

from ..entry import Entry, Tokens
from ..errors import RowError, quote
from ..input import Input
from ..tagging import Tagging
from ..tags import TagReader
from .json_fields import as_list, as_object, items_under, read_marks


def is_mine(file: Input) -> bool:
    key = file.options.text_key or "text"
    return any(isinstance(r.get("paragraphs"), list) and key not in r for r in file.objects)


def read(file: Input) -> Iterator[Entry]:
    tagging = Tagging(file, TagReader(entity_type=file.options.entity_type))

    def entry(place: str, value: object) -> Entry:
        paragraph, items, starts = as_object(value), list[dict[str, Any]](), []
        for sentence in as_list(paragraph.get("sentences", []), "sentences"):
            if tokens := as_list(as_object(sentence).get("tokens"), "tokens"):
                starts.append(len(items))
                items += map(as_object, tokens)
        raw = paragraph.get("raw") if isinstance(paragraph.get("raw"), str) else None
        if raw is not None and not any("ner" in item for item in items):
            if file.gold and paragraph.get("entities"):
                return Entry(place, raw, read_marks(paragraph["entities"], "entities"))
            if not items:
                return Entry(place, raw)
        words = [_word(item) for item in items]
        tags = tagging.read_tags(_tag(item) if file.gold else "-" for item in items)
        guessed = Tokens.of_words(words, starts)
        spaces = _spaces(items, raw or "", guessed.spaces)
        return tagging.entry(place, guessed._replace(spaces=spaces), tags)

    yield from file.each(items_under(file, "paragraphs", "paragraph"), entry)
    tagging.finish()
    file.reading = f"{file.values.describe()}, spaCy 2's training format"


def _word(token: dict[str, Any]) -> str:
    if not isinstance(token.get("orth"), str) or not token["orth"]:
        raise RowError(f"the token {quote(token)} has no text under 'orth'. Add it.")
    return token["orth"]


def _tag(token: dict[str, Any]) -> str:
    tag = str(token.get("ner") or "-")
    return "-" if tag[1:3] == "-!" else tag  # U-!GPE says only what the token is not.


def _spaces(tokens: list[dict[str, Any]], raw: str, guesses: list[bool]) -> list[bool]:
    """Each token's own `space`; or else as in the raw text, as far as the tokens follow it."""
    spaces, position = [], 0
    for token, guess in zip(tokens, guesses, strict=True):
        word = token["orth"]
        while raw[position : position + 1].isspace() and not raw.startswith(word, position):
            position += 1
        if not raw.startswith(word, position):
            raw = ""
        position += len(word)
        space = raw[position : position + 1].isspace() if raw else guess
        spaces.append(bool(token.get("space", space)))
    return spaces
