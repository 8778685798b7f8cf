"""Figures 3 and 5 of Gao and Gormley (2020), and decoders against time, for docs/results.md."""

import statistics
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.stats
import typer
from matplotlib.figure import Figure
from spacy.language import Language
from spacy.tokens import Doc
from tqdm import tqdm

from spacy_nsr import native
from spacy_nsr.batch import Factors
from spacy_nsr.crf.arrays import host_graph
from spacy_nsr.evaluation import Counts
from spacy_nsr.pipeline.decoders import Decoder, make_gibbs_decoder, make_map_decoder
from spacy_nsr.pipeline.graphs import DocGraph, make_graph
from spacy_nsr.pipeline.tags import TagScheme

from .measuring import DOCS, inputs, load, record, scored_windows

PAPERS_DECODER = make_gibbs_decoder()
TEMPERATURES = (0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
CYCLES = (4, 12, 40, 120, 400)
RUNS = 10
STAGE = 30  # cycles


class Problem(NamedTuple):
    """One window, with the gold Doc that it belongs to."""

    doc: Doc
    factors: Factors
    scheme: TagScheme

    def graph(self, masked: bool) -> DocGraph:
        return make_graph(self.factors, self.scheme, masked=masked, clamped=True)


class Bench:
    """A corpus, scored once and decoded many times."""

    def __init__(self, nlp: Language, gold: list[Doc]) -> None:
        scheme = nlp.get_pipe("nsr_ner").learnt.scheme
        self.n_gold = sum(len(doc.ents) for doc in gold)
        self.problems = [
            Problem(doc, window, scheme)
            for doc in gold
            for _, window in scored_windows(nlp, inputs(nlp, [doc]))
        ]

    def decode(self, decoder: Decoder) -> dict[str, float]:
        """F1, the model's total score for the legal tags that come out, and CPU seconds."""
        start = time.process_time()
        answers = [decoder(problem.factors, problem.scheme) for problem in self.problems]
        seconds, counts, score = time.process_time() - start, Counts(gold=self.n_gold), 0.0
        for problem, tags in zip(self.problems, answers, strict=True):
            (doc, factors, scheme), graph = problem, problem.graph(masked=True)
            expected = {(ent.start, ent.end - 1, ent.label_) for ent in doc.ents}
            words = factors.batch.on_chain.nonzero()[0]
            tokens = words + factors.batch.start
            spans = scheme.read_spans(tags[words], factors.batch.is_first[words])
            for first, last, kind in zip(*spans, strict=True):
                counts.predicted += 1
                counts.correct += (tokens[first], tokens[last], scheme.labels[kind]) in expected
            score += graph.unary[np.arange(len(tags)), tags].sum(dtype=float)
            cells = np.arange(len(graph.edges)), *tags[graph.edges].T
            score += graph.dense_tables()[cells].sum(dtype=float)
        return {"f1": 100 * counts.f1, "score": float(score), "seconds": seconds}


def save(figure: Figure, name: str) -> None:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=100)


def starting_temperature(bench: Bench) -> dict[str, Any]:
    decoders = [
        replace(PAPERS_DECODER, temperature=temperature, seed=seed)
        for temperature in TEMPERATURES
        for seed in range(RUNS)
    ]
    scores = [bench.decode(decoder)["f1"] for decoder in tqdm(decoders, "Temperatures")]
    by_temperature = np.reshape(scores, (-1, RUNS))
    means, spreads = by_temperature.mean(axis=1), by_temperature.std(axis=1, ddof=1)
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.errorbar(TEMPERATURES, means, spreads, marker="o", capsize=3, label="Gibbs")
    best = bench.decode(make_map_decoder())["f1"]
    axes.axhline(best, color="tab:gray", linestyle="--", label="map_decode")
    axes.set(xscale="log", xlabel="Starting temperature", ylabel="Dev F1")
    axes.legend()
    save(figure, "temperature")
    return {"temperature": TEMPERATURES, "mean": means.tolist(), "spread": spreads.tolist()}


def stage_entropies(problem: Problem, temperature: float, annealing: float) -> list[float]:
    """The entropy of the labellings that end the cycles of each stage of one run, in nats."""
    graph = problem.graph(masked=False)
    n, blocks = len(graph.unary), graph.blocks(PAPERS_DECODER.blocks)
    schedule = PAPERS_DECODER.cycles, temperature, annealing
    *_, trace = native.kernels().gibbs_decode(
        host_graph(graph), blocks, 0, *schedule, 1, n + len(blocks)
    )
    stages = trace.reshape(-1, 2 + n)[1:, 2:].reshape(-1, STAGE, n)
    counts = (Counter(sample.tobytes() for sample in stage) for stage in stages)
    return [scipy.stats.entropy(list(stage.values())) for stage in counts]


def sample_entropy(bench: Bench) -> dict[str, list[float]]:
    schedules = {
        "Without annealing": (1.0, 1.0),
        "With annealing": (PAPERS_DECODER.temperature, PAPERS_DECODER.annealing),
    }
    lengths, means = [len(problem.factors.batch) for problem in bench.problems], {}
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, title in zip(figure.subplots(1, 2, sharey=True), schedules, strict=True):
        entropies = [stage_entropies(problem, *schedules[title]) for problem in bench.problems]
        for k, stage in enumerate(np.transpose(entropies)):
            axes.scatter(lengths, stage, s=8, label=f"Cycles {k * STAGE + 1} to {(k + 1) * STAGE}")
        axes.set(title=title, xscale="log", xlabel="Tokens in the document")
        means[title] = np.mean(entropies, axis=0).tolist()
    figure.axes[0].set(ylabel="Entropy of the samples, nats")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    save(figure, "entropy")
    return means


def decoding_time(bench: Bench) -> dict[str, dict[str, float]]:
    def median(decoders: list[Decoder]) -> dict[str, float]:
        runs = [bench.decode(decoder) for decoder in decoders]
        return {key: statistics.median(run[key] for run in runs) for key in runs[0]}

    best, gibbs = median([make_map_decoder()] * 3), {}
    for cycles in tqdm(CYCLES, "Schedules"):
        # Each schedule ends at the temperature where the paper's does.
        annealing = PAPERS_DECODER.annealing ** (PAPERS_DECODER.cycles / cycles)
        schedule = replace(PAPERS_DECODER, cycles=cycles, annealing=annealing)
        gibbs[f"{cycles} cycles"] = median([replace(schedule, seed=seed) for seed in range(3)])
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = ("f1", 0, "Dev F1"), ("score", best["score"], "Model score, less map_decode's")
    for axes, (key, origin, label) in zip(figure.subplots(1, 2), panels, strict=True):
        points = {name: (run["seconds"], run[key] - origin) for name, run in gibbs.items()}
        axes.plot(*np.transpose(list(points.values())), marker="o", label="Gibbs, by cycles")
        for cycles, point in zip(CYCLES, points.values(), strict=True):
            axes.annotate(cycles, point, xytext=(4, -12), textcoords="offset points")
        axes.plot(best["seconds"], best[key] - origin, "*", markersize=12, label="map_decode")
        axes.set(xscale="log", xlabel="Seconds to decode the development set", ylabel=label)
        axes.margins(0.1)
    figure.axes[0].legend()
    save(figure, "decoding-time")
    return {"map_decode": best, **gibbs}


def main(model: Path, dev: Path) -> None:
    bench = Bench(*load(model, dev))
    plots = starting_temperature, sample_entropy, decoding_time
    record("figures", {plot.__name__: plot(bench) for plot in plots})


if __name__ == "__main__":
    typer.run(main)
