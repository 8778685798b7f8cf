"""Every training run whose scores are reported, by name."""

from dataclasses import dataclass, field, replace
from typing import Any

CORPORA = {"en": "conll03-en", "nl": "conll02-nl"}
VECTORS = {"en": "en_core_web_lg", "nl": "nl_core_news_md"}
TRANSFORMERS = {"en": "FacebookAI/roberta-base", "nl": "FacebookAI/xlm-roberta-base"}
SEEDS = range(3)
# Runs on train + dev have no data to stop by, so their length is fixed here.
PAPER_EPOCHS = 20
_EN_DOCUMENTS = 946 + 216


@dataclass(frozen=True)
class Run:
    lang: str
    system: str  # as benchmarks.train takes it
    vectors: bool = True
    overrides: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    train_on_dev: bool = False


def _component(settings: dict[str, Any]) -> dict[str, Any]:
    return {f"components.nsr_ner.{key}": value for key, value in settings.items()}


def _seeds(run: Run) -> list[Run]:
    return [replace(run, seed=seed) for seed in SEEDS]


def _paper_size(system: str, settings: dict[str, Any]) -> list[Run]:
    epoch = _EN_DOCUMENTS // 2
    length = {"training.eval_frequency": epoch, "training.max_steps": PAPER_EPOCHS * epoch}
    return [Run("en", system, overrides=_component(settings) | length, train_on_dev=True)]


_NO_SKIPS = _component({"skip_edges": None})
_LIKELIHOOD = _NO_SKIPS | _component({"objective": {"@misc": "spacy_nsr.ChainLikelihood.v1"}})
_ABLATIONS = {
    "no-pairwise": {"objective.pairwise_weight": 0.0},
    "no-gold": {"objective.gold_weight": 0.0},
    "no-blocks": {"objective.blocks": "none"},
    "no-context": {"model.transition_width": 0},
    "no-likelihood": {"objective.chain_weight": 0.0},
}

# The runs of one name differ only in their seeds. These are compared with spaCy's `ner` ...
BENCHMARKS: dict[str, list[Run]] = {}
# ... and these with the papers.
REPRODUCTIONS: dict[str, list[Run]] = {}

for lang in CORPORA:
    default = Run(lang, "nsr")
    peer = Run(lang, "ner-efficiency", overrides={"training.eval_frequency": 400})
    BENCHMARKS[f"{lang}-nsr"] = REPRODUCTIONS[f"{lang}-nsr"] = _seeds(default)
    BENCHMARKS[f"{lang}-ner"] = [peer]
    BENCHMARKS[f"{lang}-nsr-no-vectors"] = [replace(default, vectors=False)]
    BENCHMARKS[f"{lang}-ner-no-vectors"] = [replace(peer, vectors=False)]
    REPRODUCTIONS[f"{lang}-chain-likelihood"] = _seeds(replace(default, overrides=_LIKELIHOOD))
    REPRODUCTIONS[f"{lang}-chain-samplerank"] = _seeds(replace(default, overrides=_NO_SKIPS))

BENCHMARKS["en-ner"] = [Run("en", "ner-efficiency")]
BENCHMARKS["en-ner-accuracy"] = [
    Run("en", "ner-accuracy", overrides={"training.eval_frequency": 400})
]
BENCHMARKS["en-nsr-accurate"] = [Run("en", "nsr_accurate")]
BENCHMARKS["en-nsr-accurate-with-dev"] = [Run("en", "nsr_accurate", train_on_dev=True)]

for name, settings in _ABLATIONS.items():
    REPRODUCTIONS[f"en-{name}"] = [Run("en", "nsr", overrides=_component(settings))]

REPRODUCTIONS["en-paper-baseline"] = _paper_size("bilstm_crf", {})
REPRODUCTIONS["en-paper-skips"] = _paper_size("nsr_paper", {"model.transition_width": 0})
REPRODUCTIONS["en-paper-context"] = _paper_size("bilstm_crf", {"model.transition_width": 500})
REPRODUCTIONS["en-paper-full"] = _paper_size("nsr_paper", {})
REPRODUCTIONS["en-tutorial-crf"] = [Run("en", "bilstm_cnn_crf")]
REPRODUCTIONS["en-tutorial-softmax"] = [Run("en", "bilstm_softmax")]

for lang, transformer in TRANSFORMERS.items():
    named = _component({"model.tok2vec.contextual.name": transformer})
    contextual = Run(lang, "nsr_contextual", overrides=named, train_on_dev=True)
    REPRODUCTIONS[f"{lang}-contextual"] = [contextual]
    REPRODUCTIONS[f"{lang}-contextual-chain"] = [replace(contextual, overrides=named | _LIKELIHOOD)]

SYSTEMS = BENCHMARKS | REPRODUCTIONS
RUNS = {f"{name}-{run.seed}": run for name, runs in SYSTEMS.items() for run in runs}
