"""Keeping an old model's labels: it stays in the pipeline as it is, before the one that trains."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

from spacy.language import Language

from ..corpus.errors import printable
from ..evaluation.labels import split_labels
from ..pipeline.stock_ner import STOCK_FACTORIES
from ..progress import say
from .roles import FACTORY, lacks_weights, with_own_encoder

ALL = "all"
_NAME = "nsr_kept"


class _Old(NamedTuple):
    """A trained recognizer. All but one that can stay where it is are copied at once."""

    name: str
    labels: set[str]
    copy: tuple[dict[str, Any], bytes] | None  # its settings and weights


class KeptLabels:
    def __init__(
        self, labels: str | Iterable[str], nlp: Language, name: str, start: Language | None
    ) -> None:
        """Each label comes from the start if that has it, or else from the pipeline itself."""
        owners: dict[str, tuple[Language, str]] = {}
        for source in filter(None, [start, nlp]):
            for owner, label in _labels_found(source):
                owners.setdefault(label, (source, owner))
        wanted = split_labels([labels] if isinstance(labels, str) else list(labels), known=owners)
        if wanted and not owners:
            raise ValueError(
                "There is no trained model whose labels could be kept. Give --base or --start-from "
                "(in Python, a pipeline with a trained recognizer, or start_from)."
            )
        self._keeps_all = wanted == [ALL] and ALL not in owners
        if not self._keeps_all and (unknown := [label for label in wanted if label not in owners]):
            raise ValueError(
                f"Cannot keep {unknown[0]!r}: the old model has no such label. Choose from "
                f"{', '.join(sorted(owners))}."
            )
        self.wanted = sorted(owners if self._keeps_all else set(wanted))
        upstream = nlp.component_names[: nlp.component_names.index(name)]
        self._models: list[_Old] = []
        for source, owner in dict.fromkeys(
            owners[label] for label in owners if label in self.wanted
        ):
            own = {label for label in self.wanted if owners[label] == (source, owner)}
            stays = source is nlp and owner in upstream
            self._models.insert(0, _Old(owner, own, None if stays else _copy(source, owner)))

    def __bool__(self) -> bool:
        return bool(self.wanted)

    def add_to(self, nlp: Language, name: str, taught: Collection[str]) -> None:
        """Put the old models before the named one, which lets their entities of these labels be."""
        kept = [label for label in self.wanted if not (self._keeps_all and label in taught)]
        if relearnt := printable(", ".join(sorted(set(self.wanted) - set(kept)))):
            say(f"The data has {relearnt}, so the new model takes over from the old one there.")
        pipe: Any = nlp.get_pipe(name)
        for owner, labels, copy in self._models:
            if labels.isdisjoint(kept):
                continue
            if copy:
                settings, names = dict(copy[0]), (f"{_NAME}{n if n > 1 else ''}" for n in count(1))
                owner = next(each for each in names if each not in nlp.component_names)
                old: Any = nlp.add_pipe(
                    settings.pop("factory"), owner, before=name, config=settings
                )
                old.from_bytes(copy[1], exclude=["vocab"])
                old.vocab = pipe.vocab  # The pipeline's own, not the scratch one of training.
            nlp.enable_pipe(owner)
            listed = printable(", ".join(sorted(labels.intersection(kept))))
            say(f"The old model stays as it is, as '{owner}', for {listed}.")
        if self:
            pipe.keep = nlp.get_pipe_config(name)["keep"] = kept


def _labels_found(nlp: Language) -> Iterator[tuple[str, str]]:
    """Each trained recognizer, from the last, with each label of its that later ones let pass."""
    passing = None
    pipe: Any
    for name, pipe in reversed(nlp.components):
        is_recognizer = nlp.get_pipe_meta(name).factory in (FACTORY, *STOCK_FACTORIES)
        if is_recognizer and not lacks_weights(pipe) and not getattr(pipe, "spans_key", None):
            yield from ((name, label) for label in pipe.labels if label in (passing or pipe.labels))
            passing = getattr(pipe, "keep", None) or passing


def _copy(source: Language, name: str) -> tuple[dict[str, Any], bytes]:
    source = with_own_encoder(source, name)
    settings = dict(source.config.interpolate()["components"][name])
    if settings["factory"] == FACTORY:  # Sentence starts would bind the later recognizer.
        settings |= {"pretrained": None, "set_sentences": False, "keep": None}
    return settings, source.get_pipe(name).to_bytes(exclude=["vocab"])  # type: ignore[attr-defined]
