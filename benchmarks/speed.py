"""Prediction speed of pipelines against each other, from raw text, on one core and on two.

Writes a table into docs/benchmarks.md and, with --plot, F1 against speed.
"""

import statistics
from pathlib import Path

import spacy
import torch
import typer
from matplotlib.figure import Figure
from spacy.language import Language
from thinc.api import NumpyOps, set_current_ops
from threadpoolctl import threadpool_limits

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate
from spacy_nsr.pipeline import component

from .measuring import DOCS, medians, publish, record, seconds, timing

SENTENCE_TOKENS = range(8, 13)
Figures = dict[str, dict[str, float]]


def cold_seconds(model: Path, texts: list[str]) -> float:
    """A newly loaded pipeline has nothing in its tokenizer's cache."""
    nlp = spacy.load(model)
    return seconds(lambda: list(nlp.pipe(texts)))


def sentence_seconds(nlp: Language, sentences: list[str]) -> float:
    return statistics.median(seconds(lambda text=text: nlp(text)) for text in sentences)


def search_share(nlp: Language, texts: list[str]) -> float:
    """The share of prediction that goes to decoding and confidence, with their Python."""
    spent: list[float] = []
    with timing(component, "search_window", spent):
        total = seconds(lambda: list(nlp.pipe(texts)))
    return sum(spent) / total


def measure(paths: dict[str, Path], test: Path, repeats: int) -> Figures:
    pipelines = {label: spacy.load(path) for label, path in paths.items()}
    first = next(iter(pipelines.values()))
    gold = list(read_docs(test, first))
    texts = [doc.text for doc in gold]
    sentences = [s.text for doc in gold for s in doc.sents if len(s) in SENTENCE_TOKENS][:200]
    n_tokens = sum(len(first.make_doc(text)) for text in texts)
    figures = {
        label: {"f1": evaluate(nlp, read_docs(test, nlp)).overall.f1}
        for label, nlp in pipelines.items()
    }
    for threads in (2, 1):
        torch.set_num_threads(threads)
        with threadpool_limits(threads):
            cold = {k: lambda path=path: cold_seconds(path, texts) for k, path in paths.items()}
            for label, spent in medians(cold, repeats).items():
                figures[label][f"tokens_per_second_{threads}"] = n_tokens / spent
    with threadpool_limits(1):
        short = {k: lambda n=nlp: sentence_seconds(n, sentences) for k, nlp in pipelines.items()}
        for label, spent in medians(short, repeats).items():
            figures[label]["sentence_ms"] = 1000 * spent
            if "nsr_ner" in pipelines[label].pipe_names:
                figures[label]["search_share"] = search_share(pipelines[label], texts)
    return figures


def table(figures: Figures) -> list[list[str]]:
    """Speeds, and their ratios to those of the first pipeline."""
    peer = next(iter(figures.values()))
    rows = [["", "Test F1", "Tokens/s, 1 thread", "2 threads", "One sentence", "Search share"]]
    for label, row in figures.items():
        keys = ("tokens_per_second_1", "tokens_per_second_2")
        speeds = [f"{round(row[key], -2):,.0f} ({row[key] / peer[key]:.2f}x)" for key in keys]
        share = f"{row['search_share']:.0%}" if "search_share" in row else ""
        rows.append(
            [label, f"{100 * row['f1']:.2f}", *speeds, f"{row['sentence_ms']:.1f} ms", share]
        )
    return rows


def draw(figures: Figures, path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, row in figures.items():
        point = row["tokens_per_second_1"], 100 * row["f1"]
        axes.scatter(*point, color="tab:blue" if "search_share" in row else "tab:gray")
        axes.annotate(label, point, xytext=(-6, 7), textcoords="offset points")
    axes.margins(0.3)
    axes.set(xlabel="Tokens a second, one thread", ylabel="Test F1", xlim=(0, None))
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main(
    name: str,
    test: Path,
    models: list[str],
    repeats: int = 5,
    plot: bool = False,
    blis: bool = False,
) -> None:
    """Give each model as LABEL=FOLDER, the peer first. --blis leaves thinc as installed."""
    # thinc's BLIS is far slower than NumPy's BLAS where it does not know the processor.
    set_current_ops(NumpyOps(use_blis=blis))
    paths = {label: Path(folder) for label, folder in (model.split("=", 1) for model in models)}
    figures = measure(paths, test, repeats)
    record(f"speed-{name}", figures)
    publish("benchmarks.md", f"speed-{name}", table(figures))
    if plot:
        draw(figures, DOCS / "images" / f"speed-{name}.png")


if __name__ == "__main__":
    typer.run(main)
