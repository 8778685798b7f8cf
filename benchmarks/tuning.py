"""What `tune` achieves: the cover, the promises over halvings, name lists, and their speed."""

import random
import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from spacy.language import Language
from spacy.tokens import Doc

from spacy_nsr import tune
from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate
from spacy_nsr.pipeline.confidence import to_probability
from spacy_nsr.pipeline.cover import COVER_KEY, Cover
from spacy_nsr.pipeline.tuning import Tuning
from spacy_nsr.training.calibration import fit_logistic
from spacy_nsr.tuning.dev_set import DevSet, Verdicts
from spacy_nsr.tuning.promises import Mentions, precision_threshold, recall_threshold

from .measuring import inputs, load, medians, publish, record

RECALL, PRECISION, LABELS = 0.99, 0.95, ("PER", "ORG", "LOC")
HALVINGS, LIST_SEEDS, COMMON_WORDS, LONG_LIST = 1000, 5, 1000, 100_000


def measure_cover(nlp: Language, dev: list[Doc], test: list[Doc]) -> dict[str, float]:
    def share_within(groups: list[Any]) -> float:
        people = [
            any(s.label_ == "PER" and s.start <= e.start and e.end <= s.end for s in group)
            for gold, group in zip(test, groups, strict=True)
            for e in gold.ents
            if e.label_ == "PER"
        ]
        return float(np.mean(people))

    tune(nlp, dev, recall={"PER": RECALL})
    docs, figures = list(nlp.pipe(inputs(nlp, test))), {}
    entities = [[e for e in doc.ents if e.label_ == "PER"] for doc in docs]
    for name, groups in ("entities", entities), ("cover", [doc.spans[COVER_KEY] for doc in docs]):
        figures[f"{name}_people"] = share_within(groups)
        figures[f"{name}_tokens"] = sum(len(s) for g in groups for s in g) / sum(map(len, docs))
    return figures


def measure_precision(nlp: Language, dev: list[Doc], test: list[Doc]) -> dict[str, Any]:
    tune(nlp, dev)
    before = evaluate(nlp, test).per_type["ORG"]
    tune(nlp, dev, precision={"ORG": PRECISION})
    return {"before": before.to_json(), "after": evaluate(nlp, test).per_type["ORG"].to_json()}


def keeps_recall(gold: Mentions, share: float, in_half: np.ndarray) -> bool:
    threshold = recall_threshold(gold.take(in_half[gold.docs]), share)
    return bool(np.mean(gold.scores[~in_half[gold.docs]] >= threshold) >= share)


def keeps_precision(verdicts: Verdicts, label: str, share: float, in_half: np.ndarray) -> bool:
    here, chosen = in_half[verdicts.docs], verdicts.labels == label
    calibration = fit_logistic(verdicts.evidence[here], verdicts.right[here])
    found = Mentions(to_probability(verdicts.evidence, calibration), verdicts.docs, verdicts.names)
    threshold = precision_threshold(found.take(here & chosen), verdicts.right[here & chosen], share)
    return bool(verdicts.right[~here & chosen & (found.scores >= threshold)].mean() >= share)


