"""What a student learns beside plain labels: choices of labels, and fine types as a second task."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from torch.nn import functional

from spacy_nsr.arrays import Flags
from spacy_nsr.batch import OUTSIDE_TAG, Factors
from spacy_nsr.pipeline.objectives import Objective
from spacy_nsr.pipeline.tags import TagScheme

from .lessons import CHOICES, FINE
from .passages import NONE_OF

_FINE_WEIGHT = 0.5


def narrow(allowed: Flags, doc: Doc, scheme: TagScheme) -> None:
    """Leave the Doc's tokens, in `allowed`, the tags that its choices of labels allow."""
    for start, end, choice in doc.user_data.get(CHOICES, ()):
        labels = choice.removeprefix(NONE_OF).split("|")
        if choice.startswith(NONE_OF):
            denied = [scheme.indices[label] for label in labels if label in scheme.indices]
            allowed[start:end, np.isin(scheme.label_of_tag, denied)] = False
            continue
        allowed[start:end] = False
        allowed[start:end, OUTSIDE_TAG] = "O" in labels
        # OntoNotes takes the article into some names.
        has_article = start and doc[start - 1].lower_ == "the" and "PERSON" in scheme.indices
        for first in (start, start - 1) if has_article else (start,):
            words = [token.i for token in doc[first:end] if not token.is_space]
            for label in set(labels) - {"O"} if words else ():
                allowed[words, scheme.span_tags(label, len(words))] = True


class WithTasks(Objective):
    """An objective that also trains the heads' `fine` layer, by a softmax for each token."""

    def __init__(self, objective: Objective, heads: Any, fine_types: Sequence[str]) -> None:
        self._objective, self._layer, self._scheme = objective, heads.fine, TagScheme(fine_types)
        # A corpus says nothing of the types of another.
        schemes = np.array([name.split("/")[0] for name in fine_types])[self._scheme.label_of_tag]
        self._own_tags = {name: np.flatnonzero(schemes[1:] == name) + 1 for name in set(schemes)}
        heads.unary.register_forward_pre_hook(self._remember)

    def _remember(self, _: Any, inputs: tuple[torch.Tensor]) -> None:
        self._features = inputs[0]

    def __call__(
        self, factors: Factors, gold: Flags, scheme: TagScheme, n_threads: int
    ) -> tuple[float, Factors]:
        tokens, features = factors.batch.tokens, self._features.detach().requires_grad_()
        losses = []
        for doc, offset in zip(tokens.docs, tokens.offsets, strict=False):
            narrow(gold[offset : offset + len(doc)], doc, scheme)
            if doc.user_data.get(FINE):
                losses.append(self._fine_loss(doc, features[offset : offset + len(doc)]))
        if losses:
            (_FINE_WEIGHT * torch.stack(losses).sum()).backward()
            self._features.register_hook(lambda gradient: gradient + features.grad)
        return self._objective(factors, gold, scheme, n_threads)

    def _fine_loss(self, doc: Doc, features: torch.Tensor) -> torch.Tensor:
        tags = np.full(len(doc), OUTSIDE_TAG)
        for start, end, label in doc.user_data[FINE]:
            tags[start:end] = self._scheme.span_tags(label, end - start)
        own = np.append(OUTSIDE_TAG, self._own_tags[label.split("/")[0]])
        answers = torch.from_numpy(own.searchsorted(tags))
        return functional.cross_entropy(self._layer(features)[:, own], answers, reduction="sum")
