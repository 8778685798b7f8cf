"""Train and score runs of runs.py, and write the table against `ner` into docs/benchmarks.md.

Convert the corpora first: spacy project run reproduce-data
"""

import statistics
from typing import Annotated

import typer

from .measuring import publish
from .runs import BENCHMARKS, CORPORA, RUNS
from .scoring import Result, f1, results, summary, train_and_score


def seconds_to_reach(runs: list[Result], peers: list[Result]) -> str:
    """CPU seconds of training until the development F1 first equals the best of the peer's."""
    target = max(point[2] for peer in peers for point in peer["curve"])
    times = [next((t for _, t, f, *_ in run["curve"] if f >= target), None) for run in runs]
    return "never" if None in times else f"{statistics.mean(times):.0f} s"


def table() -> list[list[str]]:
    rows = [["System", "Seeds", "Dev F1", "Test F1", "Calibration error", "AUROC", "Time to `ner`"]]
    for name, (first, *_) in sorted(BENCHMARKS.items()):
        if runs := results(name):
            confidence = [summary(runs, "test", key) for key in ("error", "auroc")]
            peers = results(f"{first.corpus}-ner") or results(f"{first.corpus}-ner-no-copies")
            time = seconds_to_reach(runs, peers) if peers and "no-copies" not in name else ""
            scores = f1(runs, "dev"), f1(runs, "test")
            rows.append([f"`{name}`", str(len(runs)), *scores, *confidence, time])
    return rows


def search_table() -> list[list[str]]:
    rows = [
        ["Corpus", "Documents proved", "Worst fifth of the confidence", "Dev F1 lost to integers"]
    ]
    for corpus in sorted(CORPORA):
        for run in results(f"{corpus}-nsr")[:1]:
            proved, lost = run["proved"], 100 * (run["dev"]["float_f1"] - run["dev"]["f1"])
            cells = (
                f"{proved[0]} of {proved[1]}",
                f"{run['test']['worst_fifth']:.3f}",
                f"{round(lost, 2) + 0.0:.2f}",
            )
            rows.append([f"`{corpus}`", *cells])
    return rows


def main(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """With no NAMES, only write the table. A run that has a model is not trained again."""
    if unknown := set(names or []) - set(RUNS):
        raise typer.BadParameter(f"no run is called {min(unknown)}. There are: {', '.join(RUNS)}.")
    for name in names or []:
        train_and_score(name)
    publish("benchmarks.md", "accuracy", table())
    publish("benchmarks.md", "search", search_table())


if __name__ == "__main__":
    typer.run(main)
