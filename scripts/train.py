"""Train by the config that `configure` wrote, into that config's folder."""

import shutil
import sys
from pathlib import Path

from spacy import util
from spacy.cli.train import train as spacy_train
from thinc.api import Config

from spacy_nsr.cli import app

_OUR_FACTORIES = {"nsr_ner", "tok2vec", "transformer"}


def train(path: Path, gpu_id: int) -> None:
    config, output = util.load_config(path), path.parent
    if _trains_other_components(config):
        spacy_train(path, output, use_gpu=gpu_id)
        return
    paths = config.interpolate()["paths"]
    data = paths["train"]
    if isinstance(data, list):
        data = _gather(data, output / "data")
    options = {"--dev": paths["dev"], "--config": path, "--output": output, "--gpu-id": gpu_id}
    arguments = [f"{flag}={value}" for flag, value in options.items()]
    if status := app(["train", str(data), *arguments, "--force"], standalone_mode=False):
        sys.exit(status)


def _trains_other_components(config: Config) -> bool:
    """`spacy-nsr train` trains only the recognizer and its encoder."""
    nlp = util.load_model_from_config(config, auto_fill=True)
    return any(
        getattr(pipe, "is_trainable", False)
        and name not in nlp.config["training"]["frozen_components"]
        and nlp.get_pipe_meta(name).factory not in _OUR_FACTORIES
        for name, pipe in nlp.pipeline
    )


def _gather(files: list[str], folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file in files:
        shutil.copy(file, folder)
    return folder
