"""How fast the central claim's three arms train, and Figure 4 of Gao and Gormley (2020).

The arms take their steps in turn, so that a change in the machine's load meets them all.
"""

from collections.abc import Iterator

import numpy as np
import torch
from matplotlib.figure import Figure
from spacy.schemas import ConfigSchemaTraining
from spacy.training.initialize import init_nlp
from spacy.training.loop import create_train_batches
from spacy.util import registry, resolve_dot_names
from tqdm import trange

from spacy_nsr.config import load_config
from spacy_nsr.training.loop import take_steps
from spacy_nsr.training.roles import assign_roles

from .figures import save
from .measuring import record
from .paper_tables import ARMS
from .runs import RUNS, Run
from .scoring import all_overrides

STEPS = {"en": 2000, "nl": 600}
STEPS_A_POINT = 100
EN_TRAINING_TOKENS = 203621


def timed_steps(run: Run) -> Iterator[tuple[int, float]]:
    """Each step's tokens and CPU seconds."""
    nlp = init_nlp(load_config(run.system, all_overrides(run)))
    config = nlp.config.interpolate()
    training = registry.resolve(config["training"], schema=ConfigSchemaTraining)
    (corpus,) = resolve_dot_names(config, [training["train_corpus"]])
    batches = create_train_batches(nlp, corpus, training["batcher"], 0)
    roles = assign_roles(nlp, "nsr_ner", [])
    for step in take_steps(nlp, roles, training, batches, lambda *_: None):
        yield step.words, step.seconds


def measure(lang: str) -> dict[str, list]:
    """For each arm, the tokens and seconds of each point of the plot."""
    arms = [timed_steps(RUNS[f"{lang}-{arm}-0"]) for arm in ARMS]
    steps = np.array([[next(arm) for arm in arms] for _ in trange(STEPS[lang], desc=lang)])
    points = steps.reshape(-1, STEPS_A_POINT, len(ARMS), 2).sum(axis=1)
    return dict(zip(ARMS, points.swapaxes(0, 1).tolist(), strict=True))


def draw(points: dict[str, list]) -> None:
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for arm, label in ARMS.items():
        words, seconds = np.transpose(points[arm])
        axes.plot(words.cumsum() / EN_TRAINING_TOKENS, words / seconds, label=label)
    axes.set(xlabel="Epoch", ylabel="Tokens a second of training", ylim=(0, None))
    axes.legend()
    save(figure, "training-speed")


if __name__ == "__main__":
    torch.set_num_threads(1)
    speeds = {lang: measure(lang) for lang in STEPS}
    record("training-speed", speeds)
    draw(speeds["en"])
