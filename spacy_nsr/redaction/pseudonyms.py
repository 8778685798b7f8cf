"""Numbered placeholders, which are the same for all mentions of one entity, and the way back."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc

from ..text import aliases
from ..text.aliases import Mention
from ..text.names import NO_NAMES
from .identifiers import RULE_LABELS
from .stretches import Stretch

LITERAL = "TEXT"  # the label of what already looked like a pseudonym
_EXACT_LABELS = {*NO_NAMES, *RULE_LABELS, LITERAL}
_FILE_OR_ADDRESS = re.compile(r"[_@/\\]|\w\.[a-z]{2}")
_CONTEXT = 80  # characters before a mention, which hold the words that `aliases` asks for
_WORD_OR_MARK = re.compile(r"\w+|\S")


class Entity(NamedTuple):
    key: Hashable  # which of a text's entities it is
    fullest: Mention


def is_name(mention: Mention) -> bool:
    """Whether it can be spelt in other ways. jo.lee@ is not jo_lee@, nor $20 €20."""
    return mention.label not in _EXACT_LABELS and not _FILE_OR_ADDRESS.search(mention.text)


def entities_of(
    doc: Doc, text: str, hidden: Sequence[Stretch]
) -> tuple[list[Mention], list[Entity]]:
    """For each stretch, its mention and its entity."""
    found = list(_mentions(doc, text, hidden))
    # What is no name is known by its label and spelling alone.
    mentions = [Mention(mention.label, mention.text) for mention, _ in found]
    entities = [Entity(mention[:2], mention) for mention in mentions]
    places = [i for i, mention in enumerate(mentions) if is_name(mention)]
    named, ids = [found[i][0] for i in places], [found[i][1] for i in places]
    owners = aliases.group(named)
    # An id that a ruler gave joins what the spelling does not, and parts what it joins.
    ids = aliases.spread(ids, owners)
    longest_last = sorted(zip(ids, named, strict=True), key=lambda pair: len(pair[1].text))
    by_id = dict(longest_last)
    for i, owner, own_id in zip(places, owners, ids, strict=True):
        fullest = by_id[own_id] if own_id else named[owner]
        mentions[i], entities[i] = found[i][0], Entity(own_id or owner, aliases.alone(fullest))
    return mentions, entities


def _mentions(doc: Doc, text: str, hidden: Sequence[Stretch]) -> Iterator[tuple[Mention, str]]:
    """Each with the id that the pipeline gave it, if any."""
    ents = [(ent.start_char, ent.end_char, ent.label_, ent.id_) for ent in doc.ents]
    last = Stretch(0, 0, "")
    for stretch in hidden:
        start, end, label = stretch
        inside = ents[bisect_left(ents, (start,)) : bisect_left(ents, (end,))]
        # A stretch may have taken in a doubtful word beside the name.
        has_name = [e[2] for e in inside] == [label] and is_name(Mention(label, text[start:end]))
        first, after, _, own_id = inside[0] if has_name else (*stretch, "")
        words = _WORD_OR_MARK.findall(text, max(last.end, first - _CONTEXT), first)
        follows = label == last.label and first - last.end <= _CONTEXT
        before = aliases.context(words[-aliases.REACH :], follows and len(words) <= aliases.REACH)
        mention = Mention(label, " ".join(text[first:after].split()), before)
        yield mention, own_id and f"{label} {own_id}"
        last = stretch


class Numbering:
    """Gives out pseudonyms, and remembers whom each stands for."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._counts = Counter[str]()

    def assign(
        self, entities: Iterable[Entity], earlier: Callable[[Mention], str | None] = lambda _: None
    ) -> list[str]:
        """A pseudonym for each mention. No two entities of one text get the same."""
        chosen: dict[Hashable, str] = {}
        taken: set[str] = set()
        pseudonyms = []
        for key, fullest in entities:
            if key not in chosen:
                pseudonym = earlier(fullest)
                if not pseudonym or pseudonym in taken:
                    self._counts[fullest.label] += 1
                    pseudonym = f"[{fullest.label}_{self._counts[fullest.label]}]"
                self.names[pseudonym] = max(self.names.get(pseudonym, ""), fullest.text, key=len)
                chosen[key] = pseudonym
                taken.add(pseudonym)
            pseudonyms.append(chosen[key])
        return pseudonyms


def pattern_for(labels: Iterable[str]) -> re.Pattern[str]:
    """Pseudonyms as a writer may give them back: without brackets, or escaped for Markdown."""
    names = "|".join(re.escape(label).replace("_", r"\\?_") for label in sorted({*labels, LITERAL}))
    core = rf"(?:{names})\\?_\d{{1,9}}"
    bare = rf"(?<![A-Za-z\d])(?<![A-Za-z\d]_){core}(?!_?[A-Za-z\d])"
    return re.compile(rf"\[(?i:{core})\]|\\\[(?i:{core})\\\]|{bare}")


def with_names(text: str, names: Mapping[str, str]) -> str:
    """A text that was written with these pseudonyms, with each entity's fullest name for them."""
    by_core = {pseudonym[1:-1].casefold(): name for pseudonym, name in names.items()}
    pattern = pattern_for({pseudonym[1:].rpartition("_")[0] for pseudonym in names})

    def name_of(match: re.Match[str]) -> str:
        core = match[0].replace("\\", "").removeprefix("[").removesuffix("]")
        return by_core.get(core.casefold(), match[0])

    return pattern.sub(name_of, text)
