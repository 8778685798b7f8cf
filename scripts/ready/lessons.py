"""From all the sources to a stream of batches, each passage changed and tokenised anew."""

import random
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_nsr.corpus.docs import CharSpan, TokenSpan, set_gold_entities
from spacy_nsr.corpus.examples import Augmenter

from . import changes
from .corpora import completed, read_corpus, without_articles, without_possessives
from .made import Names, Writer
from .passages import NONE_OF, Passage, read_lines
from .sources import COARSE, CORPORA, TEXTS

CHOICES, FINE = "choices", "fine"  # in an input's user_data, lists of TokenSpans
_HELD_OUT = 0.02  # of each source, from its end
# How often each is made: in most sources, and in the small ones of tweets and posts.
_CHANGES = {
    changes.with_other_names: (0.15, 0.5),
    changes.with_word_as_surname: (0.2, 0.2),
    changes.with_lower_names: (0.02, 0.3),
    changes.marked_up: (0.04, 0.04),
    changes.hyphenated: (0.015, 0.0),
}
_SOCIAL = "btc-en", "wnut17-en"
_MADE = {"en": 0.1, "xx": 0.025}  # shares of the tokens
_SPACYS_TOKENS, _LOWER_MADE, _UPPER_MADE = 0.2, 0.12, 0.04  # shares of the passages
_SPACYS_LANGUAGES = {"sr": "hr"}  # Serbian has Latin letters here.


class Source(NamedTuple):
    lang: str
    weight: float
    passages: list[Passage]
    is_gold: bool
    is_social: bool = False


def labels_file(work: Path, folder: str, name: str) -> Path:
    return work / "labels" / folder / f"{name.split('.')[0]}.jsonl"


def read_sources(data: Path, work: Path, model: str) -> Iterator[Source]:
    """With the 18 labels. Of a file that is being labelled, the part that is done."""
    for texts in TEXTS:
        paths = sorted((work / "labels" / texts.name).glob("*.jsonl"))
        for path in paths if model in texts.weights else ():
            passages = list(read_lines(path))
            if texts.lang == "en":
                yield Source(
                    "en", texts.weights[model], [*map(without_possessives, passages)], False
                )
            else:
                passages = [
                    p.relabelled(lambda label: {"PER": "PERSON"}.get(label, label))
                    for p in passages
                ]
                yield Source(path.name[:2], texts.weights[model], passages, False)
    for corpus in filter(lambda corpus: model in corpus.weights, CORPORA):
        gold = read_corpus(corpus, corpus.file(data), 60 if corpus.fine_scheme else 200)
        path = labels_file(work, "labelled", corpus.name)
        guesses = read_lines(path) if path.exists() else [None] * len(gold)
        passages = [completed(corpus, *pair) for pair in zip(gold, guesses, strict=True)]
        yield Source(
            corpus.lang,
            corpus.weights[model],
            passages,
            not corpus.fine_scheme,
            corpus.name in _SOCIAL,
        )


def coarse(passage: Passage) -> Passage:
    return without_articles(passage.relabelled(_coarse_label))


@cache
def _coarse_label(label: str) -> str | None:
    if label.startswith(NONE_OF):
        return None if "ORG" in label else label.replace("PERSON", "PER")
    names = sorted({COARSE.get(name, "O") for name in label.split("|")})
    return None if names == ["O"] else "|".join(names)


