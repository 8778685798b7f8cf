"""What an annotated corpus holds, and how much skip edges have to work with in it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from spacy.tokens import Doc

from ..pipeline.skip_edges import repeats
from .mentions import lost_mentions, marked_sentence_starts, mentions_of, unknown_tokens
from .names import Name, Repeats, repeated_names
from .places import Place, Places

_STOPS = frozenset(".,;:!?")


@dataclass(frozen=True)
class Disagreement:
    """A name with several labels in one document: where it has each, commonest label first."""

    places_by_label: dict[str, list[Place]]

    @property
    def name(self) -> str:
        return next(iter(self.places_by_label.values()))[0].text


class Inspection:
    """Statistics of a corpus, gathered a document at a time. No Doc is kept.

    `tokenize` is the tokenizer that the trained pipeline will use on plain text.
    """

    def __init__(self, docs: Iterable[Doc], tokenize: Callable[[str], Doc]):
        self.document_lengths: list[int] = []
        self.sentence_lengths: list[int] = []
        self.entity_lengths: list[int] = []
        self.labels: Counter[str] = Counter()
        self.n_unknown_tokens = 0
        self.n_without_sentences = 0
        self.skip_edges_per_document: list[int] = []
        self.n_all_pairs = 0
        self.n_linked_mentions = 0
        self.n_repeated_mentions = 0
        self.n_repeated_names = 0
        self.disagreements: list[Disagreement] = []
        self.lost_to_tokenisation: list[Place] = []
        self.with_glued_punctuation: list[Place] = []
        self.n_annotated_entities = 0  # with those that the reader could not put on a Doc

        rule = repeats()
        for number, doc in enumerate(docs, start=1):
            places = Places(doc, number)
            self._add_sizes(doc)
            self._add_skip_edges(doc, np.asarray(rule(doc)))
            self._add_names(doc, places)
            self._add_lost_entities(doc, tokenize(doc.text), places)

    def _add_sizes(self, doc: Doc) -> None:
        self.document_lengths.append(len(doc))
        self.sentence_lengths += [
            b - a for a, b in pairwise([*marked_sentence_starts(doc), len(doc)])
        ]
        self.n_without_sentences += len(doc) > 1 and not doc.has_annotation("SENT_START")
        self.n_unknown_tokens += int(unknown_tokens(doc).sum())
        for ent in doc.ents:
            self.entity_lengths.append(len(ent))
            self.labels[ent.label_] += 1

    def _add_skip_edges(self, doc: Doc, edges: np.ndarray) -> None:
        self.skip_edges_per_document.append(len(edges))
        self.n_all_pairs += _count_all_pairs(doc)
        linked = set(edges.ravel().tolist())
        repeats = Repeats(doc)
        for ent, mention in zip(doc.ents, mentions_of(doc), strict=True):
            if mention in repeats:
                self.n_repeated_mentions += 1
                self.n_linked_mentions += any(token.i in linked for token in ent)

    def _add_names(self, doc: Doc, places: Places) -> None:
        for name in repeated_names(doc):
            self.n_repeated_names += 1
            if not name.is_consistent:
                self.disagreements.append(_disagreement(name, places))

    def _add_lost_entities(self, doc: Doc, retokenised: Doc, places: Places) -> None:
        starts = {token.idx for token in retokenised}
        ends = {token.idx + len(token) for token in retokenised}
        # Where the tokenizer splits a stop off a name, but the file has it inside the last token.
        own_starts = {token.idx for token in doc}
        stops = {t.idx + 1 for t in retokenised if t.text in _STOPS and t.idx not in own_starts}
        for mention in sorted(mentions_of(doc) + lost_mentions(doc)):
            self.n_annotated_entities += 1
            if mention.start not in starts or mention.end not in ends:
                self.lost_to_tokenisation.append(places.of(mention))
            elif mention.end in stops:
                self.with_glued_punctuation.append(places.of(mention))

    @property
    def agreement(self) -> float | None:
        """The share of repeated names that keep one label throughout their document."""
        if not self.n_repeated_names:
            return None
        return 1 - len(self.disagreements) / self.n_repeated_names


def _count_all_pairs(doc: Doc) -> int:
    """The edges of the paper's rule, counted rather than built: there may be millions."""
    repeats = Counter(token.orth for token in doc if token.text[0].isupper())
    return sum(n * (n - 1) // 2 for n in repeats.values())


def _disagreement(name: Name, places: Places) -> Disagreement:
    labels = Counter(occurrence.label for occurrence in name.occurrences)
    return Disagreement(
        {
            label: [places.of(o) for o in name.occurrences if o.label == label]
            for label, _ in labels.most_common()
        },
    )
