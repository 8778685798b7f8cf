"""`spacy-nsr evaluate`: score any spaCy pipeline against annotated data."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from ..corpus import atomic_write, read_docs
from ..evaluation import Counts, Evaluation
from ..evaluation.conlleval import conlleval_lines
from ..evaluation.predictions import Prediction, predict
from .messages import show
from .pipelines import Code, GpuId, import_code, load_pipeline
from .reader_flags import with_reader_flags
from .scoring import (
    Gold,
    JsonOutput,
    RawText,
    notify_of_caveats,
    percentages,
    print_table,
    refuse_to_overwrite,
    with_progress,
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
    gpu_id: GpuId = -1,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Score a pipeline's entities by exact extent and label, as conlleval does.

    \b
    Example:
      spacy-nsr evaluate training/model-best test.conll --output scores.json
    """
    import_code(code)
    refuse_to_overwrite(gold, output, conlleval)
    # The outputs are opened first, so that a bad path fails before the slow part.
    with ExitStack() as stack:
        json_file = stack.enter_context(atomic_write(output)) if output else None
        tags_file = stack.enter_context(atomic_write(conlleval)) if conlleval else None
        nlp = load_pipeline(model, gpu_id)
        predictions = predict(nlp, read_docs(gold, nlp, **read_options), raw_text)
        if tags_file:
            predictions = _written(predictions, tags_file)
        evaluation = Evaluation(with_progress(predictions, "Scoring"))
        if json_file:
            write_json(evaluation.to_json(), json_file)
    notify_of_caveats(evaluation, model)
    _print(evaluation)


def _written(predictions: Iterable[Prediction], file: IO[str]) -> Iterator[Prediction]:
    for prediction in predictions:
        file.writelines(conlleval_lines(prediction))
        yield prediction


def _row(name: str, counts: Counts) -> list[str]:
    numbers = (counts.gold, counts.predicted, counts.correct)
    return [name, *percentages(counts), *(f"{n:,}" for n in numbers)]


def _print(evaluation: Evaluation) -> None:
    print_table(
        ["", "Precision", "Recall", "F1", "Gold", "Predicted", "Correct"],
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
