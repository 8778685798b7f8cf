"""Every training run whose scores are reported, by name."""

from dataclasses import dataclass, field, replace
from typing import Any

# Each has its three files in corpus/FOLDER, as `spacy project run convert` writes them.
CORPORA = {"en": "conll03-en", "nl": "conll02-nl"}
CORPORA |= {name: name for name in ("wetlab", "stackoverflow", "bc5cdr")}
CHAIN_CORPORA = ("en", "nl", "bc5cdr")  # on which the gain from skip edges is measured
VECTORS = {"en": "en_core_web_lg", "nl": "nl_core_news_md"}
TRANSFORMERS = {"en": "FacebookAI/roberta-base", "nl": "FacebookAI/xlm-roberta-base"}
SEEDS = range(3)
_EN_DOCUMENTS = 946 + 216
_PAPER_EPOCHS = {"bilstm_crf": 24, "nsr_paper": 36}  # SampleRank learns more slowly.


@dataclass(frozen=True)
class Run:
    corpus: str
    system: str  # as benchmarks.train takes it
    vectors: bool | str = True  # as the workflow's variable, or True for those of VECTORS
    overrides: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    train_on_dev: bool = False

    @property
    def lang(self) -> str:
        return "nl" if self.corpus == "nl" else "en"


def _component(settings: dict[str, Any]) -> dict[str, Any]:
    return {f"components.nsr_ner.{key}": value for key, value in settings.items()}


def _seeds(run: Run) -> list[Run]:
    return [replace(run, seed=seed) for seed in SEEDS]


def _paper_size(system: str, settings: dict[str, Any]) -> list[Run]:
    """On train + dev, with a rate that falls to zero far sooner than the config's would."""
    epoch = _EN_DOCUMENTS // 2
    steps = _PAPER_EPOCHS[system] * epoch
    schedule = {
        "training.eval_frequency": 12 * epoch,
        "training.max_steps": steps,
        "training.before_update": None,
        "training.optimizer.learn_rate": {
            "@schedules": "warmup_linear.v1",
            "initial_rate": 0.002,
            "warmup_steps": 0,
            "total_steps": steps,
        },
    }
    return [Run("en", system, "glove", _component(settings) | schedule, train_on_dev=True)]


_NO_SKIPS = _component({"skip_edges": None})
_LIKELIHOOD = _NO_SKIPS | _component({"objective": {"@misc": "spacy_nsr.ChainLikelihood.v1"}})
_ABLATIONS = {
    "no-pairwise": {"objective.pairwise_weight": 0.0},
    "no-gold": {"objective.gold_weight": 0.0},
    "no-blocks": {"objective.blocks": "none"},
    "no-context": {"model.transition_width": 0},
}
# The paper's SampleRank has no likelihood term, which may hide what an ablation takes away.
_SAMPLERANK_ALONE = _component({"objective.chain_weight": 0.0})

# The runs of one name differ only in their seeds. These are compared with spaCy's `ner` ...
BENCHMARKS: dict[str, list[Run]] = {}
# ... and these with the papers.
REPRODUCTIONS: dict[str, list[Run]] = {}

_WIDE = _component(
    {
        "model.transition_width": 64,
        "model.tok2vec.@architectures": "spacy_nsr.CharBiLSTM.v2",
        "model.tok2vec.width": 288,
    }
)
_PEER = {"training.eval_frequency": 400}
# Without the recased, wrapped and listed copies of training documents.
_NO_COPIES = {"corpora.train.augmenter": {"@augmenters": "spacy_nsr.RawText.v1", "level": 0.2}}

for corpus in CORPORA:
    BENCHMARKS[f"{corpus}-nsr"] = _seeds(Run(corpus, "nsr"))
    BENCHMARKS[f"{corpus}-nsr-wide"] = _seeds(Run(corpus, "nsr", overrides=_WIDE))
    BENCHMARKS[f"{corpus}-ner"] = _seeds(Run(corpus, "ner-efficiency", overrides=_PEER))
for corpus in CHAIN_CORPORA:
    BENCHMARKS[f"{corpus}-nsr-wide-chain"] = _seeds(
        Run(corpus, "nsr", overrides=_WIDE | _LIKELIHOOD)
    )
BENCHMARKS["en-ner-no-copies"] = _seeds(Run("en", "ner-efficiency", overrides=_NO_COPIES))
BENCHMARKS["nl-ner-no-copies"] = _seeds(Run("nl", "ner-efficiency", overrides=_PEER | _NO_COPIES))
BENCHMARKS["en-ner-accuracy-no-copies"] = [Run("en", "ner-accuracy", overrides=_PEER | _NO_COPIES)]
for corpus in "nl", "stackoverflow":  # where the default scores less than the wider network
    BENCHMARKS[f"{corpus}-nsr-accurate"] = [Run(corpus, "nsr_accurate")]
BENCHMARKS["en-nsr-no-vectors"] = [Run("en", "nsr", False, {"start-from": "none"})]
BENCHMARKS["en-nsr-from-ready"] = [Run("en", "nsr_accurate", False, {"start-from": "en_nsr"})]

for lang in ("en", "nl"):
    dense = Run(lang, "nsr_dense")
    REPRODUCTIONS[f"{lang}-dense"] = _seeds(dense)
    REPRODUCTIONS[f"{lang}-chain-likelihood"] = _seeds(replace(dense, overrides=_LIKELIHOOD))
    REPRODUCTIONS[f"{lang}-chain-samplerank"] = _seeds(replace(dense, overrides=_NO_SKIPS))

for name, settings in _ABLATIONS.items():
    REPRODUCTIONS[f"en-{name}"] = [Run("en", "nsr_dense", overrides=_component(settings))]
for name in ("dense", "chain-samplerank", *_ABLATIONS):
    run = REPRODUCTIONS[f"en-{name}"][0]
    REPRODUCTIONS[f"en-{name}-alone"] = [replace(run, overrides=run.overrides | _SAMPLERANK_ALONE)]

REPRODUCTIONS["en-paper-baseline"] = _paper_size("bilstm_crf", {})
REPRODUCTIONS["en-paper-skips"] = _paper_size("nsr_paper", {"model.transition_width": 0})
REPRODUCTIONS["en-paper-context"] = _paper_size("bilstm_crf", {"model.transition_width": 500})
REPRODUCTIONS["en-paper-full"] = _paper_size("nsr_paper", {})
for name, system in (("crf", "bilstm_cnn_crf"), ("softmax", "bilstm_softmax")):
    every_other_epoch = {"training.eval_frequency": 2810}
    REPRODUCTIONS[f"en-tutorial-{name}"] = [Run("en", system, "glove", every_other_epoch)]

for lang, transformer in TRANSFORMERS.items():
    named = _component({"model.tok2vec.contextual.name": transformer})
    # Dutch scored higher on its development set without the static vectors.
    contextual = Run(lang, "nsr_contextual", lang == "en", named, train_on_dev=True)
    REPRODUCTIONS[f"{lang}-contextual"] = [contextual]
    REPRODUCTIONS[f"{lang}-contextual-chain"] = [replace(contextual, overrides=named | _LIKELIHOOD)]

SYSTEMS = BENCHMARKS | REPRODUCTIONS
RUNS = {f"{name}-{run.seed}": run for name, runs in SYSTEMS.items() for run in runs}
