"""Names that occur more than once in a document, and whether their labels agree."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from spacy.tokens import Doc, Span

from .mentions import Mention, Ranges, unknown_tokens

OUTSIDE = "O"


@dataclass(frozen=True)
class Name:
    """The occurrences of one entity text in one Doc, in order. Unlabelled ones have label O."""

    occurrences: list[Mention]

    @property
    def is_consistent(self) -> bool:
        return len({occurrence.label for occurrence in self.occurrences}) == 1


def repeated_names(doc: Doc) -> list[Name]:
    """The entity texts that occur again, as an entity or wholly outside any.

    An occurrence inside a longer entity ("York" in "New York") or on unknown tokens says
    nothing about the name, and is left out.
    """
    found: dict[tuple[int, ...], list[Span]] = defaultdict(list)
    lengths_by_first_word: dict[int, set[int]] = defaultdict(set)
    words = doc.to_array("ORTH").tolist()
    for ent in doc.ents:
        found[tuple(words[ent.start : ent.end])].append(ent)
        lengths_by_first_word[words[ent.start]].add(len(ent))

    outside = ((doc.to_array("ENT_TYPE") == 0) & ~unknown_tokens(doc)).tolist()
    for start, word in enumerate(words):
        for length in lengths_by_first_word.get(word, ()):
            end = start + length
            key = tuple(words[start:end])
            if end <= len(words) and key in found and all(outside[start:end]):
                found[key].append(doc[start:end])

    return [
        Name(sorted(Mention(s.start_char, s.end_char, s.label_ or OUTSIDE) for s in spans))
        for spans in found.values()
        if len(spans) > 1
    ]


class Repeats:
    """Tells repeated mentions from single ones, by the words of a Doc alone.

    A mention is repeated when its text, or a capitalised word of it, occurs elsewhere in the
    Doc; "JAPAN" repeats "Japan". No label is read, so all pipelines get the same division.
    """

    def __init__(self, doc: Doc):
        self._tokens = Ranges.of_tokens(doc)
        strings: Any = doc.vocab.strings
        texts: list[str] = [strings[orth] for orth in doc.to_array("ORTH").tolist()]
        self._words = [text.upper() if text[0].isupper() else text for text in texts]
        self._positions: dict[str, list[int]] = defaultdict(list)
        for i, word in enumerate(self._words):
            self._positions[word].append(i)

    def __contains__(self, mention: Mention) -> bool:
        inside = self._tokens.overlapping(mention.start, mention.end)
        words = self._words[inside.start : inside.stop]
        if not words:
            return False
        for word in words:
            if word[0].isupper() and any(i not in inside for i in self._positions[word]):
                return True
        # Searching from the rarest word keeps "the ..." from scanning every "the".
        offset = min(range(len(words)), key=lambda i: len(self._positions[words[i]]))
        starts = (i - offset for i in self._positions[words[offset]] if i >= offset)
        return any(
            start != inside.start and self._words[start : start + len(words)] == words
            for start in starts
        )
