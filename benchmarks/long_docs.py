"""Time and peak memory on long Docs, and memory over many. Each case gets a process of its own."""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import spacy
import torch
import typer
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from .measuring import inputs, load, record, seconds
from .relabel import relabel


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts kilobytes


def cost(job: Callable[[], object]) -> dict[str, float]:
    before = peak_megabytes()
    return {"seconds": seconds(job), "mb_before": before, "peak_mb": peak_megabytes()}


def repeated(nlp: Language, docs: list[Doc], n_tokens: int, sentences: bool) -> Doc:
    """The corpus over and over. Without sentences it has no full stops or other marks either."""
    usable = (token for doc in docs for token in doc if sentences or not token.is_punct)
    tokens = list(islice(cycle(usable), n_tokens))
    starts = [token.is_sent_start for token in tokens] if sentences else None
    return Doc(nlp.vocab, words=[token.text for token in tokens], sent_starts=starts)


def tag_repeated(model: Path, corpus: Path, n_tokens: int, sentences: bool) -> dict[str, float]:
    nlp, gold = load(model, corpus)
    doc = repeated(nlp, gold, n_tokens, sentences)
    return cost(lambda: nlp(doc))


def tag_one_name(model: Path) -> dict[str, float]:
    nlp = spacy.load(model)
    doc = nlp.make_doc("We met Torvin again. " * 10_000)
    return cost(lambda: nlp(doc))


def whole_corpus(model: Path, corpus: Path, train: bool, types: int = 0) -> dict[str, float]:
    """The corpus's first Doc. With `types`, its first 50,000 tokens, relabelled to that many."""
    nlp, (gold, *_) = load(model, corpus)
    pipe = nlp.get_pipe("nsr_ner")
    if types:
        for number in range(len(pipe.labels), types):
            pipe.add_label(f"TYPE{number}")
        gold = relabel(gold[:50_000].as_doc(), list(pipe.labels))
    (doc,) = inputs(nlp, [gold])
    job = (lambda: nlp.update([Example(doc, gold)], drop=0.3)) if train else (lambda: nlp(doc))
    return {"tokens": len(doc), **cost(job)}


def many_docs(model: Path, corpus: Path) -> dict[str, float]:
    nlp, gold = load(model, corpus)
    texts = cycle([sentence.text for sentence in gold[0].sents if len(sentence) < 15])
    peaks = {}
    for count, _ in enumerate(nlp.pipe(islice(texts, 100_000)), start=1):
        if count in (10_000, 50_000, 100_000):
            peaks[f"peak_mb_after_{count}"] = peak_megabytes()
    return peaks


def alone(case: Callable, *arguments: Any) -> dict[str, float]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, torch.set_num_threads, (1,)) as pool:
        figures = pool.submit(case, *arguments).result()
    print(case.__name__, *arguments[2:], figures, flush=True)
    return figures


def main(model: Path, text: Path, one_doc: Path) -> None:
    """TEXT is a corpus in the model's language; ONE_DOC a long one with the model's labels."""
    figures = {
        f"{n} tokens, {'sentences' if sentences else 'no boundaries'}": alone(
            tag_repeated, model, text, n, sentences
        )
        for sentences in (True, False)
        for n in (10_000, 100_000, 1_000_000)
    }
    figures["one name 10000 times"] = alone(tag_one_name, model)
    for verb, train in (("tag", False), ("train on", True)):
        figures[f"{verb} one Doc"] = alone(whole_corpus, model, one_doc, train)
        figures[f"{verb} 18 types"] = alone(whole_corpus, model, one_doc, train, 18)
    figures["100000 Docs"] = alone(many_docs, model, one_doc)
    record("long-docs", figures)


if __name__ == "__main__":
    typer.run(main)
