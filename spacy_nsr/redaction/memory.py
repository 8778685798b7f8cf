"""What a Redactor has hidden in earlier texts. An index by word keeps each text's cost its own."""

from collections import defaultdict, deque
from collections.abc import Sequence

import regex

from ..text import aliases
from ..text.aliases import Mention
from .pseudonyms import Entity, is_name
from .stretches import plain

_WORD = regex.compile(r"\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{L}|\d+")
_LATEST = 40  # mentions that a word calls to mind


class Memory:
    def __init__(self) -> None:
        self._pseudonyms: dict[Mention, str] = {}
        self._fullest: set[Mention] = set()  # Each was its entity's fullest name in some text.
        self._by_word = defaultdict[str, deque[Mention]](lambda: deque(maxlen=_LATEST))

    def add(
        self, mentions: Sequence[Mention], entities: Sequence[Entity], pseudonyms: Sequence[str]
    ) -> None:
        for mention, entity, pseudonym in zip(mentions, entities, pseudonyms, strict=True):
            if (mention := aliases.alone(mention)) not in self._pseudonyms:
                for word in _words(mention.text):
                    self._by_word[word].append(mention)
                self._pseudonyms[mention] = pseudonym
            if mention == entity.fullest and mention not in self._fullest:
                self._pseudonyms[mention] = pseudonym
                self._fullest.add(mention)

    def names_for(self, text: str) -> list[tuple[str, str]]:
        """The earlier names that may stand in this text, with their labels."""
        words = [form for word in _words(text) for form in (word, word[1:], word[:-1])]
        # The rules find an identifier again, and its parts are ordinary words: "example", "org".
        return [(m.text, m.label) for m in self._with_any(words) if is_name(m) or m.label == "USER"]

    def pseudonym_of(self, mention: Mention) -> str | None:
        """That of the one earlier entity which the name fits."""
        if mention in self._fullest or not is_name(mention):
            return self._pseudonyms.get(mention)
        related = [m for m in self._with_any(_words(mention.text)) if m.label == mention.label]
        known = [each for each in related if each in self._fullest and is_name(each)]
        *owners, own = aliases.group([*known, mention])
        fitting = [each for each, owner in zip(known, owners, strict=True) if owner == own]
        if not fitting and mention in self._pseudonyms:  # as "WHO" is known only by its bracket
            fitting = related
        pseudonyms = {self._pseudonyms[each] for each in fitting}
        return pseudonyms.pop() if len(pseudonyms) == 1 else None

    def _with_any(self, words: list[str]) -> list[Mention]:
        return list({m: None for word in dict.fromkeys(words) for m in self._by_word.get(word, ())})


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(word.lower() for word in _WORD.findall(plain(text))))
