"""Our tokenizer against spaCy's: its speed, its worst cases, and the entities that it loses."""

import gc
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import spacy
import typer
from spacy.tokens import Doc

from spacy_nsr.corpus import read_docs
from spacy_nsr.text.tokenizer import make_tokenizer

from .measuring import medians, record

Tokenize = Callable[[str], Doc]

# Each is repeated, with no space, to make one rule or attribute read far and then fail.
HARD_UNITS = (
    *"(.-'_@\u0301\u200d\U0001f600\u4e2d",
    *("a", "a.", "A.", "a'", "a@", "a@a.", "a-", "1:", "1:1.", "1,", "&a", "(a)", "a\xad"),
    *("www.", "http://(", "ftp://:.", "a.com/:", "n't", "\\n", "a+", "\xe9.\xc9"),
)


def ours(lang: str) -> Tokenize:
    return make_tokenizer(spacy.blank(lang))


def theirs(lang: str) -> Tokenize:
    return spacy.blank(lang).tokenizer


def cpu_seconds(tokenize: Tokenize, texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        tokenize(text)
    return time.process_time() - start


def speed(make: Callable[[], Tokenize], texts: list[str], *, warm: bool) -> float:
    tokenize = make()
    if warm:
        cpu_seconds(tokenize, texts)
    return cpu_seconds(tokenize, texts)


def lost(tokenize: Tokenize, gold: list[Doc], texts: list[str]) -> int:
    count = 0
    for doc, text in zip(gold, texts, strict=True):
        cut, offsets = tokenize(text), written(doc)[1]
        for entity in doc.ents:
            end = offsets[entity.end - 1] + len(entity[-1])
            count += cut.char_span(offsets[entity.start], end) is None
    return count


def written(doc: Doc) -> tuple[str, list[int]]:
    """The words as people space them, and where each begins."""
    text, offsets = "", []
    for token in doc:
        if token.text in (*".,;:!?)]%", "'s", "n't") or text.endswith(("( ", "[ ", "$ ")):
            text = text.removesuffix(" ")
        offsets.append(len(text))
        text += token.text_with_ws
    return text, offsets


def worst_case() -> dict[str, float]:
    """Microseconds a character on the hardest unit, which must not grow with the length."""
    return {
        str(size): 1e6 / size * max(cpu_seconds(ours("en"), [_run(u, size)]) for u in HARD_UNITS)
        for size in (20_000, 200_000)
    }


def _run(unit: str, size: int) -> str:
    return unit * (size // len(unit))


def main(
    gold: Annotated[Path, typer.Argument(help="Labelled documents.")],
    lang: str = "en",
    repeats: int = 5,
) -> None:
    docs = list(read_docs(gold, spacy.blank(lang)))
    gc.freeze()  # A full collection would take longer than a pass.
    texts, n_tokens = [written(doc)[0] for doc in docs], sum(map(len, docs))
    makers = {"ours": partial(ours, lang), "spacy": partial(theirs, lang)}
    measures = {
        f"{name}_{state}": partial(speed, make, texts, warm=state == "warm")
        for name, make in makers.items()
        for state in ("cold", "warm")
    }
    spent = medians(measures, repeats)
    figures = {
        "microseconds_a_token": {name: 1e6 * value / n_tokens for name, value in spent.items()},
        "entities": sum(len(doc.ents) for doc in docs),
        "lost": {name: lost(make(), docs, texts) for name, make in makers.items()},
        "worst_microseconds_a_character": worst_case(),
    }
    record(f"tokenizer-{lang}", figures)


if __name__ == "__main__":
    typer.run(main)
