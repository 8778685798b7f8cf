"""`spacy-nsr inspect`: what an annotated corpus holds, and whether skip edges suit it."""

import statistics
from collections.abc import Sequence
from typing import Annotated, Any

import spacy
import typer

from ..corpus import read_docs
from ..evaluation.inspection import Disagreement, Inspection
from ..evaluation.places import Place
from ..loading import load_pipeline
from ..progress import with_progress
from ..text.tokenizer import TOKENIZER
from .messages import show
from .reader_flags import with_reader_flags
from .scoring import Gold, Limit, print_rest, print_table

# Rules of thumb for the verdict on skip edges.
FEW_REPEATS = 0.1
LOW_AGREEMENT = 0.7


@with_reader_flags
def inspect(
    data: Gold,
    lang: Annotated[
        str | None, typer.Option("--lang", "-l", help="Use spaCy's tokenizer for this language.")
    ] = None,
    limit: Limit = 10,
    *,
    read_options: dict[str, Any],
) -> None:
    """Describe annotated data: sizes, labels, skip edges and inconsistent names.

    \b
    Example:
      spacy-nsr inspect train.conll
    """
    ours = {"nlp": {"tokenizer": {"@tokenizers": TOKENIZER}}}  # as in a pipeline from `train`
    nlp = load_pipeline(f"blank:{lang}") if lang else spacy.blank("xx", config=ours)
    docs = with_progress(read_docs(data, nlp, **read_options), "Reading")
    inspection = Inspection(docs, nlp.tokenizer)
    _print_sizes(inspection)
    _print_skip_edges(inspection)

    disagreements = inspection.disagreements
    show(f"Names labelled inconsistently within a document: {len(disagreements):,}")
    for disagreement in disagreements[: limit or None]:
        _print_disagreement(disagreement, every_place=not limit)
    print_rest(len(disagreements), limit)

    lost, whose = inspection.lost_to_tokenisation, f"--lang {lang}" if lang else TOKENIZER
    show(
        "",
        f"Entities lost to tokenisation in plain text ({whose}): "
        f"{len(lost):,} of {inspection.n_annotated_entities:,}",
    )
    _print_places(lost, limit)
    if glued := inspection.with_glued_punctuation:
        show("", f"Entities that end in punctuation which the tokenizer splits off: {len(glued):,}")
        _print_places(glued, limit)


def _print_places(places: Sequence[Place], limit: int) -> None:
    for place in places[: limit or None]:
        show(f"  {place}")
    print_rest(len(places), limit)


def _print_sizes(inspection: Inspection) -> None:
    print_table(
        ["", "Count", "Shortest", "Median", "Longest"],
        [
            _lengths("Documents", inspection.document_lengths),
            _lengths("Sentences", inspection.sentence_lengths),
            _lengths("Entities", inspection.entity_lengths),
        ],
    )
    show(f"Tokens: {sum(inspection.document_lengths):,} (lengths are in tokens)")
    if inspection.n_unknown_tokens:
        show(f"Tokens without annotation: {inspection.n_unknown_tokens:,}")
    if inspection.n_without_sentences:
        show(f"Documents without sentence boundaries: {inspection.n_without_sentences:,}")
    show()
    if total := inspection.labels.total():
        print_table(
            ["Label", "Entities", "Share"],
            [[label, f"{n:,}", f"{n / total:.1%}"] for label, n in inspection.labels.most_common()],
        )


def _lengths(name: str, lengths: Sequence[int]) -> list[str]:
    if not lengths:
        return [name, "0", "", "", ""]
    figures = len(lengths), min(lengths), statistics.median_low(lengths), max(lengths)
    return [name, *(f"{figure:,}" for figure in figures)]


def _print_skip_edges(inspection: Inspection) -> None:
    edges = inspection.skip_edges_per_document
    show(
        f"Skip edges: {sum(edges):,} by the default rule (at most {max(edges, default=0):,} in a "
        f"document), {inspection.n_all_pairs:,} by the all-pairs rule"
    )
    n_entities = len(inspection.entity_lengths)
    if n_entities:
        show(
            f"Repeated mentions: {inspection.n_repeated_mentions:,} of {n_entities:,} entities "
            f"({inspection.n_repeated_mentions / n_entities:.1%}); the default rule links "
            f"{inspection.n_linked_mentions:,} of them"
        )
    if inspection.agreement is not None:
        n_names = inspection.n_repeated_names
        show(
            f"Repeated names that agree in label: {n_names - len(inspection.disagreements):,} "
            f"of {n_names:,} ({inspection.agreement:.1%})"
        )
    show(f"Will skip edges help? {_verdict(inspection)}", "")


def _verdict(inspection: Inspection) -> str:
    n_entities = len(inspection.entity_lengths)
    if not n_entities:
        return "Cannot say: the data has no entities."
    if inspection.n_repeated_mentions < FEW_REPEATS * n_entities:
        return "Hardly: few names repeat within a document. Are the documents whole?"
    if inspection.n_linked_mentions < inspection.n_repeated_mentions / 2:
        return (
            "Not by the default rule, which passes over numbers and stop words, and so over most "
            "repeats here. "
            "Choose another `skip_edges` rule."
        )
    if inspection.agreement is not None and inspection.agreement < LOW_AGREEMENT:
        return "Doubtful: repeated names often differ in label. Check the cases below."
    return "They can: names repeat within documents, and mostly keep their label."


def _print_disagreement(disagreement: Disagreement, every_place: bool) -> None:
    by_label = disagreement.places_by_label
    counts = ", ".join(f"{len(places)} x {label}" for label, places in by_label.items())
    show(f"  {disagreement.name}: {counts}")
    width = max(map(len, by_label))
    for label, places in by_label.items():
        for place in places if every_place else places[:1]:
            show(f"    {label:{width}}  {place}")
