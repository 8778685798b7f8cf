"""Choosing the texts to label next: those in which a model doubts the most, for their length.

A text's worth is the doubt of its distinct words. A word that a chosen text has is worth little
after that, so near repeats drop out.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from spacy.attrs import LOWER
from spacy.language import Language
from spacy.tokens import Doc

from ..arrays import map_strings
from ..corpus import ReadOptions
from ..corpus.files import find_files
from ..corpus.records import Record, read_records
from ..corpus.source import display_name
from ..corpus.writers import open_output
from ..pipeline import SkipChainRecognizer, find_recognizer
from ..pipeline.cover import Cover
from ..pipeline.learnt import Tuning
from ..progress import with_progress
from .annotator import Annotator, make_batches
from .job import Tally, check_apart

_BATCH_DOCS = 64
_LEAST_DOUBT = 0.02
_COST_OF_A_TEXT = 50  # tokens. Without it, scraps of a few words would always win.
_NEAR_REPEAT = 0.7  # the share of a text's pairs of words that chosen texts have


class _Candidate(NamedTuple):
    record: Record
    words: np.ndarray  # the hashes of those in doubt
    doubts: np.ndarray
    pairs: np.ndarray  # hashes of all its pairs of neighbours
    cost: int


def suggest(
    annotator: Annotator, source: Path, output: Path, options: ReadOptions, count: int, force: bool
) -> Tally:
    """Write the texts as `annotate` would, the most useful first."""
    nlp, files, tally = annotator.nlp, find_files(source), Tally(skip_bad=False)
    pipe = find_recognizer(nlp)
    if pipe.keep:  # Once they were in the labelled data, `--keep all` would give them up.
        pipe.keep = []
    check_apart(files, output)
    with open_output(output, annotator.output_format, force=force) as write:
        records = with_progress(read_records(display_name(source), files, nlp, options), "Reading")
        batches = make_batches(records, _BATCH_DOCS)
        chosen = _choose([each for batch in batches for each in _weigh(nlp, pipe, batch)], count)
        for piece in tally.follow(map(annotator, make_batches(chosen, _BATCH_DOCS))):
            write(piece.data)
    return tally


def _doubts(pipe: SkipChainRecognizer, docs: Sequence[Doc]) -> list[np.ndarray]:
    """For each token, the chance that its likeliest label, or none, is wrong."""
    learnt = pipe.learnt
    covers = [Cover(label, [label], 1.0) for label in learnt.labels]
    tuning = Tuning(learnt.tuning.hints, covers=covers)
    found = replace(pipe.tagger, learnt=replace(learnt, tuning=tuning)).search(docs)
    offsets = np.cumsum([0, *map(len, docs)])
    labelled = found.marginals.reshape(offsets[-1], len(covers))
    doubt = 1 - np.maximum(labelled.max(axis=1), 1 - labelled.sum(axis=1))
    return np.split(doubt, offsets[1:-1])


def _weigh(nlp: Language, pipe: SkipChainRecognizer, batch: list[Record]) -> Iterator[_Candidate]:
    with nlp.memory_zone():
        later = nlp.component_names[nlp.component_names.index(pipe.name) :]
        docs = list(nlp.pipe((_to_doc(record, nlp) for record in batch), disable=later))
        lowers = [doc.to_array(LOWER) for doc in docs]
        are_words = [map_strings(_has_letter, keys, nlp.vocab.strings) > 0 for keys in lowers]
        of_tokens = _doubts(pipe, docs)
    for record, keys, is_word, doubt in zip(batch, lowers, are_words, of_tokens, strict=True):
        if len(words := keys[is_word]):
            doubt = doubt[is_word]
            order = np.argsort(-doubt)[: np.count_nonzero(doubt > _LEAST_DOUBT)]
            distinct, firsts = np.unique(words[order], return_index=True)
            pairs = np.unique(words * np.uint64(31) + np.append(words[1:], np.uint64(0)))
            cost = len(keys) + _COST_OF_A_TEXT
            yield _Candidate(record, distinct, doubt[order][firsts], pairs, cost)


def _has_letter(word: str) -> bool:
    """Not spaCy's `is_alpha`, which fails BRCA1 and any word with a combining vowel."""
    return any(map(str.isalpha, word))


def _to_doc(record: Record, nlp: Language) -> Doc:
    try:
        return record.to_doc(nlp)
    except ValueError as error:
        raise ValueError(f"{record.place}: {error}") from error


def _choose(candidates: Sequence[_Candidate], count: int) -> Iterable[Record]:
    """Greedily. A text's worth only falls, so one that is still the best when weighed anew wins."""
    seen_words, seen_pairs, chosen = set[int](), set[int](), list[Record]()

    def worth(candidate: _Candidate) -> float:
        is_new = [word not in seen_words for word in candidate.words.tolist()]
        return float(candidate.doubts[is_new].sum()) / candidate.cost if is_new else 0.0

    heap = [(-worth(candidate), i) for i, candidate in enumerate(candidates)]
    heapq.heapify(heap)
    while heap and len(chosen) < count:
        _, i = heapq.heappop(heap)
        candidate, now = candidates[i], (-worth(candidates[i]), i)
        if heap and now > heap[0]:
            heapq.heappush(heap, now)
        elif len(seen_pairs.intersection(pairs := candidate.pairs.tolist())) <= _NEAR_REPEAT * len(
            pairs
        ):
            chosen.append(candidate.record)
            seen_words.update(candidate.words.tolist())
            seen_pairs.update(pairs)
    return chosen
