"""Train one system with `spacy-nsr train`, which leaves its learning curve beside the model."""

import json
import shutil
from pathlib import Path
from typing import Any

from spacy.cli.init_config import init_config
from thinc.api import Config, NumpyOps, set_current_ops

from spacy_nsr.config import load_config

from .measuring import run_command


def peer_config(preset: str, lang: str, has_vectors: bool) -> Config:
    """spaCy's own config for `ner`, reading the same Examples and vectors as ours."""
    config = init_config(lang=lang, pipeline=["ner"], optimize=preset)
    config["corpora"] = load_config("nsr")["corpora"]
    config["paths"]["vectors"] = None
    config["components"]["tok2vec"]["model"]["embed"]["include_static_vectors"] = has_vectors
    return config


def train_system(
    system: str, train: list[Path], dev: Path, output: Path, overrides: dict[str, Any]
) -> None:
    """`system` is one of our configs, or `ner-efficiency` or `ner-accuracy` for spaCy's presets."""
    data = output / "data"
    data.mkdir(parents=True, exist_ok=True)
    for file in train:
        shutil.copy(file, data)
    if system.startswith("ner-"):
        # thinc's BLIS is far slower than NumPy's BLAS where it does not know the processor.
        set_current_ops(NumpyOps(use_blis=False))
        preset, system = system.removeprefix("ner-"), str(output / "peer.cfg")
        lang, has_vectors = overrides.get("nlp.lang", "en"), bool(overrides.get("paths.vectors"))
        peer_config(preset, lang, has_vectors).to_disk(system)
    config = [] if system == "nsr" else [f"--config={system}"]
    settings = [f"--{key}={json.dumps(value)}" for key, value in overrides.items() if "." in key]
    flags = [f"--{key}={value}" for key, value in overrides.items() if "." not in key]
    command = ["train", str(data), f"--dev={dev}", f"--output={output}", "--resume", *config]
    run_command(*command, *flags, *settings)
