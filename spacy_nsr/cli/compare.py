"""`spacy-nsr compare`: is one pipeline really better than another?"""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from ..corpus import read_docs
from ..evaluation import Comparison, Counts, Evaluation
from ..evaluation import compare as compare_counts
from ..evaluation.comparison import DEFAULT_RESAMPLES
from ..evaluation.predictions import predict
from ..loading import import_code, load_pipeline
from ..progress import with_progress
from .label_flags import Labels, Map, notify_of_unused_labels, read_choice
from .messages import notify, show
from .options import Code, Force, GpuId
from .reader_flags import with_reader_flags
from .scoring import (
    Gold,
    JsonOutput,
    RawText,
    headings,
    known_labels,
    notify_of_caveats,
    open_output,
    percentages,
    print_table,
    refuse_to_overwrite,
    write_json,
)

FEW_DOCUMENTS = 20


@with_reader_flags
def compare(
    a: Annotated[str, typer.Argument(help="Any spaCy pipeline, such as the one in use.")],
    b: Annotated[str, typer.Argument(help="The pipeline to set against it.")],
    gold: Gold,
    output: JsonOutput = None,
    raw_text: RawText = False,
    label_map: Map = None,
    labels: Labels = None,
    resamples: Annotated[
        int, typer.Option(min=100, help="Resamples for the interval and for the test.")
    ] = DEFAULT_RESAMPLES,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the resampling.")] = 0,
    force: Force = False,
    gpu_id: GpuId = -1,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Score two pipelines, and test whether their F1 differs by more than chance.

    \b
    Example:
      spacy-nsr compare old/model-best new/model-best test.conll
    """
    import_code(code)
    refuse_to_overwrite(gold, output)
    with open_output(output, force) as json_file:
        pipelines = [load_pipeline(name, gpu_id) for name in (a, b)]
        docs = list(read_docs(gold, pipelines[0], **read_options))
        choice = read_choice(label_map, labels, known_labels(docs, *pipelines))
        first, second = (
            Evaluation(
                with_progress(predict(nlp, docs, raw_text, choice), f"Scoring {side}", len(docs))
            )
            for side, nlp in zip("AB", pipelines, strict=True)
        )
        comparison = compare_counts(
            first.per_document, second.per_document, resamples=resamples, seed=seed
        )
        if json_file:
            results = {"a": first.to_json(), "b": second.to_json(), **asdict(comparison)}
            write_json(results, json_file)

    notify_of_caveats(first, a, choice)
    notify_of_caveats(second, b, choice)
    notify_of_unused_labels(choice, first, second)
    if len(docs) < FEW_DOCUMENTS:
        notify(
            f"Notice: The interval and the test resample whole documents, and {gold} has only "
            f"{len(docs)}. Use more, or cut a column file with --split-every N."
        )
    show(f"A: {a}", f"B: {b}", "")
    _print_scores(first, second)
    _print_comparison(comparison, headings(first)[-1], len(docs))


def _print_scores(a: Evaluation, b: Evaluation) -> None:
    print_table(
        ["", *headings(a)],
        [["A", *percentages(a.overall)], ["B", *percentages(b.overall)]],
    )
    parts = [
        (label, a.per_type.get(label, Counts()), b.per_type.get(label, Counts()))
        for label, counts in a.per_type.items()
        if counts.gold
    ]
    parts += [
        ("Repeated mentions", a.repeated, b.repeated),
        ("Single mentions", a.single, b.single),
    ]
    print_table(
        [headings(a)[-1], "A", "B", "B - A"],
        [
            [name, f"{100 * x.f1:.2f}", f"{100 * y.f1:.2f}", f"{100 * (y.f1 - x.f1):+.2f}"]
            for name, x, y in parts
        ],
    )


def _print_comparison(comparison: Comparison, measure: str, n_docs: int) -> None:
    show(f"Difference in {measure}, B - A: {100 * comparison.difference:+.2f}")
    if comparison.interval is None:
        show("One document gives no interval and no test.")
        return
    low, high = comparison.interval
    show(f"95% bootstrap interval: {100 * low:+.2f} to {100 * high:+.2f}")
    show(f"Paired permutation test over {n_docs:,} documents: p = {comparison.p_value:.4g}")
