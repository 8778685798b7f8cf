"""What `tune` achieves: how often its promises hold, and what name lists gain and cost."""

import random
import time
import warnings
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from spacy.language import Language
from spacy.tokens import Doc

from spacy_nsr import tune
from spacy_nsr.cli.label_flags import Map, read_map
from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate
from spacy_nsr.evaluation.labels import LabelChoice
from spacy_nsr.loading import load_pipeline
from spacy_nsr.pipeline import find_recognizer
from spacy_nsr.pipeline.cover import Cover
from spacy_nsr.pipeline.learnt import Tuning
from spacy_nsr.training.calibration import fit_logistic
from spacy_nsr.tuning.dev_set import DevSet
from spacy_nsr.tuning.promises import Mentions, precision_threshold, recall_threshold

from .measuring import inputs, load, medians, publish, record

LABELS = "PER", "LOC", "ORG"
SHARES = {"precision": (0.6, 0.7, 0.8, 0.9), "recall": (0.8, 0.9, 0.95, 0.98)}
LIST_SEEDS, COMMON_WORDS, LONG_LIST = 5, 1000, 100_000

app = typer.Typer()


def holds(kind: str, share: float, dev: list[Mentions], new: list[Mentions]) -> bool:
    """Whether the promise holds in both tokenisations. A refusal is a ValueError."""
    if kind == "recall":
        least = recall_threshold(dev, share)
        return all(np.mean(view.scores >= least) >= share for view in new)
    least = precision_threshold(dev, share)
    kept = [view.right[view.scores >= least] for view in new]
    return all(right.sum() >= share * len(right) for right in kept)


@app.command()
def promises(
    model: str,
    gold: Path,
    label_map: Map = None,
    documents: Annotated[int, typer.Option(help="On each side of a draw.")] = 60,
    draws: int = 200,
) -> None:
    """Promise on random documents, as `tune` does, and check on as many others. Tags only once."""
    nlp = load_pipeline(model)
    pipe, docs = find_recognizer(nlp), list(read_docs(gold, nlp))
    choice = LabelChoice(read_map(label_map), LABELS)
    views = [DevSet(nlp, pipe, docs, choice, raw_text) for raw_text in (False, True)]
    tuning = Tuning(covers=[Cover(x, views[0].model_labels(x), 0) for x in LABELS])
    found = [(view, view.search(tuning, "Labelling")) for view in views]
    verdicts = [view.judge(each) for view, each in found]
    mentions = {
        ("recall", label): [view.gold_mentions(label, x.marginals[:, k]) for view, x in found]
        for k, label in enumerate(LABELS)
    }
    rng, outcomes = np.random.default_rng(1), Counter[tuple[str, str, float, bool]]()
    for _ in range(draws):
        sides = rng.permutation(len(docs)) // documents  # 0 is tuned on, and 1 is new.
        here = sides[verdicts[0].docs] == 0
        judged = verdicts[0].evidence[here], verdicts[0].right[here]
        learnt = pipe.learnt.with_calibration(fit_logistic(*judged, pipe.learnt.calibration))
        for label in LABELS:
            mentions["precision", label] = [x.mentions(label, learnt) for x in verdicts]
        for (kind, label), both in mentions.items():
            dev, new = ([x.take(sides[x.docs] == side) for x in both] for side in (0, 1))
            for share in SHARES[kind]:
                with suppress(ValueError):
                    outcomes[kind, label, share, holds(kind, share, dev, new)] += 1

    def cell(kind: str, label: str, share: float) -> str:
        broken, held = (outcomes[kind, label, share, outcome] for outcome in (False, True))
        return f"{broken} of {broken + held}"

    rows = [
        [f"`--{kind} LABEL={share}`", *(cell(kind, label, share) for label in LABELS)]
        for kind, shares in SHARES.items()
        for share in shares
    ]
    publish(
        "tune.md", f"promises {gold.name} {documents}", [["Broken, of those made", *LABELS], *rows]
    )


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
    tune(nlp, dev, recall={"PER": 0.99}, precision={"ORG": 0.9}, names={"ORG": names})
    pipe: Any = nlp.get_pipe("nsr_ner")
    assert pipe.learnt.tuning.hints

    def speed(tuning: Tuning) -> float:
        pipe.learnt, docs = pipe.learnt.with_tuning(tuning), inputs(nlp, test)
        start = time.process_time()
        return sum(map(len, nlp.pipe(docs))) / (time.process_time() - start)

    measures = {"plain": partial(speed, Tuning()), "tuned": partial(speed, pipe.learnt.tuning)}
    return medians(measures, 9)


@app.command()
def lists(model: Path, dev: Path, test: Path) -> None:
    """Tune name lists on DEV, and measure their gain and the speed on TEST."""
    warnings.filterwarnings("ignore", ".*(earlier name lists|gets no weight)")
    nlp, dev_docs = load(model, dev)
    test_docs = list(read_docs(test, nlp))
    figures = {
        "lists": measure_lists(nlp, dev_docs, test_docs),
        "speed": measure_speed(nlp, dev_docs, test_docs),
    }
    record(f"tuning-{nlp.lang}", figures)


if __name__ == "__main__":
    app()
