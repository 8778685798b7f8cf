"""`tune`: weigh the hints, then calibrate, then choose the thresholds. Each rests on the last."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus import read_docs
from ..corpus.errors import count
from ..pipeline import SkipChainRecognizer
from ..pipeline.confidence import to_probability
from ..pipeline.cover import Cover
from ..pipeline.hints import Hint, NameList, UpstreamSpans
from ..pipeline.tuning import Tuning
from ..training.calibration import fit_logistic
from .dev_set import DevSet, Verdicts
from .name_lists import NameFile, tokenise_names
from .promises import Mentions, precision_threshold, recall_threshold
from .weights import add_hint, f1

Names = str | Path | Iterable[str]  # a file, or the names themselves

_FEW_PREDICTIONS = 100


class _Evidence(NamedTuple):
    source: str
    label: str
    forms: list[Hint]  # of which the best is taken; the last matches the most


class HintReport(NamedTuple):
    source: str
    label: str
    matches: int
    weight: float  # 0 if it was left out
    gain: float  # in F1, from 0 to 1


class PrecisionReport(NamedTuple):
    label: str
    promised: float
    least_confidence: float
    measured: float
    kept: float  # the share of the label's predictions


class RecallReport(NamedTuple):
    label: str
    promised: float
    measured: float
    covered: float  # the share of the tokens


@dataclass(frozen=True)
class TuningReport:
    """What was chosen, with its figures on the development data."""

    labels: list[str]  # those that both the data and the model have, as the data names them
    hints: list[HintReport]
    precisions: list[PrecisionReport]
    recalls: list[RecallReport]


def tune(
    nlp: Language,
    dev: str | Path | Iterable[Doc | Example],
    *,
    recall: Mapping[str, float] | None = None,
    precision: Mapping[str, float] | None = None,
    names: Mapping[str, Names] | Iterable[tuple[str, Names]] = (),
    spans: Iterable[str] = (),
    label_map: Mapping[str, str] | None = None,
    raw_text: bool = False,
) -> TuningReport:
    """Fit the pipeline's `nsr_ner` to labelled data that it was not trained on, in place.

    dev: Gold Docs or Examples, or a file or folder. The confidence is always recalibrated on it.
    recall: By label, the share of the entities that `doc.spans["nsr_cover"]` is to cover.
    precision: By label, the share of the entities in `doc.ents` that are to be right.
    names: By label, known names or a file of them, to be weighed as evidence.
    spans: Keys of `doc.spans` that earlier components fill, to be weighed likewise.
    label_map: The data's names for the model's labels, such as `{"PERSON": "PER"}`.
    raw_text: Give the pipeline plain strings, and not the data's tokens and sentences.
    RAISES (ValueError): If the data cannot bear out a promise. The pipeline is then unchanged.
    """
    pipe = find_recognizer(nlp)
    recall, precision = dict(recall or {}), dict(precision or {})
    lists = list(names.items() if isinstance(names, Mapping) else names)
    items = read_docs(dev, nlp) if isinstance(dev, str | Path) else dev
    gold = [item.reference if isinstance(item, Example) else item for item in items]
    data = DevSet(nlp, pipe, gold, label_map or {}, raw_text)
    _check_labels(data, [label for label, _ in lists])
    _check_promises(data, "recall", recall)
    _check_promises(data, "precision", precision)
    hints = [_list_hint(nlp, data, *pair) for pair in lists]
    hints += _span_hints(data, [spans] if isinstance(spans, str) else spans)

    with _starting_afresh(pipe):
        verdicts, hint_reports = data.judge(data.search("Labelling")), []
        for evidence in hints:
            report, verdicts = _weigh(data, evidence, verdicts)
            hint_reports.append(report)
        _calibrate(pipe, verdicts)
        precisions = [_promise_precision(data, verdicts, *item) for item in precision.items()]
        return TuningReport(data.labels, hint_reports, precisions, _promise_recalls(data, recall))


def find_recognizer(nlp: Language) -> SkipChainRecognizer:
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, SkipChainRecognizer)]
    if len(pipes) != 1:
        raise ValueError(
            f"Tuning takes a pipeline with one nsr_ner, but this one has {len(pipes)} among its "
            f"components {nlp.pipe_names}. "
            + ("Disable the others." if pipes else "Train one, or start from en_nsr.")
        )
    pipes[0].search([])  # Refuses if it is untrained.
    return pipes[0]


@contextmanager
def _starting_afresh(pipe: SkipChainRecognizer) -> Iterator[None]:
    """Drop any earlier tuning, but put all back if this one fails."""
    tuning, cfg = pipe.tuning, dict(pipe.cfg)
    pipe.tuning, pipe.cfg["loopy_confidence"] = Tuning(), False
    try:
        yield
    except BaseException:
        pipe.tuning, pipe.cfg = tuning, cfg
        raise
    if tuning:
        _notice("The pipeline's earlier name lists and promises are replaced by these.")


def _check_labels(data: DevSet, wanted: Iterable[str]) -> None:
    both = (
        f"The model has {', '.join(data.pipe.labels)}, and the data has "
        f"{', '.join(data.data_labels) or 'no entities'}. If two labels mean the same, say so as "
        "in --map PERSON=PER (in Python, label_map)."
    )
    if not data.labels:
        raise ValueError(f"The model and the development data share no label. {both}")
    for label in wanted:
        if data.name_of(label) not in data.labels:
            raise ValueError(f"The model and the development data do not share {label!r}. {both}")


def _check_promises(data: DevSet, kind: str, shares: Mapping[str, float]) -> None:
    _check_labels(data, shares)
    if len(set(map(data.name_of, shares))) < len(shares):
        raise ValueError(f"Two of {', '.join(shares)} are mapped to one label. Give it one {kind}.")
    for label, share in shares.items():
        if not isinstance(share, int | float) or not 0 < share < 1:
            raise ValueError(
                f"The {kind} of {label} is {share!r}. Give a share above 0 and below 1, such as "
                "0.99: no amount of data can promise all."
            )


def _list_hint(nlp: Language, data: DevSet, label: str, names: Names) -> _Evidence:
    names = NameFile(Path(names)) if isinstance(names, str | Path) else names
    source = str(names.path) if isinstance(names, NameFile) else "the list"
    phrases = tokenise_names(nlp, names)
    exact, any_case = (
        Hint(NameList(phrases, ignore_case), data.model_labels(label), 0)
        for ignore_case in (False, True)
    )
    case_matters = data.count_matches(exact) < data.count_matches(any_case)
    return _Evidence(source, label, [exact, any_case] if case_matters else [exact])


def _span_hints(data: DevSet, keys: Iterable[str]) -> Iterator[_Evidence]:
    for key in dict.fromkeys(keys):
        labels = sorted({span.label_ for doc in data.docs for span in doc.spans.get(key, ())})
        if not (shared := [label for label in labels if data.name_of(label) in data.labels]):
            raise ValueError(
                f"No component before '{data.pipe.name}' puts spans with one of the labels "
                f"{', '.join(data.labels)} in doc.spans[{key!r}]. Check the key and their labels, "
                "and the order of the pipeline."
            )
        for label in shared:
            hint = Hint(UpstreamSpans(key, label), data.model_labels(label), 0)
            yield _Evidence(f"doc.spans[{key!r}]", label, [hint])


def _weigh(data: DevSet, evidence: _Evidence, before: Verdicts) -> tuple[HintReport, Verdicts]:
    source, label, forms = evidence
    hint, after = add_hint(data, forms, before)
    matches, weight = data.count_matches(hint), hint.weight
    if not weight:
        _notice(
            f"For {label}, {source} gets no weight and is left out: it matches "
            f"{count(matches, 'time')} in the development data, and brings no clear gain there."
        )
    return HintReport(source, label, matches, weight, f1(data, after) - f1(data, before)), after


def _calibrate(pipe: SkipChainRecognizer, verdicts: Verdicts) -> None:
    if not (n := len(verdicts.right)):
        raise ValueError(
            "The model finds no entity that the development data can judge, so there is nothing "
            "to calibrate on. Give more documents, with all their entities labelled."
        )
    if n < _FEW_PREDICTIONS:
        _notice(f"The confidence is calibrated on only {count(n, 'entity')}, so it stays rough.")
    earlier = pipe.cfg["calibration"]
    pipe.cfg["calibration"] = fit_logistic(verdicts.evidence, verdicts.right, earlier)


def _promise_precision(
    data: DevSet, verdicts: Verdicts, label: str, share: float
) -> PrecisionReport:
    pipe = data.pipe
    confidences = to_probability(verdicts.evidence, pipe.cfg["calibration"])
    chosen = (verdicts.labels == data.name_of(label)) & (confidences >= pipe.min_confidence)
    found = Mentions(confidences, verdicts.docs, verdicts.names).take(chosen)
    right = verdicts.right[chosen]
    with _promising("precision", label, share):
        least = precision_threshold(found, right, share)
    leasts = pipe.tuning.least_confidences
    leasts = {**leasts, **dict.fromkeys(data.model_labels(label), least)}
    pipe.tuning = replace(pipe.tuning, least_confidences=leasts)
    kept = found.scores >= least
    return PrecisionReport(label, share, least, float(right[kept].mean()), float(kept.mean()))


def _promise_recalls(data: DevSet, shares: Mapping[str, float]) -> list[RecallReport]:
    if not shares:
        return []
    covers, reports = [Cover(label, data.model_labels(label), 0) for label in shares], []
    data.pipe.tuning = replace(data.pipe.tuning, covers=tuple(covers))
    columns = data.search("Finding the cover").marginals.T
    for k, ((label, share), marginals) in enumerate(zip(shares.items(), columns, strict=True)):
        gold = data.gold_mentions(label, marginals)
        with _promising("recall", label, share):
            threshold = recall_threshold(gold, share)
        covers[k] = replace(covers[k], threshold=threshold)
        covered = data.share_of_words(marginals >= threshold)
        reports.append(
            RecallReport(label, share, float(np.mean(gold.scores >= threshold)), covered)
        )
    data.pipe.tuning = replace(data.pipe.tuning, covers=covers)
    return reports


@contextmanager
def _promising(kind: str, label: str, share: float) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot promise a {kind} of {share:g} for {label}: {error}.") from None


def _notice(message: str) -> None:
    warnings.warn(message, stacklevel=2)
