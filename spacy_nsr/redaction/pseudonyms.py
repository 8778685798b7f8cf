"""Numbered placeholders, which are the same for all mentions of one entity, and the way back."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc

from ..text import aliases
from .stretches import Stretch

LITERAL = "TEXT"  # the label of what already looked like a pseudonym
_CONTEXT = 80  # characters before a mention, which hold the words that `aliases` asks for
_WORD_OR_MARK = re.compile(r"\w+|\S")


class Entity(NamedTuple):
    label: str
    name: str  # its fullest


def entities_of(doc: Doc, text: str, hidden: Sequence[Stretch]) -> list[tuple[int, Entity]]:
    """For each stretch, which of the text's entities it is, by a number, and that entity."""
    ents = [(ent.start_char, ent.end_char, ent.label_, ent.id_) for ent in doc.ents]
    mentions, ids, last = [], [], Stretch(0, 0, "")
    for stretch in hidden:
        start, end, label = stretch
        inside = ents[bisect_left(ents, (start,)) : bisect_left(ents, (end,))]
        # A stretch may have taken in a doubtful word beside the name.
        first, after, _, own_id = inside[0] if [e[2] for e in inside] == [label] else (*stretch, "")
        words = _WORD_OR_MARK.findall(text, max(last.end, first - _CONTEXT), first)
        follows = label == last.label and first - last.end <= _CONTEXT
        before = aliases.context(words[-aliases.REACH :], follows and len(words) <= aliases.REACH)
        mentions.append(aliases.Mention(label, " ".join(text[first:after].split()), before))
        ids.append(own_id)
        last = stretch
    owners, by_id = aliases.group(mentions), dict[tuple[str, str], int]()
    # An id that a ruler gave joins what the spelling does not.
    moved = {
        owner: by_id.setdefault((mention.label, own_id), owner)
        for owner, mention, own_id in zip(owners, mentions, ids, strict=True)
        if own_id
    }
    owners = [moved.get(owner, owner) for owner in owners]
    return [(owner, Entity(*mentions[owner][:2])) for owner in owners]


class Numbering:
    """Gives out pseudonyms, and remembers whom each stands for."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._counts = Counter[str]()

    def new(self, entity: Entity) -> str:
        self._counts[entity.label] += 1
        pseudonym = f"[{entity.label}_{self._counts[entity.label]}]"
        self.names[pseudonym] = entity.name
        return pseudonym

    def assign(
        self,
        entities: Iterable[tuple[int, Entity]],
        earlier: Callable[[Entity], str | None] = lambda _: None,
    ) -> list[str]:
        """A pseudonym for each mention. No two entities of one text get the same."""
        chosen: dict[int, str] = {}
        taken: set[str] = set()
        pseudonyms = []
        for number, entity in entities:
            if number not in chosen:
                known = earlier(entity)
                chosen[number] = known if known and known not in taken else self.new(entity)
                taken.add(chosen[number])
            pseudonyms.append(chosen[number])
        return pseudonyms


def pattern_for(labels: Iterable[str]) -> re.Pattern[str]:
    """Pseudonyms as a writer may give them back: without brackets, or escaped for Markdown."""
    names = "|".join(re.escape(label).replace("_", r"\\?_") for label in sorted({*labels, LITERAL}))
    core = rf"(?:{names})\\?_\d{{1,9}}"
    return re.compile(rf"\\?\[(?i:{core})\\?\]|(?<![A-Za-z\d_]){core}(?![A-Za-z\d_])")


def with_names(text: str, names: Mapping[str, str]) -> str:
    """A text that was written with these pseudonyms, with each entity's fullest name for them."""
    by_core = {pseudonym[1:-1].casefold(): name for pseudonym, name in names.items()}
    pattern = pattern_for({pseudonym[1:].rpartition("_")[0] for pseudonym in names})

    def name_of(match: re.Match[str]) -> str:
        core = match[0].replace("\\", "").removeprefix("[").removesuffix("]")
        return by_core.get(core.casefold(), match[0])

    return pattern.sub(name_of, text)
