"""Train one system and record its learning curve in CPU seconds.

    python -m benchmarks.train SYSTEM OUTPUT --nlp.lang nl --paths.train ... --paths.dev ...

SYSTEM is one of our configs, or `ner-efficiency` or `ner-accuracy` for spaCy's presets. This is the
loop of `spacy train`, but it writes the pipeline, with its large vectors, only once.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import srsly
from spacy.cli._util import parse_config_overrides
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop
from spacy.training.initialize import init_nlp
from spacy.util import load_config_from_str, registry, resolve_dot_names
from thinc.api import Config, NumpyOps, set_current_ops

from spacy_nsr.config import load_config
from spacy_nsr.ml.frozen import FROZEN_NAME

_LOOP_SETTINGS = [
    *("dropout", "accumulate_gradient", "patience", "max_steps", "eval_frequency"),
    *("annotating_components", "before_update"),
]
MAX_MINUTES = 150
_FROZEN_CACHES: dict[str, Any] = {}


def share_frozen_states(nlp: Language) -> None:
    """Let the pipelines of this process that have one frozen transformer run it once a Doc."""
    for name, pipe in nlp.pipeline:
        for node in pipe.model.walk():
            if node.name == FROZEN_NAME:
                key = str(nlp.config["components"][name]["model"]["tok2vec"]["contextual"])
                node.attrs["cache"] = _FROZEN_CACHES.setdefault(key, node.attrs["cache"])


def peer_config(preset: str, overrides: dict[str, Any]) -> Config:
    """spaCy's own config for `ner`, reading the same Examples and vectors as ours."""
    config = init_config(lang=overrides.get("nlp.lang", "en"), pipeline=["ner"], optimize=preset)
    config["corpora"] = load_config("nsr")["corpora"]
    config["paths"]["vectors"] = None
    embed = config["components"]["tok2vec"]["model"]["embed"]
    embed["include_static_vectors"] = bool(overrides.get("paths.vectors"))
    return load_config_from_str(config.to_str(), overrides)


def start_training(nlp: Language) -> tuple[dict[str, Any], Iterator[tuple]]:
    """The resolved [training] block, and spaCy's loop, which takes a step for each item."""
    config = nlp.config.interpolate()
    training = registry.resolve(config["training"], schema=ConfigSchemaTraining)
    train, dev = resolve_dot_names(config, [training["train_corpus"], training["dev_corpus"]])
    dev_examples = list(dev(nlp))
    return training, loop.train_while_improving(
        nlp,
        training["optimizer"],
        loop.create_train_batches(nlp, train, training["batcher"], training["max_epochs"]),
        loop.create_evaluation_callback(nlp, lambda _: dev_examples, training["score_weights"]),
        exclude=training["frozen_components"],
        **{name: training[name] for name in _LOOP_SETTINGS},
    )


def learn(nlp: Language) -> Iterator[dict[str, float]]:
    """Yield each evaluation, and leave the best weights in the pipeline.

    Only training steps are timed, so that it does not matter how often a system evaluates.
    """
    training, steps = start_training(nlp)
    seconds, last, best = 0.0, time.process_time(), b""
    deadline = last + 60 * MAX_MINUTES
    for _, info, is_best in steps:
        if is_best is None:
            seconds += time.process_time() - last
        else:
            loop.update_meta(training, nlp, info)
            if is_best:
                with nlp.use_params(training["optimizer"].averages):
                    best = nlp.to_bytes(exclude=["vocab"])
            point = {"step": info["step"], "words": info["words"], "seconds": round(seconds, 1)}
            point["dev_f"] = round(info["other_scores"]["ents_f"], 5)
            if time.process_time() > deadline:
                yield {**point, "cut_short": True}
                break
            yield point
        last = time.process_time()
    nlp.from_bytes(best, exclude=["vocab"])
    loop.create_before_to_disk_callback(training["before_to_disk"])(nlp)


def train_system(system: str, output: Path, overrides: dict[str, Any]) -> None:
    if system.startswith("ner-"):
        # thinc's BLIS is far slower than NumPy's BLAS where it does not know the processor.
        set_current_ops(NumpyOps(use_blis=False))
        config = peer_config(system.removeprefix("ner-"), overrides)
    else:
        config = load_config(system, overrides)
    nlp, curve = init_nlp(config), []
    share_frozen_states(nlp)
    for point in learn(nlp):
        print(output.name, point, flush=True)
        curve.append(point)
    output.mkdir(parents=True, exist_ok=True)
    srsly.write_json(output / "curve.json", curve)
    nlp.to_disk(output / "model-best")


if __name__ == "__main__":
    train_system(sys.argv[1], Path(sys.argv[2]), parse_config_overrides(sys.argv[3:]))
