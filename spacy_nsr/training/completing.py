"""Finding the entities that name lists or partial labels leave out.

A first model learns from the marked entities, and from a random share of the other words as O. A
kind of name is learnt even if most of its mentions are unmarked, since few of those are drawn. What
that model finds then completes the data.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import filter_spans, minibatch

from ..corpus.docs import REJECTED_KEY, set_gold_entities
from ..corpus.examples import unlabelled_copy
from ..pipeline.hints import NameList
from ..progress import say
from .supervision import Supervision, with_guesses
from .trials import Trials

Found = list[list[tuple[int, int, str, bool]]]  # for each open Doc, and whether the model is sure

# The share that is drawn suits data which lacks this many entities for each that it has.
_OUTSIDE_SHARE, _USUAL_LACK = 0.1, 0.85
_FEWEST_OUTSIDE = 200  # words. From fewer, a model would take any capital for a name.
_LEAST_LOG_ODDS = -0.2  # of an entity that is sure, in the cautious view
_LEAST_MARKED = 0.25  # of a name's mentions, for the others to count as that name too
_BATCH_DOCS = 64
_STEPS_OF_EPOCHS = 3000  # what a run is taken to last whose length is set in epochs


def find_missing(trials: Trials, data: Supervision) -> Found:
    docs = [example.reference for example in _open(data)]
    repeats = list(_unmarked_repeats([example.reference for example in data.train], docs))
    known = [with_guesses(doc, doc.ents, spans) for doc, spans in zip(docs, repeats, strict=True)]
    first = max(_OUTSIDE_SHARE, min(_FEWEST_OUTSIDE / sum(map(len, docs)), 0.5))
    found = _predict(trials, data, known, first)
    # Data that lacks little bears more O, and needs it for precision.
    pairs = zip(docs, known, strict=True)
    n_known = sum(span.label in data.open_in(doc) for doc, spans in pairs for span in spans)
    lack = max(sum(map(len, found)) / n_known - 1, 0.01) if n_known else _USUAL_LACK
    if (share := min(_OUTSIDE_SHARE * (_USUAL_LACK / lack) ** 2, 1)) > 2 * first:
        found = _predict(trials, data, known, share)
    return [
        [(span.start, span.end, span.label_, True) for span in spans] + guesses
        for spans, guesses in zip(repeats, found, strict=True)
    ]


def complete(data: Supervision, found: Found) -> None:
    """Add the sure entities. The words of the others stay unknown, and all the rest is O."""
    n_added, held_out = 0, set(map(id, data.dev or ()))
    for example, spans in zip(_open(data), found, strict=True):
        doc, is_scored = example.reference, id(example) in held_out
        sure = [Span(doc, a, b, label) for a, b, label, is_sure in spans if is_sure or is_scored]
        unknown = [i for start, end, _, _ in spans for i in range(start, end) if not is_scored]
        entities = with_guesses(doc, doc.ents, sure)
        n_added += len(entities) - len(doc.ents)
        set_gold_entities(doc, entities, unknown)
        doc.spans.pop(REJECTED_KEY, None)
    say(f"Model-labelled entities, added to the data: {n_added:,}.")


def _open(data: Supervision) -> list[Example]:
    return [example for example in data.own_examples if data.open_in(example.reference)]


def _unmarked_repeats(marked: list[Doc], docs: list[Doc]) -> Iterator[list[Span]]:
    """In each of `docs`, the other mentions of names that are often marked, always alike."""
    labels = defaultdict[tuple[str, ...], Counter[str]](Counter)
    for ent in (ent for doc in marked for ent in doc.ents):
        labels[_words(ent)][ent.label_] += 1
    find = NameList(list(labels), ignore_case=False)

    def mentions(doc: Doc) -> list[Span]:
        return filter_spans(doc[start:end] for start, end in find(doc))

    counts = Counter(_words(span) for doc in marked for span in mentions(doc))
    names = {
        words: next(iter(own))
        for words, own in labels.items()
        if len(own) == 1 and own.total() >= _LEAST_MARKED * counts[words]
    }
    for doc in docs:
        named = ((span, names.get(_words(span))) for span in mentions(doc))
        yield [Span(doc, span.start, span.end, label) for span, label in named if label]


def _words(span: Span) -> tuple[str, ...]:
    return tuple(token.text for token in span)


def _predict(trials: Trials, data: Supervision, known: list, outside_share: float) -> Found:
    random, examples = np.random.default_rng(0), _open(data)
    sampled = {}
    for example, entities in zip(examples, known, strict=True):
        doc = unlabelled_copy(example.reference, trials.nlp.vocab)
        unknown = np.flatnonzero(random.random(len(doc)) > outside_share).tolist()
        set_gold_entities(doc, entities, unknown)
        sampled[id(example)] = Example(example.predicted, doc)
    train = [sampled.get(id(example), example) for example in data.weighted()]
    steps = trials.plan.training["max_steps"] or _STEPS_OF_EPOCHS
    found: Found = []
    for _ in trials.run("Finding unmarked entities", train, [max(steps // 3, min(steps, 200))]):
        for batch in minibatch(examples, _BATCH_DOCS):
            found += _entities(trials, [example.reference for example in batch], data)
    return found


def _entities(trials: Trials, docs: list[Doc], data: Supervision) -> Found:
    nlp, pipe = trials.nlp, trials.pipe
    later = nlp.component_names[nlp.component_names.index(pipe.name) :]
    inputs = list(nlp.pipe((unlabelled_copy(doc, nlp.vocab) for doc in docs), disable=later))
    found: Found = [[] for _ in docs]
    for i, start, end, label, evidence in zip(*pipe.tagger.search(inputs)[:-1], strict=True):
        theirs = inputs[i][start:end]  # A component may have merged tokens.
        span = docs[i].char_span(theirs.start_char, theirs.end_char)
        if span is not None and pipe.labels[label] in data.open_in(docs[i]):
            is_sure = bool(evidence[1] > _LEAST_LOG_ODDS)
            found[i].append((span.start, span.end, pipe.labels[label], is_sure))
    return found
