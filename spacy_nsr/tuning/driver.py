"""`tune`: weigh the hints, then calibrate, then choose the thresholds. Each rests on the last."""

import traceback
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
from ..pipeline import SkipChainRecognizer, find_recognizer
from ..pipeline.cover import Cover
from ..pipeline.hints import Hint, NameList, UpstreamSpans
from ..pipeline.learnt import Learnt, Tuning
from ..training.calibration import fit_logistic
from ..training.name_lists import NameFile, Names, NamesByLabel, by_label, tokenise_names
from . import checks
from .dev_set import DevSet, Verdicts
from .promises import precision_threshold, recall_threshold
from .weights import f1, weigh_hint

_FEW_PREDICTIONS = 100


class _Job(NamedTuple):
    recall: Mapping[str, float]
    precision: Mapping[str, float]
    lists: list[tuple[str, Names]]
    span_keys: list[str]
    label_map: Mapping[str, str]
    raw_text: bool
    held_out: bool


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
    names: NamesByLabel = (),
    spans: Iterable[str] = (),
    label_map: Mapping[str, str] | None = None,
    raw_text: bool = False,
    held_out: bool = False,
) -> TuningReport:
    """Fit the pipeline's `nsr_ner` to labelled data that it was not trained on, in place.

    dev: Gold Docs or Examples, or a file or folder. The confidence is always recalibrated on it.
    recall: By label, the share of the entities that `doc.spans["nsr_cover"]` is to cover.
    precision: By label, the share of the entities in `doc.ents` that are to be right.
    names: By label, known names or a file of them, to be weighed as evidence.
    spans: Keys of `doc.spans` that earlier components fill, to be weighed likewise.
    label_map: The data's names for the model's labels, such as `{"PERSON": "PER"}`.
    raw_text: Give the pipeline plain strings, and not the data's tokens and sentences.
    held_out: The model was not trained on `dev`, although it knows most of its names.
    RAISES (ValueError): If the data cannot bear out a promise. The pipeline is then unchanged.
    """
    pipe = find_recognizer(nlp)
    lists = by_label(names)
    keys = [spans] if isinstance(spans, str) else list(spans)
    job = _Job(recall or {}, precision or {}, lists, keys, label_map or {}, raw_text, held_out)
    # The caller's Docs must be made before the zone, whose words are forgotten at its end.
    source = dev if isinstance(dev, str | Path) else list(dev)
    with nlp.memory_zone():
        try:
            return _tune(nlp, pipe, source, job)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # They hold Docs that end with the zone.
            raise


def _tune(
    nlp: Language, pipe: SkipChainRecognizer, dev: str | Path | list[Doc | Example], job: _Job
) -> TuningReport:
    recall, precision, lists, keys, label_map, raw_text, held_out = job
    learnt = pipe.tagger.learnt  # An untrained recogniser has no tagger.
    items = read_docs(dev, nlp) if isinstance(dev, str | Path) else dev
    gold = checks.fully_annotated(x.reference if isinstance(x, Example) else x for x in items)
    wanted = [*recall, *precision, *(label for label, _ in lists)]
    choice = checks.shared_labels(pipe.labels, gold, label_map, wanted)
    checks.check_shares("recall", recall, choice)
    checks.check_shares("precision", precision, choice)
    if not held_out:
        checks.refuse_training_data(pipe, gold, choice)
    data = DevSet(nlp, pipe, gold, choice, raw_text)
    candidates = [_list_hint(nlp, data, *pair) for pair in lists]
    candidates += _span_hints(data, keys)
    # A promise must hold on plain strings too, which is what the pipeline will be given.
    views = [data]
    if (recall or precision) and not raw_text:
        views.append(DevSet(nlp, pipe, gold, choice, raw_text=True))

    verdicts = data.judge(data.search(Tuning(), "Labelling"))
    hints: list[Hint] = []
    hint_reports = []
    for evidence in candidates:
        hint, report, verdicts = _weigh(data, hints, evidence, verdicts)
        hints += [hint] if hint.weight else []
        hint_reports.append(report)
    calibrated = learnt.with_tuning(Tuning()).with_calibration(_calibration(learnt, verdicts))
    leasts, precisions = _promise_precisions(views, hints, calibrated, precision)
    covers, recalls = _promise_recalls(views, hints, recall)
    pipe.learnt = calibrated.with_tuning(Tuning(hints, leasts, covers))
    if learnt.tuning:
        _notice("The pipeline's earlier name lists and promises are replaced by these.")
    return TuningReport(sorted(choice.labels or ()), hint_reports, precisions, recalls)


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
        if not (shared := [label for label in labels if data.choice.name_of(label)]):
            raise ValueError(
                f"No component before '{data.pipe.name}' puts spans with one of the labels "
                f"{', '.join(sorted(data.choice.labels or ()))} in doc.spans[{key!r}]. Check the "
                "key and their labels, and the order of the pipeline."
            )
        for label in shared:
            hint = Hint(UpstreamSpans(key, label), data.model_labels(label), 0)
            yield _Evidence(f"doc.spans[{key!r}]", label, [hint])


