"""Every training run whose scores are reported, by name."""

from dataclasses import dataclass, field, replace
from typing import Any

CORPORA = {"en": "conll03-en", "nl": "conll02-nl"}
VECTORS = {"en": "en_core_web_lg", "nl": "nl_core_news_md"}
SEEDS = range(3)


@dataclass(frozen=True)
class Run:
    lang: str
    system: str  # as benchmarks.train takes it
    vectors: bool = True
    overrides: dict[str, Any] = field(default_factory=dict)
    seed: int = 0


# The runs of one name differ only in their seeds.
SYSTEMS: dict[str, list[Run]] = {}
for lang in CORPORA:
    peer = Run(lang, "ner-efficiency", overrides={"training.eval_frequency": 400})
    SYSTEMS[f"{lang}-nsr"] = [Run(lang, "nsr", seed=seed) for seed in SEEDS]
    SYSTEMS[f"{lang}-ner"] = [peer]
    SYSTEMS[f"{lang}-nsr-no-vectors"] = [Run(lang, "nsr", vectors=False)]
    SYSTEMS[f"{lang}-ner-no-vectors"] = [replace(peer, vectors=False)]
SYSTEMS["en-ner"] = [Run("en", "ner-efficiency")]
SYSTEMS["en-ner-accuracy"] = [Run("en", "ner-accuracy", overrides={"training.eval_frequency": 400})]

RUNS = {f"{name}-{run.seed}": run for name, runs in SYSTEMS.items() for run in runs}
