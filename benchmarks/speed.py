"""Prediction speed against a peer, from plain strings, on one core. Writes docs/benchmarks.md."""

import gc
import os
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import NumpyOps, set_current_ops
from threadpoolctl import threadpool_limits

import spacy_nsr
from spacy_nsr import native
from spacy_nsr.corpus import read_docs
from spacy_nsr.ml.engine import Engine
from spacy_nsr.training.roles import nodes

from .measuring import publish, record, seconds, timing

SENTENCE_TOKENS = range(8, 13)
Figures = dict[str, dict[str, float]]


def load_peer(name: str, blis: bool) -> Language:
    """The entity recogniser alone, with the encoder that it listens to."""
    nlp = spacy.load(name)
    listens = "tok2vec" in nlp.pipe_names and "ner" in nlp.get_pipe("tok2vec").listening_components
    nlp.select_pipes(enable=["ner", "tok2vec"] if listens else ["ner"])
    use_backend(nlp, blis)
    return nlp


def use_backend(nlp: Language, blis: bool) -> None:
    """thinc's BLIS is far slower than NumPy's BLAS where it does not know the processor."""
    set_current_ops(ops := NumpyOps(use_blis=blis))
    for _, pipe in nlp.pipeline:  # Some layers choose their own backend, so each one is told.
        for node in nodes(pipe):
            node.ops = ops


def one_round(load: Callable[[], Language], gold: list[Doc]) -> dict[str, float]:
    """Each first pass is of a newly loaded pipeline, whose tokenizer and engine know no word."""
    texts, n_tokens = [doc.text for doc in gold], sum(map(len, gold))
    sentences = [s.text for doc in gold for s in doc.sents if len(s) in SENTENCE_TOKENS][:200]
    nlp = load()
    docs = [
        Doc(nlp.vocab, [t.text for t in doc], [bool(t.whitespace_) for t in doc]) for doc in gold
    ]
    gc.collect()  # the pipeline that was timed before
    tokenised = seconds(lambda: list(nlp.pipe(docs)))
    nlp = load()
    gc.collect()
    spent: list[float] = []
    in_engine: list[float] = []
    with timing(nlp, "make_doc", spent), timing(Engine, "find_spans", in_engine):
        cold = seconds(lambda: list(nlp.pipe(texts)))
    return {
        "cold": n_tokens / cold,
        "warm": n_tokens / seconds(lambda: list(nlp.pipe(texts))),
        "tokenised": n_tokens / tokenised,
        "sentence_ms": 1000 * statistics.median(seconds(lambda s=s: nlp(s)) for s in sentences),
        "tokenizer_share": sum(spent) / cold,
        "engine_share": sum(in_engine) / cold,
    }


def measure(
    peer: str, model: str, test: Path, repeats: int, variants: bool, aliases: bool
) -> Figures:
    gold = list(read_docs(test, spacy.blank("en")))

    def ours(simd: str = "", **settings: Any) -> dict[str, float]:
        config = {"components": {"nsr_ner": settings}} if settings else {}
        with mock.patch.dict(os.environ, {native.SIMD_VARIABLE: simd} if simd else {}):
            return one_round(partial(spacy_nsr.load, model, config=config), gold)

    def with_aliases() -> Language:
        nlp = spacy_nsr.load(model)
        nlp.add_pipe("nsr_aliases")
        return nlp

    rounds = {
        "`ner`": lambda: one_round(partial(load_peer, peer, False), gold),
        "`nsr_ner`": ours,
    }
    if aliases:
        rounds["With `nsr_aliases`"] = lambda: one_round(with_aliases, gold)
    if variants:
        rounds["`ner` with BLIS"] = lambda: one_round(partial(load_peer, peer, True), gold)
        for simd in reversed(native.instruction_sets()[:-1]):
            rounds[f"`nsr_ner`, `{simd}`"] = lambda simd=simd: ours(simd)
        rounds["`nsr_ner`, `float32`"] = lambda: ours(precision="float32")
    # In turn, so that a change in the machine's load meets them all.
    taken = [{label: run() for label, run in rounds.items()} for _ in range(repeats)]
    return {
        label: {key: statistics.median(t[label][key] for t in taken) for key in taken[0][label]}
        for label in rounds
    }


def table(figures: Figures) -> list[list[str]]:
    """Speeds, and their ratios to those of the first pipeline."""
    peer = next(iter(figures.values()))
    passes = {"cold": "Tokens/s, newly loaded", "warm": "Second pass", "tokenised": "Given tokens"}
    rows = [["", *passes.values(), "One sentence", "Tokenizer", "Engine"]]
    for label, row in figures.items():
        cells = [f"{round(row[k], -2):,.0f} ({row[k] / peer[k]:.1f}x)" for k in passes]
        latency = row["sentence_ms"]
        cells.append(f"{latency:.2f} ms ({peer['sentence_ms'] / latency:.1f}x)")
        cells += [f"{row[k]:.0%}" if row[k] else "" for k in ("tokenizer_share", "engine_share")]
        rows.append([label, *cells])
    return rows


def main(
    name: str,
    test: Path,
    peer: str,
    model: str,
    repeats: int = 5,
    variants: bool = False,
    aliases: bool = False,
) -> None:
    """--variants adds the peer as it installs, and our other instruction sets and precision."""
    with threadpool_limits(1):
        figures = measure(peer, model, test, repeats, variants, aliases)
    record(f"speed-{name}", figures)
    publish("benchmarks.md", f"speed-{name}", table(figures))


if __name__ == "__main__":
    typer.run(main)
