"""Redaction beside Presidio, in one run on one core, for docs/benchmarks.md."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from unittest import mock

import tldextract
import typer
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider
from threadpoolctl import threadpool_limits

import spacy_nsr
from scripts.ready.passages import Passage, read_columns
from spacy_nsr.presidio import nlp_engine
from spacy_nsr.redaction import Finder

from .measuring import publish, record
from .speed import use_backend

System = Callable[[list[str]], Iterable[Iterable[tuple[int, int]]]]
ROUNDS = 3
TITLE = re.compile(r"(?:Mr|Mrs|Ms|Dr)\.? ")


def presidio(analyzer: AnalyzerEngine) -> System:
    batches = BatchAnalyzerEngine(analyzer)
    return lambda texts: [
        [(each.start, each.end) for each in found]
        for found in batches.analyze_iterator(texts, "en", batch_size=64)
    ]


def stock(name: str) -> System:
    """With the settings that Presidio ships."""
    settings = NlpEngineProvider().nlp_configuration
    settings["models"] = [{"lang_code": "en", "model_name": name}]
    engine = NlpEngineProvider(nlp_configuration=settings).create_engine()
    use_backend(engine.get_nlp("en"), blis=False)
    return presidio(AnalyzerEngine(nlp_engine=engine))


def ours() -> System:
    finder = Finder(nlp := spacy_nsr.load("en_nsr"))
    return lambda texts: [
        [each[:2] for each in hidden] for _, hidden in finder.find(list(map(nlp.make_doc, texts)))
    ]


def measure(system: System, passages: list[Passage]) -> dict[str, float]:
    """A span is hidden if all its letters and digits are, but for a person's title."""
    texts, counts, times = [passage.text for passage in passages], Counter[str](), []
    for _ in range(ROUNDS):
        began = time.process_time()
        results = list(system(texts))
        times.append(time.process_time() - began)
    for (text, spans, _), found in zip(passages, results, strict=True):
        letters = {i for i, char in enumerate(text) if char.isalnum()}
        shown = letters - {i for start, end in found for i in range(start, end)}
        counts.update(letters=len(letters), shown=len(shown))
        for start, end, label in spans:
            kind = "people" if label == "PERSON" else "others"
            title = TITLE.match(text, start, end - 1)
            start = title.end() if title else start
            counts.update({kind: 1, f"missed {kind}": not shown.isdisjoint(range(start, end))})
    speed = sum(map(len, texts)) / sorted(times)[ROUNDS // 2]
    return {**counts, "characters_a_second": speed}


def main(tab: Path, synthetic: Path, peer: str = "en_core_web_lg") -> None:
    """TAB and SYNTHETIC are the development sets of TAB and of Presidio's sentences, as columns."""
    systems = {
        "Presidio with `en_core_web_lg`": stock(peer),
        "Presidio with `en_nsr`": presidio(AnalyzerEngine(nlp_engine=nlp_engine("en_nsr"))),
        "`--redact` with `en_nsr`": ours(),
    }
    corpora = {"TAB": tab, "Presidio's": synthetic}
    rows = [["Corpus", "", "People missed", "Other spans hidden", "Text hidden", "Characters/s"]]
    figures = {}
    # Presidio's check of mail addresses would first download a list of domains.
    offline = tldextract.TLDExtract(suffix_list_urls=())
    with threadpool_limits(1), mock.patch.object(tldextract, "extract", offline):
        for corpus, path in corpora.items():
            passages = list(read_columns(path, 5_000))
            for name, system in systems.items():
                own = figures[f"{corpus}: {name}"] = measure(system, passages)
                cells = [
                    f"{own['missed people']} of {own['people']}",
                    f"{1 - own['missed others'] / own['others']:.1%}",
                    f"{1 - own['shown'] / own['letters']:.1%}",
                    f"{round(own['characters_a_second'], -3):,.0f}",
                ]
                rows.append([corpus, name, *cells])
    record("presidio", figures)
    publish("benchmarks.md", "presidio", rows)


if __name__ == "__main__":
    typer.run(main)
