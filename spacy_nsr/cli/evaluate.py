"""`spacy-nsr evaluate`: score any spaCy pipeline against annotated data."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Annotated, Any

import typer
from spacy.tokens import Doc

from ..corpus import read_docs
from ..evaluation import Counts, Evaluation
from ..evaluation.conlleval import conlleval_lines
from ..evaluation.labels import LabelChoice
from ..evaluation.mistakes import CONFIDENT, KINDS, WRONG_LABEL, Mistake, Mistakes
from ..evaluation.predictions import Prediction, predict
from ..loading import import_code, load_pipeline
from ..progress import with_progress
from .label_flags import Labels, Map, notify_of_unused_labels, read_choice
from .messages import show
from .options import Code, Force, GpuId
from .reader_flags import with_reader_flags
from .scoring import (
    Gold,
    JsonOutput,
    Limit,
    RawText,
    headings,
    known_labels,
    notify_of_caveats,
    open_output,
    percentages,
    print_rest,
    print_table,
    refuse_to_overwrite,
    write_json,
)


@with_reader_flags
def evaluate(
    model: Annotated[str, typer.Argument(help="Any spaCy pipeline: a folder or a package.")],
    gold: Gold,
    output: JsonOutput = None,
    conlleval: Annotated[
        Path | None, typer.Option(help="Also write the tags here, in conlleval's input format.")
    ] = None,
    raw_text: RawText = False,
    label_map: Map = None,
    labels: Labels = None,
    limit: Limit = 5,
    force: Force = False,
    gpu_id: GpuId = -1,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Score a pipeline's entities as conlleval does, and sum up its mistakes.

    \b
    Example:
      spacy-nsr evaluate training/model-best test.conll --output scores.json
    """
    import_code(code)
    refuse_to_overwrite(gold, output, conlleval)
    with open_output(output, force) as json_file, open_output(conlleval, force) as tags_file:
        nlp = load_pipeline(model, gpu_id)
        docs: Iterable[Doc] = read_docs(gold, nlp, **read_options)
        choice = LabelChoice()
        if label_map or labels:
            docs = list(docs)
            choice = read_choice(label_map, labels, known_labels(docs, nlp))
        predictions = predict(nlp, docs, raw_text, choice)
        if tags_file:
            predictions = _written(predictions, tags_file)
        evaluation = Evaluation(with_progress(predictions, "Scoring"))
        if json_file:
            write_json(evaluation.to_json(), json_file)
    notify_of_caveats(evaluation, model, choice)
    notify_of_unused_labels(choice, evaluation)
    _print(evaluation)
    _print_mistakes(evaluation.mistakes, limit)


def _written(predictions: Iterable[Prediction], file: IO[str]) -> Iterator[Prediction]:
    for prediction in predictions:
        file.writelines(conlleval_lines(prediction))
        yield prediction


def _row(name: str, counts: Counts) -> list[str]:
    numbers = (counts.gold, counts.predicted, counts.correct)
    return [name, *percentages(counts), *(f"{n:,}" for n in numbers)]


def _print(evaluation: Evaluation) -> None:
    print_table(
        ["", *headings(evaluation), "Gold", "Predicted", "Correct"],
        [
            _row("All entities", evaluation.overall),
            *(_row(f"  {label}", counts) for label, counts in evaluation.per_type.items()),
            _row("Repeated mentions", evaluation.repeated),
            _row("Single mentions", evaluation.single),
        ],
    )
    show(f"Documents: {len(evaluation.per_document):,}; tokens: {evaluation.n_tokens:,}")
    show(
        "Names labelled inconsistently within a document: "
        f"{evaluation.inconsistent_predicted:,} ({evaluation.inconsistent_gold:,} in the gold data)"
    )
    if reliability := evaluation.reliability:
        auroc = "undefined" if reliability.auroc is None else f"{reliability.auroc:.3f}"
        show(f"Confidence: calibration error {reliability.calibration_error:.3f}, AUROC {auroc}")


def _print_mistakes(mistakes: Mistakes, limit: int) -> None:
    for kind in KINDS:
        show("", f"{kind.replace('_', ' ').capitalize()}: {mistakes.total(kind):,}")
        if kind == WRONG_LABEL and mistakes.confusions:
            pairs = mistakes.confusions.most_common(limit or None)
            show("  " + ", ".join(f"{n:,} x {gold} as {found}" for (gold, found), n in pairs))
        cases = mistakes.commonest(kind)
        for mistake, n in cases[: limit or None]:
            show(f"  {n:,} x {_describe(mistake)}", f"      {mistakes.places[mistake][0]}")
        print_rest(len(cases), limit)
    if confident := mistakes.confident:
        show(
            "",
            f"Disagreements with a confidence of {CONFIDENT} or more, where the gold data may "
            f"be wrong: {len(confident):,}",
        )
        for confidence, mistake, place in confident[: limit or None]:
            show(f"  {confidence:.3f} {_describe(mistake)}", f"      {place}")
        print_rest(len(confident), limit)


def _describe(mistake: Mistake) -> str:
    gold = ", ".join(f"[{text}] {label}" for text, label in mistake.gold)
    if not mistake.predicted:
        return gold
    return f"[{mistake.predicted.text}] {mistake.predicted.label}; gold: {gold or 'nothing'}"
