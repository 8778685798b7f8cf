"""The augmenter that adds copies of training Docs, so that a model copes with other layouts."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ..settings import check_number
from .copies import headlined, listed, recased, tabulated, wrapped
from .docs import REJECTED_KEY
from .examples import Augmenter, RawText, unlabelled_copy

_SEPARATORS = ("\n", "\n", "\r\n", "\t")
_LINE_BREAKS = ("\n", "\n\n")
_LINE_WIDTHS = (20, 80)  # characters; narrow lines break more names
_LIST_LENGTHS = (8, 40)
_HEADLINE_CASES: tuple[Callable[[str], str], ...] = (str.upper, str.upper, str.capitalize, str)


@dataclass(frozen=True)
class Variants:
    level: float
    lower: float
    upper: float
    title: float
    wrapped: float
    lists: float
    headlines: float
    tables: float
    figure_label: str

    def __call__(self, nlp: Language, example: Example) -> Iterator[Example]:
        raw_text, gold = RawText(self.level), example.reference
        yield from raw_text(nlp, example)
        # A copy would lose the rejected spans, and teach only that things are entities.
        for copy in self._copies(gold) if len(gold) and REJECTED_KEY not in gold.spans else ():
            yield from raw_text(nlp, Example(unlabelled_copy(copy, nlp.vocab), copy))

    def _copies(self, gold: Doc) -> Iterator[Doc]:
        cases = (self.lower, str.lower), (self.upper, str.upper), (self.title, str.capitalize)
        for share, recase in cases:
            if random.random() < share:
                yield recased(gold, recase)
        if random.random() < self.wrapped:
            yield wrapped(gold, random.randint(*_LINE_WIDTHS))
        if random.random() < self.lists and gold.ents:
            yield listed(gold, random.choice(_SEPARATORS), random.randint(*_LIST_LENGTHS))
        if self.headlines and random.random() < self.headlines and gold.ents:
            yield headlined(gold, random.choice(_HEADLINE_CASES), random.choice(_LINE_BREAKS))
        if self.tables and random.random() < self.tables and gold.ents:
            yield tabulated(gold, random.choice(_LINE_BREAKS), self.figure_label)


@registry.augmenters("spacy_nsr.Variants.v1")
def make_variants(
    level: float = 0.2,
    lower: float = 0.12,
    upper: float = 0.03,
    title: float = 0.06,
    wrapped: float = 0.08,
    lists: float = 0.15,
    headlines: float = 0.0,
    tables: float = 0.0,
    figure_label: str = "",
) -> Augmenter:
    """Add copies of these shares of the Docs: recased, wrapped, as lists, headlines and tables.

    The figures in a table are entities of the type `figure_label`, if there is one.
    `level` of all Docs are shown as `nlp(text)` would see them, as by spacy_nsr.RawText.v1.
    """
    shares = {"lower": lower, "upper": upper, "title": title, "wrapped": wrapped, "lists": lists}
    shares |= {"headlines": headlines, "tables": tables}
    for name, share in {"level": level, **shares}.items():
        check_number(name, share, maximum=1)
    return Variants(level, **shares, figure_label=figure_label)
