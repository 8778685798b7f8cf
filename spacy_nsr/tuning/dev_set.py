"""Development data as the recogniser meets it, with the answers to judge it by."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..arrays import Flags, Indices
from ..corpus.examples import pipeline_input
from ..evaluation.judge import Judge
from ..evaluation.labels import LabelChoice
from ..evaluation.mentions import Mention, Ranges, trimmed
from ..evaluation.predictions import MAX_BATCH_DOCS
from ..pipeline import SkipChainRecognizer
from ..pipeline.hints import Hint
from ..pipeline.learnt import Learnt, Tuning
from ..pipeline.tagger import Found
from ..progress import progress, with_progress
from .promises import Mentions


class Verdicts(NamedTuple):
    """The predictions that the gold data can judge."""

    docs: Indices
    labels: np.ndarray  # as the data names them
    names: np.ndarray
    evidence: np.ndarray
    right: Flags

    def mentions(self, label: str | None, learnt: Learnt, least: float = 0) -> Mentions:
        """Those with this label and at least this confidence, scored by it."""
        confidences = learnt.confidences(self.evidence)
        found = Mentions(confidences, self.docs, self.names, self.right)
        return found.take((self.labels == label) & (confidences >= least))


class DevSet:
    """The gold Docs in one tokenisation. `choice` has the labels that count."""

    def __init__(
        self,
        nlp: Language,
        pipe: SkipChainRecognizer,
        gold: Sequence[Doc],
        choice: LabelChoice,
        raw_text: bool,
    ) -> None:
        self.pipe, self.choice = pipe, choice
        self._texts = [doc.text for doc in gold]
        self._judges = [Judge(doc, choice) for doc in gold]
        self.n_entities = sum(len(judge.expected) for judge in self._judges)

        position = [component for _, component in nlp.pipeline].index(pipe)
        inputs = (pipeline_input(nlp, doc, raw_text) for doc in gold)
        docs = nlp.pipe(inputs, disable=nlp.pipe_names[position:], batch_size=MAX_BATCH_DOCS)
        self.docs = list(with_progress(docs, "Preparing", len(gold)))
        if [doc.text for doc in self.docs] != self._texts:
            raise ValueError("The pipeline changes the text, so the gold offsets do not fit it.")
        self._is_word = np.array([not token.is_space for doc in self.docs for token in doc])

    def model_labels(self, label: str) -> list[str]:
        """Those that count as this label of the data or of the model."""
        name_of = self.choice.name_of
        return [own for own in self.pipe.labels if name_of(own) == name_of(label)]

    def search(self, tuning: Tuning, description: str) -> Found:
        """One pass of the recogniser as it would be with this tuning."""
        tagger = replace(self.pipe.tagger, learnt=self.pipe.learnt.with_tuning(tuning))
        with progress(description, len(self.docs)) as advance:
            parts = []
            for first in range(0, len(self.docs), MAX_BATCH_DOCS):
                docs = self.docs[first : first + MAX_BATCH_DOCS]
                parts.append((first, tagger.search(docs)))
                advance(len(docs))
        return Found.join(parts)

    def judge(self, found: Found) -> Verdicts:
        """Leaves out what `evaluate` would not score."""
        kept, labels, names, right, own = [], [], [], [], self.pipe.labels
        places = found.docs, found.starts, found.ends, found.labels
        for row, (k, start, end, label) in enumerate(np.column_stack(places).tolist()):
            span, text = self.docs[k][start:end], self._texts[k]
            mention = Mention(span.start_char, span.end_char, own[label])
            for scored in self.choice(trimmed(text, [mention])):
                if (verdict := self._judges[k](scored)) is not None:
                    kept.append(row)
                    labels.append(scored.label)
                    names.append(text[scored.start : scored.end].lower())
                    right.append(verdict)
        columns = np.array(labels, dtype=object), np.array(names, dtype=object)
        return Verdicts(found.docs[kept], *columns, found.evidence[kept], np.array(right, bool))

    def gold_mentions(self, label: str, marginals: np.ndarray) -> Mentions:
        """The gold entities with this label, each scored by the least marginal of its words."""
        ends = np.cumsum([len(doc) for doc in self.docs])
        least, docs, names = [], [], []
        for k, in_doc in enumerate(np.split(np.where(self._is_word, marginals, 1), ends[:-1])):
            tokens = Ranges.of_tokens(self.docs[k])
            for mention in self._judges[k].expected:
                if mention.label == self.choice.name_of(label):
                    least.append(in_doc[tokens.overlapping(mention.start, mention.end)].min())
                    docs.append(k)
                    names.append(self._texts[k][mention.start : mention.end].lower())
        columns = np.array(least), np.array(docs, int), np.array(names, dtype=object)
        return Mentions(*columns, right=np.ones(len(docs), bool))

    def count_matches(self, hint: Hint) -> int:
        return sum(len(hint.find(doc)) for doc in self.docs)

    def share_of_words(self, flags: Flags) -> float:
        return float(flags[self._is_word].mean())
