"""Time and peak memory on long Docs, and memory over many. Each case gets a process of its own."""

from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from .measuring import alone, inputs, load, peak_megabytes, record, seconds


def cost(job: Callable[[], object]) -> dict[str, float]:
    """Seconds, and the megabytes by which the job passes what the process holds before it."""
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = peak_megabytes()
    return {"seconds": seconds(job), "megabytes": peak_megabytes() - before}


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


def train_on_one_doc(model: Path, corpus: Path) -> dict[str, float]:
    nlp, gold = load(model, corpus)
    joined = Doc.from_docs(gold, exclude=["user_data"])
    example = Example(*inputs(nlp, [joined]), joined)
    return {"tokens": len(joined), **cost(lambda: nlp.update([example], drop=0.3))}


def many_docs(model: Path, corpus: Path) -> dict[str, float]:
    nlp, gold = load(model, corpus)
    texts = cycle([sentence.text for doc in gold for sentence in doc.sents if len(sentence) < 15])
    peaks = {}
    for count, _ in enumerate(nlp.pipe(islice(texts, 100_000)), start=1):
        if count in (10_000, 100_000):
            peaks[f"peak_mb_after_{count}"] = peak_megabytes()
    return peaks


def main(model: Path, corpus: Path) -> None:
    figures = {
        f"{n} tokens, {'sentences' if sentences else 'no boundaries'}": alone(
            tag_repeated, model, corpus, n, sentences
        )
        for n, sentences in ((10**4, True), (10**5, True), (10**6, True), (10**6, False))
    }
    figures["one name 10000 times"] = alone(tag_one_name, model)
    figures["train on one Doc"] = alone(train_on_one_doc, model, corpus)
    figures["100000 Docs"] = alone(many_docs, model, corpus)
    record("long-docs", figures)


if __name__ == "__main__":
    typer.run(main)
