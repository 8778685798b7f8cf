"""Train and score runs of runs.py, and write the table against `ner` into docs/benchmarks.md.

Convert the corpora first: spacy project run reproduce-data
"""

from typing import Annotated

import typer

from .measuring import publish
from .paper_tables import gain, repeated_gain
from .runs import BENCHMARKS, CHAIN_CORPORA, CORPORA, RUNS
from .scoring import f1, results, summary, train_and_score


def table() -> list[list[str]]:
    rows = [["System", "Seeds", "Dev F1", "Test F1", "Calibration error", "AUROC"]]
    for name in sorted(BENCHMARKS):
        if runs := results(name):
            confidence = [summary(runs, "test", key) for key in ("error", "auroc")]
            scores = f1(runs, "dev"), f1(runs, "test")
            rows.append([f"`{name}`", str(len(runs)), *scores, *confidence])
    return rows


def skip_table() -> list[list[str]]:
    rows = [["Gain from skip edges", "Seeds", "Dev F1", "Test F1", "Repeated names"]]
    for corpus in sorted(CHAIN_CORPORA):
        chain, skips = (results(f"{corpus}-nsr-wide{end}") for end in ("-chain", ""))
        gains = gain(chain, skips, "dev"), gain(chain, skips), repeated_gain(chain, skips)
        rows.append([f"`{corpus}`", str(len(chain)), *gains])
    return rows


def search_table() -> list[list[str]]:
    rows = [["Corpus", "Documents proved", "Largest gap in confidence", "Dev F1 lost to integers"]]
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
    """With no NAMES, only write the table. A run that was begun goes on."""
    if unknown := set(names or []) - set(RUNS):
        raise typer.BadParameter(f"no run is called {min(unknown)}. There are: {', '.join(RUNS)}.")
    for name in names or []:
        train_and_score(name)
    publish("benchmarks.md", "accuracy", table())
    publish("benchmarks.md", "skip-edges", skip_table())
    publish("benchmarks.md", "search", search_table())


if __name__ == "__main__":
    typer.run(main)