def _weigh(
    data: DevSet, hints: list[Hint], evidence: _Evidence, before: Verdicts
) -> tuple[Hint, HintReport, Verdicts]:
    source, label, forms = evidence
    hint, after = weigh_hint(data, hints, forms, before)
    matches, weight = data.count_matches(hint), hint.weight
    if not weight:
        _notice(
            f"For {label}, {source} gets no weight and is left out: it matches "
            f"{count(matches, 'time')} in the development data, and brings no clear gain there."
        )
    gain = f1(data, after) - f1(data, before)
    return hint, HintReport(source, label, matches, weight, gain), after


def _calibration(learnt: Learnt, verdicts: Verdicts) -> list[float]:
    if not (n := len(verdicts.right)):
        raise ValueError(
            "The model finds no entity that the development data can judge, so there is nothing "
            "to calibrate on. Give more documents, with all their entities labelled."
        )
    if n < _FEW_PREDICTIONS:
        _notice(f"The confidence is calibrated on only {count(n, 'entity')}, so it stays rough.")
    return fit_logistic(verdicts.evidence, verdicts.right, learnt.calibration)


def _promise_precisions(
    views: list[DevSet], hints: list[Hint], learnt: Learnt, shares: Mapping[str, float]
) -> tuple[dict[str, float], list[PrecisionReport]]:
    if not shares:
        return {}, []
    data, pipe, reports = views[0], views[0].pipe, []
    leasts: dict[str, float] = {}
    verdicts = [view.judge(view.search(Tuning(hints), "Labelling")) for view in views]
    for label, share in shares.items():
        name = data.choice.name_of(label)
        found = [each.mentions(name, learnt, pipe.min_confidence) for each in verdicts]
        with _promising("precision", label, share):
            least = precision_threshold(found, share)
        leasts |= dict.fromkeys(data.model_labels(label), least)
        kept = found[0].scores >= least
        measured = float(found[0].right[kept].mean())
        reports.append(PrecisionReport(label, share, least, measured, float(kept.mean())))
    return leasts, reports


def _promise_recalls(
    views: list[DevSet], hints: list[Hint], shares: Mapping[str, float]
) -> tuple[list[Cover], list[RecallReport]]:
    if not shares:
        return [], []
    data = views[0]
    covers, reports = [Cover(label, data.model_labels(label), 0) for label in shares], []
    tuning = Tuning(hints, covers=tuple(covers))
    marginals = [view.search(tuning, "Finding the cover").marginals for view in views]
    for k, (label, share) in enumerate(shares.items()):
        gold = [v.gold_mentions(label, m[:, k]) for v, m in zip(views, marginals, strict=True)]
        with _promising("recall", label, share):
            threshold = recall_threshold(gold, share)
        covers[k] = replace(covers[k], threshold=threshold)
        measured = float(np.mean(gold[0].scores >= threshold))
        covered = data.share_of_words(marginals[0][:, k] >= threshold)
        reports.append(RecallReport(label, share, measured, covered))
    return covers, reports


@contextmanager
def _promising(kind: str, label: str, share: float) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot promise a {kind} of {share:g} for {label}: {error}.") from None


def _notice(message: str) -> None:
    warnings.warn(message, stacklevel=2)
