"""`--map` and `--labels`: reading them, and suggesting them."""

import shlex
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

import typer

from ..evaluation import Evaluation
from ..evaluation.labels import LabelChoice, split_labels
from ..training.name_lists import NameFile
from .messages import notify

Map = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="A=B,...", help="Take one label for another: PERSON=PER,GPE=LOC."
    ),
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--labels", metavar="A,B,...", help="Score only these labels: PER,ORG."),
]


def split_pair(flag: str, item: str, example: str) -> tuple[str, str]:
    left, _, right = (part.strip() for part in item.partition("="))
    if not left or not right:
        raise ValueError(f"{flag} has {item!r}, which is no pair. Write it as {flag} {example}.")
    return left, right


def read_map(values: list[str] | None, known: Collection[str] = ()) -> dict[str, str]:
    label_map: dict[str, str] = {}
    for item in split_items(values, known):
        old, new = split_pair("--map", item, "PERSON=PER,GPE=LOC")
        if "=" in new:
            raise ValueError(f"--map has {item!r}. Put a comma between two pairs.")
        if label_map.setdefault(old, new) != new:
            raise ValueError(f"--map takes {old} for both {label_map[old]} and {new}. Choose one.")
    return label_map


def read_choice(
    label_map: list[str] | None, labels: list[str] | None, known: Collection[str] = ()
) -> LabelChoice:
    """`known` are the labels of the data and the pipelines, which may hold commas."""
    chosen = split_items(labels, known)
    if labels and not chosen:
        raise ValueError("--labels is empty. Write it as --labels PER,ORG.")
    return LabelChoice(read_map(label_map, known), chosen or None)


def read_lists(values: list[str] | None, encoding: str | None) -> list[tuple[str, NameFile]]:
    pairs = [split_pair("--names", item, "ORG=firms.txt") for item in values or ()]
    # No shell expands a tilde after an equals sign.
    return [(label, NameFile(Path(file).expanduser(), encoding)) for label, file in pairs]


def split_items(values: list[str] | None, known: Collection[str] = ()) -> list[str]:
    """The items of a repeatable flag that also takes a list."""
    return split_labels(values or (), known)


def notify_of_unused_labels(choice: LabelChoice, *evaluations: Evaluation) -> None:
    """A misspelt label would otherwise change the scores in silence."""
    seen = {label for evaluation in evaluations for label in evaluation.labels_seen}
    unused = {
        "--map": choice.label_map.keys() - seen,
        "--labels": (choice.labels or set()) - set(map(choice.name_of, seen)),
    }
    for flag, labels in unused.items():
        if labels:
            notify(
                f"Notice: {flag} names {_join(labels)}, which no gold or predicted entity has. "
                f"They have: {_join(seen)}."
            )


def notify_of_foreign_labels(evaluation: Evaluation, model: str, choice: LabelChoice) -> None:
    counts = evaluation.per_type
    if others := set(filter(None, map(choice.name_of, evaluation.labels_seen))) - counts.keys():
        notify(f"Notice: Not scored, as the gold data says nothing of them: {_join(others)}.")
    if not (foreign := [label for label in counts if not counts[label].gold]):
        return
    notify(
        f"Notice: {model} predicts labels that the gold data does not have, and they count "
        f"as errors: {_join(foreign)}."
    )
    if 2 * sum(counts[label].predicted for label in foreign) >= evaluation.overall.predicted:
        matches = evaluation.likely_matches()
        shared = {label for label in counts if counts[label].gold and counts[label].predicted}
        flags = map_flag({**choice.label_map, **matches}) if matches else []
        if labels := shared | set(matches.values()):
            flags += ["--labels", ",".join(sorted(labels))]
        notify(
            f"Notice: The labels of {model} and of the gold data hardly overlap. --map takes one "
            "label for another, and --labels scores only some."
            + (f" Try: {shlex.join(flags)}" if flags else "")
        )


def map_flag(label_map: dict[str, str]) -> list[str]:
    return ["--map", ",".join(map("=".join, sorted(label_map.items())))]


def _join(labels: Iterable[str]) -> str:
    return ", ".join(repr(label) if "," in label else label for label in sorted(labels))
