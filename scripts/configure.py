"""Write the config of one run: a shipped or own config with its language, data and vectors."""

import hashlib
import sys
import tempfile
from pathlib import Path
from subprocess import run
from typing import Any

from spacy import util

from spacy_nsr.cli.overrides import read_overrides
from spacy_nsr.config import load_config

from .corpora import GLOVE_FILE


def configure(
    output: Path,
    *,
    config: str,
    lang: str,
    corpus: Path,
    vectors: str,
    overrides: str,
    train_on_dev: bool,
) -> None:
    settings = {"nlp.lang": lang, **data_settings(corpus, train_on_dev)}
    header = "# Written by `spacy project run configure`, which overwrites it.\n"
    if vectors:
        settings["paths.vectors"], stamp = prepare_vectors(vectors, lang)
        # Vectors that change under the same name change the config too, so that training reruns.
        header += f"# Vectors: {stamp}\n"
    settings |= read_overrides(f"--{item}" for item in overrides.split())
    text = load_config(config, settings).to_str(interpolate=False)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(f"{header}\n{text}\n", encoding="utf8")
    print(f"Wrote {output}: config {config}, language {lang}, vectors {vectors or 'none'}")


def data_settings(corpus: Path, train_on_dev: bool) -> dict[str, Any]:
    train, dev = ((corpus / f"{split}.spacy").as_posix() for split in ("train", "dev"))
    if not train_on_dev:
        return {"paths.train": train, "paths.dev": dev}
    # Data that is trained on can neither choose the weights nor calibrate the confidence.
    return {
        "paths.train": [train, dev],
        "paths.dev": dev,
        "training.patience": 0,
        "training.score_weights": {"ents_f": 0.0},  # All evaluations tie, so the last is kept.
        "training.before_to_disk": None,
    }


def prepare_vectors(vectors: str, lang: str) -> tuple[str, str]:
    """A pipeline that holds the vectors, and a stamp that changes whenever they do."""
    if util.is_package(vectors):
        return vectors, f"version {util.get_package_version(vectors)}"
    path = Path(vectors).expanduser()
    if vectors == "glove" and not path.exists():
        path = GLOVE_FILE
    if (path / "vocab" / "vectors").is_file():
        return path.as_posix(), file_stamp(path / "vocab" / "vectors")
    if not path.is_file():
        raise FileNotFoundError(
            f"--vars.vectors: '{vectors}' is not an installed pipeline, a pipeline's folder or a "
            f"file. For one of spaCy's pipelines, run: python -m spacy download {vectors}"
        )
    stamp = file_stamp(path)
    pipeline = Path("corpus", "vectors", f"{lang}-{path.stem}-{stamp}")
    if not pipeline.exists():
        pipeline.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=pipeline.parent) as scratch:
            unfinished = Path(scratch, "pipeline")
            command = [sys.executable, "-m", "spacy", "init", "vectors", lang]
            if run([*command, path, unfinished]).returncode:
                raise ValueError(
                    f"`spacy init vectors` cannot read {path}. It takes text in UTF-8: on each "
                    f"line a word and its numbers, with spaces between."
                )
            unfinished.rename(pipeline)
    return pipeline.as_posix(), stamp


def file_stamp(path: Path) -> str:
    status = path.stat()
    identity = f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"
    return hashlib.sha256(identity.encode()).hexdigest()[:12]
