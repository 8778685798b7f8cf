"""Training Examples that keep documents together, with their gold tokens and sentence starts."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, NORM, SENT_START
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from spacy.vocab import Vocab

from ..segments import Flags, cut, sentence_starts
from ..settings import check_int, check_number
from . import read_docs
from .docs import INSIDE, clear_attributes, set_norms
from .options import checked_options

CORPUS_READER = "spacy_nsr.Corpus.v1"

Augmenter = Callable[[Language, Example], Iterator[Example]]
Paths = str | Path | list[str]


def unlabelled_copy(doc: Doc, vocab: Vocab) -> Doc:
    """A Doc with the same tokens, spaces and sentence starts and, in the same vocab, norms."""
    words = [token.text for token in doc]
    copy = Doc(vocab, words=words, spaces=[bool(token.whitespace_) for token in doc])
    names: Any = [SENT_START, NORM] if doc.vocab is vocab else [SENT_START]
    values: Any = doc.to_array(names)
    return copy.from_array(names, values) if words else copy


def pipeline_input(nlp: Language, gold: Doc, raw_text: bool) -> Doc:
    """The gold tokens and sentence starts, or the pipeline's own tokens. Never the entities."""
    if raw_text or not gold.has_annotation("SENT_START"):
        own = nlp.tokenizer(gold.text)
        # Where the two agree, the tokenizer's Doc is better: it may have set more than norms.
        if raw_text or [t.text for t in own] == [t.text for t in gold]:
            return own
    return set_norms(unlabelled_copy(gold, nlp.vocab), nlp)


def sets_sentences(nlp: Language, names: Iterable[str]) -> bool:
    """Whether one of these components does. It would defer to any boundaries that it is given."""
    return any("token.is_sent_start" in nlp.get_pipe_meta(name).assigns for name in names)


def make_examples(
    nlp: Language,
    items: Iterable[Doc | Example],
    *,
    max_length: int = 0,
    augmenter: Augmenter | None = None,
) -> Iterator[Example]:
    """Pair gold Docs with unlabelled inputs. An Example keeps its input's tokens.

    A Doc of more than `max_length` tokens is cut between sentences; 0 leaves all whole.
    """
    for item in items:
        source, gold = (item.x, item.y) if isinstance(item, Example) else (item, item)
        pairs: Iterable[tuple[Doc, Doc]] = [(source, gold)]
        if 0 < max_length < len(gold):
            ranges = cut(np.ones(len(gold), dtype=np.int64), max_length, *_cut_places(gold))
            pairs = ((piece, piece) for piece in _pieces(gold, ranges))
        for source, gold in pairs:
            example = Example(set_norms(unlabelled_copy(source, nlp.vocab), nlp), gold)
            yield from augmenter(nlp, example) if augmenter else [example]


def _cut_places(doc: Doc) -> tuple[Flags, Flags]:
    """The tokens that are not inside an entity: first those that start a sentence, then all."""
    between_entities = doc.to_array(ENT_IOB) != INSIDE
    return sentence_starts(doc) & between_entities, between_entities


def _pieces(doc: Doc, ranges: Iterable[tuple[int, int]]) -> Iterator[Doc]:
    # Without the array, every as_doc() would export the whole Doc again.
    attrs: Any = doc._get_array_attrs()
    exported: dict[str, Any] = {"array_head": attrs, "array": doc.to_array(attrs)}
    for start, end in ranges:
        yield doc[start:end].as_doc(**exported)


@dataclass(frozen=True)
class Corpus:
    path: Paths | None
    max_length: int
    augmenter: Augmenter | None
    read_options: dict[str, Any]

    def __call__(self, nlp: Language) -> Iterator[Example]:
        if not self.path:
            raise ValueError("A corpus has no path. Give --paths.train FILE and --paths.dev FILE.")
        paths = self.path if isinstance(self.path, list) else [self.path]
        docs = (doc for path in paths for doc in read_docs(path, nlp, **self.read_options))
        examples = make_examples(nlp, docs, max_length=self.max_length, augmenter=self.augmenter)
        return (
            map(_without_sentences, examples) if sets_sentences(nlp, nlp.pipe_names) else examples
        )


def _without_sentences(example: Example) -> Example:
    clear_attributes(example.predicted, [SENT_START])
    return example


@registry.readers(CORPUS_READER)
def make_corpus(
    path: Paths | None,
    max_length: int = 0,
    augmenter: Augmenter | None = None,
    read_options: dict[str, Any] | None = None,
) -> Callable[[Language], Iterable[Example]]:
    """Read a file, a folder or a list of them. `read_options` are the reader's flags."""
    check_int("max_length", max_length, minimum=0)
    return Corpus(path, max_length, augmenter, checked_options(read_options))


@dataclass(frozen=True)
class RawText:
    level: float

    def __call__(self, nlp: Language, example: Example) -> Iterator[Example]:
        if random.random() < self.level:
            example = Example(nlp.tokenizer(example.reference.text), example.reference)
        yield example


@registry.augmenters("spacy_nsr.RawText.v1")
def make_raw_text(level: float = 0.2) -> Augmenter:
    """Show a share of the Docs as `nlp(text)` would: the pipeline's tokens, and no sentences."""
    check_number("level", level, maximum=1)
    return RawText(level)


def split_sentences(nlp: Language, example: Example) -> Iterator[Example]:
    gold = example.reference
    starts = np.flatnonzero(_cut_places(gold)[0]).tolist()
    return make_examples(nlp, _pieces(gold, pairwise([*starts, len(gold)])))


@registry.augmenters("spacy_nsr.Sentences.v1")
def make_sentences() -> Augmenter:
    """Make each sentence an Example, so that batches mix the sentences of many Docs."""
    return split_sentences