class Lessons:
    def __init__(self, nlp: Language, model: str, sources: list[Source]) -> None:
        self._nlp, self._model = nlp, model
        english = Names(p for s in sources if s.lang == "en" for p in s.passages if not p.fine)
        self._writer = Writer(english)
        self.held_out: list[Example] = []
        self._pool: list[tuple[Passage, str, bool]] = []
        weights: list[float] = []
        for lang, weight, passages, is_gold, is_social in sources:
            passages = list(map(coarse, passages)) if model == "xx" else passages
            # Only people's labels can calibrate xx_nsr, and only the teacher has all of en_nsr's.
            n_held = int(_HELD_OUT * len(passages) * (2 if is_gold else min(weight, 1) / 2))
            n_held *= not passages[0].fine and (is_gold or model == "en")
            self.held_out += [self.example(p) for p in passages[len(passages) - n_held :]]
            self._pool += [
                (passage, lang, is_social) for passage in passages[: len(passages) - n_held]
            ]
            weights += [weight] * (len(passages) - n_held)
        self._totals = list(accumulate(weights))
        self._names = {
            lang: Names(p for p, own, _ in self._pool if own == lang and not p.fine)
            for lang in {source.lang for source in sources}
        }
        self._tokenizers = {lang: _spacys_tokenizer(nlp, lang) for lang in self._names}
        self.fine_types = sorted({span.label for p, _, _ in self._pool for span in p.fine})

    def batch(self, n_tokens: int, augmenter: Augmenter) -> list[Example]:
        batch: list[Example] = []
        for draw, share in (self._found, 1 - _MADE[self._model]), (self._made, _MADE[self._model]):
            left = share * n_tokens
            while left > 0:
                passage, lang, is_social = draw()
                if not passage.fine:
                    for change, chance in _CHANGES.items():
                        if random.random() < chance[is_social]:
                            passage = change(passage, self._names[lang])
                is_theirs = random.random() < _SPACYS_TOKENS
                example = self.example(passage, self._tokenizers[lang] if is_theirs else None)
                is_whole = not passage.fine and draw == self._found
                examples = list(augmenter(self._nlp, example)) if is_whole else [example]
                batch += examples
                left -= sum(map(len, examples))
        return batch

    def entities(self) -> Iterator[Span]:
        """Those of the sources as they came, but for the held-out part."""
        for passage, _, _ in self._pool:
            yield from self.example(passage).reference.ents

    def example(self, passage: Passage, tokenizer: Callable[[str], Doc] | None = None) -> Example:
        doc = (tokenizer or self._nlp.tokenizer)(passage.text)
        gold, entities, choices, unknown = doc.copy(), [], [], list[int]()
        for span, fits in _on_tokens(doc, passage.spans):
            if fits and re.fullmatch(r"\w+", span.label):
                entities.append(span)
                continue
            unknown += range(span.start, span.end)
            if fits or span.label.startswith(NONE_OF):
                choices.append(span)
        set_gold_entities(gold, entities, unknown)
        doc.user_data[CHOICES] = choices
        doc.user_data[FINE] = [span for span, _ in _on_tokens(doc, passage.fine)]
        return Example(doc, gold)

    def _found(self) -> tuple[Passage, str, bool]:
        return random.choices(self._pool, cum_weights=self._totals)[0]

    def _made(self) -> tuple[Passage, str, bool]:
        passage, draw = self._writer.write(), random.random()
        text = passage.text
        recased = (
            text.lower() if draw < _LOWER_MADE else text.upper() if draw > 1 - _UPPER_MADE else text
        )
        passage = passage._replace(text=recased if len(recased) == len(text) else text)
        return coarse(passage) if self._model == "xx" else passage, "en", False


def _spacys_tokenizer(nlp: Language, lang: str) -> Callable[[str], Doc]:
    """What a host pipeline of that language has. Chinese is cut by character there too."""
    theirs = spacy.blank(_SPACYS_LANGUAGES.get(lang, lang)).tokenizer
    if not isinstance(theirs, Tokenizer):
        return nlp.tokenizer
    return Tokenizer(nlp.vocab).from_bytes(theirs.to_bytes(exclude=["vocab"]), exclude=["vocab"])


def _on_tokens(doc: Doc, spans: Sequence[CharSpan]) -> Iterator[tuple[TokenSpan, bool]]:
    """Each span's tokens that no earlier one has, and whether those are the span exactly."""
    starts, lengths = doc.to_array(["IDX", "LENGTH"]).reshape(-1, 2).T
    starts, ends, taken = starts.tolist(), (starts + lengths).tolist(), 0
    for start, end, label in spans:
        first, after = max(bisect_right(ends, start), taken), bisect_left(starts, end)
        if first < after:
            yield TokenSpan(first, after, label), (starts[first], ends[after - 1]) == (start, end)
            taken = after
