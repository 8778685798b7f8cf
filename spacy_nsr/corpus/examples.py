"""Training Examples that keep documents together, with their gold tokens and sentence starts."""

import logging
import random
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from spacy.attrs import ENT_IOB, NORM, SENT_START
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import dot_to_object, registry
from spacy.vocab import Vocab

from ..arrays import IOB_INSIDE, Flags, cut
from ..settings import check_int, check_number
from ..text import sentence_starts
from .docs import (
    REJECTED_KEY,
    CharSpan,
    clear_attributes,
    lost_spans,
    remember_lost_span,
    same_tokens,
    set_norms,
)
from .errors import quote
from .options import checked_options
from .traces import note_own_strings

logger = logging.getLogger(__name__)

CORPUS_READER = "spacy_nsr.Corpus.v1"

Augmenter = Callable[[Language, Example], Iterator[Example]]
Paths = str | Path | list[str]
Gold = TypeVar("Gold", bound=Doc | Example)

_HOLD_OUT_ONE_IN = 10
_MAX_HELD_OUT = 50_000  # tokens; more would make the evaluations slow, and hardly more exact
_SHORTEST_CUT = 50  # tokens; shorter Docs are never cut to make a development set
_DOCS_TO_CHECK = 100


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
        if raw_text or same_tokens(own, gold):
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
            example = Example(pipeline_input(nlp, source, raw_text=False), gold)
            yield from augmenter(nlp, example) if augmenter else [example]


def _cut_places(doc: Doc) -> tuple[Flags, Flags]:
    """The tokens that are not inside an entity: first those that start a sentence, then all."""
    between_entities = doc.to_array(ENT_IOB) != IOB_INSIDE
    for span in doc.spans.get(REJECTED_KEY, ()):
        between_entities[span.start + 1 : span.end] = False
    return sentence_starts(doc) & between_entities, between_entities


def _pieces(doc: Doc, ranges: Iterable[tuple[int, int]]) -> list[Doc]:
    """The Doc in consecutive parts, each with its lost entities and its span groups."""
    # Without the array, every as_doc() would export the whole Doc again.
    attrs: Any = doc._get_array_attrs()
    exported: dict[str, Any] = {"array_head": attrs, "array": doc.to_array(attrs)}
    spans = [doc[start:end] for start, end in ranges]
    pieces = [span.as_doc(**exported) for span in spans]
    offsets = [span.start_char for span in spans]
    for start, end, label in lost_spans(doc):
        i = bisect_right(offsets, start) - 1
        remember_lost_span(pieces[i], CharSpan(start - offsets[i], end - offsets[i], label))
    for key, group in doc.spans.items():  # Even an empty group says something.
        for piece in pieces:
            piece.spans[key] = []
        for span in group:
            i = bisect_right(offsets, span.start_char) - 1
            piece, first = pieces[i], spans[i].start
            if span.end <= spans[i].end:
                moved = Span(piece, span.start - first, span.end - first, span.label_)
                piece.spans[key].append(moved)
    return pieces


def hold_out(
    nlp: Language, examples: list[Example], began_in: int | None = None
) -> tuple[list[Example], list[Example]]:
    """Split off a tenth of the documents, less of a large corpus, with entities on both sides.

    A run that `began_in` an earlier format gets the split that it had then.
    """
    n_tokens = sum(len(example.reference) for example in examples)
    one_in = max(_HOLD_OUT_ONE_IN, n_tokens // _MAX_HELD_OUT * (began_in != 1))
    if sum(bool(example.reference.ents) for example in examples) < _HOLD_OUT_ONE_IN:
        max_length = max(n_tokens // one_in, _SHORTEST_CUT)
        examples = list(make_examples(nlp, examples, max_length=max_length))
    # Not the config's seed, so that runs with different seeds can be compared.
    order = random.Random(0).sample(range(len(examples)), len(examples))
    labelled = [i for i in order if examples[i].reference.ents]
    plain = [i for i in order if not examples[i].reference.ents]
    if len(labelled) < 2:
        raise ValueError(
            "There is too little training data to hold some out for development. Give "
            "development data; for a toy run, the training data itself will do."
        )
    if began_in not in (1, 2):
        labelled = _spare_first(labelled, [{e.label for e in eg.reference.ents} for eg in examples])
    held = {*labelled[: max(1, len(labelled) // one_in)], *plain[: len(plain) // one_in]}
    train = [example for i, example in enumerate(examples) if i not in held]
    return train, [examples[i] for i in sorted(held)]


def _spare_first(order: list[int], labels: list[set[int]]) -> list[int]:
    """The last document with each label goes to the end, so that training has every label."""
    needed = set({label: i for i in order for label in labels[i]}.values())
    return sorted(order, key=needed.__contains__)


def fitting_tokenizer(nlp: Language, items: Iterable[Gold]) -> Iterator[Gold]:
    """The items, unless the pipeline could not mark most of their entities in plain strings."""
    items = iter(items)
    first, entities, hidden = list(islice(items, _DOCS_TO_CHECK)), 0, []
    for item in first:
        gold: Any = item.reference if isinstance(item, Example) else item
        if gold.ents and (own := nlp.tokenizer(gold.text)).text == gold.text:
            entities += len(gold.ents)
            hidden += [e for e in gold.ents if own.char_span(e.start_char, e.end_char) is None]
    if 2 * len(hidden) > entities:
        raise ValueError(
            f"The tokenizer of this '{nlp.lang}' pipeline does not part the words as the data "
            f"does, so in plain strings no model could find {len(hidden):,} of the first "
            f"{entities:,} entities, such as {quote(hidden[0].text)}. Give the data's language "
            "as --lang, or name its tokenizer under [nlp.tokenizer] in the config."
        )
    return chain(first, items)


@dataclass(frozen=True)
class Corpus:
    path: Paths | None
    max_length: int
    augmenter: Augmenter | None
    read_options: dict[str, Any]

    def __call__(self, nlp: Language) -> Iterator[Example]:
        note_own_strings(nlp)
        gold = self._gold(nlp)
        examples = make_examples(nlp, gold, max_length=self.max_length, augmenter=self.augmenter)
        return (
            map(_without_sentences, examples) if sets_sentences(nlp, nlp.pipe_names) else examples
        )

    def _gold(self, nlp: Language) -> Iterable[Doc | Example]:
        """Where the config names no development data, its two corpora share the training data."""
        config = nlp.config.interpolate()
        names = [config["training"][key] for key in ("train_corpus", "dev_corpus")]
        train, dev = (dot_to_object(config, name) for name in names)
        are_ours = train.get("@readers") == dev.get("@readers") == CORPUS_READER
        if not (are_ours and not dev["path"] and self.path in (None, train["path"])):
            return _read(nlp, self.path, self.read_options)
        docs = _read(nlp, train["path"], train.get("read_options") or {})
        rest, held_out = hold_out(nlp, [Example(doc, doc) for doc in docs])
        if self.path:
            logger.warning(holding_out(rest, held_out))
        return rest if self.path else held_out


def holding_out(rest: list[Example], held_out: list[Example]) -> str:
    total = len(rest) + len(held_out)
    return f"No development data: holding out {len(held_out):,} of {total:,} documents."


def _read(nlp: Language, path: Paths | None, options: dict[str, Any]) -> Iterator[Doc]:
    from .reading import read_docs  # Every spaCy program imports this module, and few train.

    if not path:
        raise ValueError("A corpus has no path. Give --paths.train FILE and --paths.dev FILE.")
    paths = path if isinstance(path, list) else [path]
    return fitting_tokenizer(nlp, (d for path in paths for d in read_docs(path, nlp, **options)))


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