def measure_halvings(nlp: Language, dev: list[Doc]) -> dict[str, dict[str, int]]:
    """Promise on half of the documents, as `tune` does, and check on the other half."""
    pipe: Any = nlp.get_pipe("nsr_ner")
    pipe.tuning = Tuning(covers=[Cover(label, [label], 0) for label in LABELS])
    data = DevSet(nlp, pipe, dev, {}, raw_text=False)
    found = data.search("Labelling")
    verdicts = data.judge(found)
    checks: dict[str, Callable[[np.ndarray], bool]] = {}
    for label, marginals in zip(LABELS, found.marginals.T, strict=True):
        gold = data.gold_mentions(label, marginals)
        for share in 0.99, 0.98, 0.95:
            checks[f"--recall {label}={share}"] = partial(keeps_recall, gold, share)
        for share in 0.98, 0.95:
            checks[f"--precision {label}={share}"] = partial(
                keeps_precision, verdicts, label, share
            )
    rng, figures = np.random.default_rng(1), {}
    halves = [rng.permutation(len(dev)) < len(dev) // 2 for _ in range(HALVINGS)]
    for name, check in checks.items():
        kept = []
        for half in halves:
            with suppress(ValueError):  # a refusal
                kept.append(check(half))
        figures[name] = {"made": len(kept), "broken": kept.count(False)}
    return figures


def half_of_the_names(docs: list[Doc], seed: int) -> list[str]:
    names = sorted({entity.text for doc in docs for entity in doc.ents if entity.label_ == "ORG"})
    return random.Random(seed).sample(names, len(names) // 2)


def measure_lists(nlp: Language, dev: list[Doc], test: list[Doc]) -> dict[str, Any]:
    def gain(names: list[str]) -> dict[str, float]:
        [hint] = tune(nlp, dev, names={"ORG": names}).hints
        return {"weight": hint.weight, "gain": evaluate(nlp, test).overall.f1 - plain}

    tune(nlp, dev)
    plain = evaluate(nlp, test).overall.f1
    words = Counter(token.text for doc in dev for token in doc if token.is_lower)
    return {
        "plain_f1": plain,
        "halves": [gain(half_of_the_names(dev + test, seed)) for seed in range(LIST_SEEDS)],
        "common_words": gain([word for word, _ in words.most_common(COMMON_WORDS)]),
    }


def measure_speed(nlp: Language, dev: list[Doc], test: list[Doc]) -> dict[str, float]:
    """In CPU time, of the component alone. Pairs of capitalised words fill the list up."""
    names, rng = set(half_of_the_names(dev + test, 0)), random.Random(0)
    words = sorted({token.text for doc in dev for token in doc if token.is_title})
    while len(names) < LONG_LIST:
        names.add(" ".join(rng.sample(words, 2)))
    start = time.process_time()
    tune(nlp, dev, recall={"PER": RECALL}, precision={"ORG": PRECISION}, names={"ORG": names})
    tuning_seconds = time.process_time() - start
    pipe: Any = nlp.get_pipe("nsr_ner")
    assert pipe.tuning.hints

    def speed(tuning: Tuning) -> float:
        pipe.tuning, docs = tuning, inputs(nlp, test)
        start = time.process_time()
        return sum(map(len, nlp.pipe(docs))) / (time.process_time() - start)

    measures = {"plain": partial(speed, Tuning()), "tuned": partial(speed, pipe.tuning)}
    return {**medians(measures, 9), "tuning_seconds": tuning_seconds}


def publish_tables(figures: dict[str, Any]) -> None:
    cover, lists, speed = figures["cover"], figures["lists"], figures["speed"]
    rows = [
        [title, f"{cover[f'{key}_people']:.1%}", f"{cover[f'{key}_tokens']:.1%}"]
        for title, key in [("`doc.ents`", "entities"), (f"`--recall PER={RECALL}`", "cover")]
    ]
    publish("redact.md", "cover", [["", "People covered", "Tokens covered"], *rows])
    rows = [
        [title, *(f"{figures['precision'][key][score]:.1%}" for score in "pr")]
        for title, key in [("Untuned", "before"), (f"`--precision ORG={PRECISION}`", "after")]
    ]
    publish("tune.md", "precision", [["ORG", "Precision", "Recall"], *rows])
    rows = [
        [f"`{name}`", f"{n['made']:,}", f"{n['broken']:,}"]
        for name, n in figures["halvings"].items()
    ]
    publish("tune.md", "halvings", [["Promise", "Made", "Broken"], *rows])
    rows = [
        [
            f"{speed['plain']:,.0f}",
            f"{speed['tuned']:,.0f}",
            f"{speed['tuned'] / speed['plain']:.2f}",
            f"{speed['tuning_seconds']:.0f} s",
        ]
    ]
    publish("tune.md", "speed", [["Untuned, tokens/s", "Tuned", "Ratio", "Time to tune"], *rows])
    rows = [
        [
            title,
            ", ".join(f"{r['weight']:g}" for r in runs),
            ", ".join(f"{100 * r['gain']:+.2f}" for r in runs),
            f"{100 * (lists['plain_f1'] + np.mean([r['gain'] for r in runs])):.2f}",
        ]
        for title, runs in [
            ("Half of the ORG names", lists["halves"]),
            ("Common words", [lists["common_words"]]),
        ]
    ]
    none = ["None", "", "", f"{100 * lists['plain_f1']:.2f}"]
    publish("names.md", "lists", [["List", "Weights", "Gains in F1", "Mean F1"], none, *rows])


def main(
    model: Path,
    dev: Path,
    test: Annotated[Path | None, typer.Argument(help="Without it, a trial on DEV alone.")] = None,
) -> None:
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", ".*(earlier name lists|gets no weight)")
    nlp, dev_docs = load(model, dev)
    test_docs = list(read_docs(test, nlp)) if test else dev_docs
    figures = {
        "cover": measure_cover(nlp, dev_docs, test_docs),
        "precision": measure_precision(nlp, dev_docs, test_docs),
        "halvings": measure_halvings(nlp, dev_docs),
        "lists": measure_lists(nlp, dev_docs, test_docs),
        "speed": measure_speed(nlp, dev_docs, test_docs),
    }
    if not test:
        print(figures)
        return
    record(f"tuning-{nlp.lang}", figures)
    publish_tables(figures)


if __name__ == "__main__":
    typer.run(main)
