"""`spacy-nsr tune`: fit a trained model to a job, with no training."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.language import Language
from spacy.tokens import Doc

from .. import tuning
from ..corpus import read_docs
from ..evaluation import Scores
from ..evaluation.labels import LabelChoice, labels_of
from ..evaluation.predictions import predict
from ..loading import import_code, load_pipeline
from ..output import write_pipeline
from ..pipeline import find_recognizer
from ..progress import with_progress
from ..tuning.promises import CERTAINTY
from .label_flags import Map, read_lists, read_map, split_items, split_pair
from .messages import notify, show
from .options import Code, Force, GpuId
from .reader_flags import with_reader_flags
from .scoring import RawText, headings, known_labels, percentages, print_table


def _repeatable(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{help} Repeatable.")


@with_reader_flags
def tune(
    model: Annotated[str, typer.Argument(help="A pipeline with nsr_ner. It is not changed.")],
    dev: Annotated[Path, typer.Argument(help="Annotated data that it was not trained on.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The tuned pipeline's folder.")],
    recall: Annotated[
        list[str] | None, _repeatable("LABEL=SHARE", "Cover this share in doc.spans['nsr_cover'].")
    ] = None,
    precision: Annotated[
        list[str] | None,
        _repeatable("LABEL=SHARE", "Keep only entities that are right this often."),
    ] = None,
    names: Annotated[
        list[str] | None, _repeatable("LABEL=FILE", "Known names, one on each line, as evidence.")
    ] = None,
    spans: Annotated[
        list[str] | None, _repeatable("KEY", "An earlier component's doc.spans[KEY] as evidence.")
    ] = None,
    label_map: Map = None,
    raw_text: RawText = False,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="DEV is new to the model, though its names are not.")
    ] = False,
    force: Force = False,
    gpu_id: GpuId = -1,
    code: Code = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Recalibrate a model on your data, promise a recall or precision, or add name lists.

    \b
    Example:
      spacy-nsr tune model/ dev.conll --output tuned/ --recall PER=0.99 --names ORG=firms.txt
    """
    lists = read_lists(names, read_options.get("encoding"))
    import_code(code)
    nlp = load_pipeline(model, gpu_id)
    pipe = find_recognizer(nlp)
    _refuse_overlap(output, nlp.path, dev, *(file.path for _, file in lists))
    with write_pipeline(output, nlp.component_names, force=force) as draft:
        nlp.to_disk(draft)  # now, while its vocabulary has no word of the data
        docs = list(read_docs(dev, nlp, **read_options))
        known = known_labels(docs, nlp)
        renames = read_map(label_map, known)
        recalls = _read_shares("--recall", recall, known)
        precisions = _read_shares("--precision", precision, known)
        choice = _shared_labels(set(pipe.labels), labels_of(docs), renames)
        before = _score(nlp, docs, raw_text, choice)
        report = tuning.tune(
            nlp,
            docs,
            recall=recalls,
            precision=precisions,
            names=lists,
            spans=spans or (),
            label_map=renames,
            raw_text=raw_text,
            held_out=held_out,
        )
        pipe.to_disk(draft / pipe.name, exclude=["vocab"])
        after = _score(nlp, docs, raw_text, choice)
    _print_scores(before, after)
    _print_report(report, dev)
    show(f"Wrote {output}")


def _refuse_overlap(output: Path, *inputs: Path | None) -> None:
    for source in filter(None, inputs):
        ours, theirs = output.resolve(), source.resolve()
        if ours.is_relative_to(theirs) or theirs.is_relative_to(ours):
            raise ValueError(f"{output} overlaps the input {source}. Choose another --output.")


def _read_shares(flag: str, values: list[str] | None, known: set[str]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for item in split_items(values, known):
        label, share = split_pair(flag, item, "PER=0.99")
        if label in shares:
            raise ValueError(f"{flag} has {label} twice. Choose one share.")
        try:
            shares[label] = float(share)
        except ValueError:
            raise ValueError(f"{flag} has {item!r}. Write the share as in PER=0.99.") from None
    return shares


def _shared_labels(own: set[str], gold: set[str], renames: Mapping[str, str]) -> LabelChoice:
    if unknown := renames.keys() - own - gold:
        notify(f"Notice: --map names {', '.join(sorted(unknown))}, which neither side has.")
    own, gold = ({renames.get(label, label) for label in side} for side in (own, gold))
    if own & gold and own != gold:
        notify(
            f"Notice: Only the labels that both sides have count: {', '.join(sorted(own & gold))}. "
            f"The others are {', '.join(sorted(own ^ gold))}; if two mean the same, give --map."
        )
    return LabelChoice(renames, own & gold)


def _score(nlp: Language, docs: Sequence[Doc], raw_text: bool, choice: LabelChoice) -> Scores:
    return Scores(with_progress(predict(nlp, docs, raw_text, choice), "Scoring", len(docs)))


def _print_scores(before: Scores, after: Scores) -> None:
    def row(name: str, scores: Scores) -> list[str]:
        confidence = scores.reliability
        error = f"{confidence.calibration_error:.3f}" if confidence else ""
        return [name, *percentages(scores.overall), error]

    header = ["", *headings(before), "Calibration error"]
    print_table(header, [row("Before", before), row("After", after)])


def _print_report(report: tuning.TuningReport, dev: Path) -> None:
    if report.hints:
        print_table(
            ["Evidence", "Label", "Matches", "Weight", "Gain in F1"],
            [
                [source, label, f"{matches:,}", f"{weight:g}", f"{100 * gain:+.2f}"]
                for source, label, matches, weight, gain in report.hints
            ],
        )
    for label, promised, least, measured, kept in report.precisions:
        show(
            f"Promise: at least {100 * promised:g}% of the {label} entities that the model "
            f"finds are right. Here {measured:.2%} are, among the {kept:.1%} with a "
            f"confidence of {least:.4f} or more."
        )
    for label, promised, measured, covered in report.recalls:
        show(
            f"Promise: doc.spans['nsr_cover'] covers at least {100 * promised:g}% of the {label} "
            f"entities, whole. Here it covers {measured:.2%}, with {covered:.1%} of the tokens."
        )
    if report.precisions or report.recalls:
        show(
            f"Each promise holds {CERTAINTY:.0%} of the time, over as many new documents as {dev} "
            "has or more, if they are of the same kind and the model was trained on neither. It "
            "says nothing of any one document.",
            "",
        )
