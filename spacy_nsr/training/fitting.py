"""`fit`: training the recognizer inside a loaded pipeline."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from spacy.language import Language
from thinc.api import Config

from ..pretrained import load
from .data import Data
from .driver import Job, run_job


def fit(
    nlp: Language,
    train: Data,
    dev: Data | None = None,
    *,
    component: str | None = None,
    config: str | Path | Config | None = None,
    overrides: Mapping[str, Any] | None = None,
    output: str | Path | None = None,
    resume: bool = False,
    force: bool = False,
    progress: bool = True,
    read_options: Mapping[str, Any] | None = None,
    teacher: str | Path | Language | None = None,
    start_from: str | Path | Language | None = None,
    keep: str | Iterable[str] = (),
) -> dict[str, Any]:
    """Train a pipeline's `nsr_ner`, and leave it with its best weights, calibrated.

    A trained component goes on from its weights and gains the data's new labels. An encoder that
    serves it alone is trained with it. No other component changes.

    nlp: A pipeline that has the component, as after `nlp.add_pipe("nsr_ner")`.
    train: Docs with entities, Examples, a DocBin, the path of a file or folder, or spaCy's classic
        pairs of a text and {"entities": [(start, end, label)]}. With a teacher, also plain texts.
    dev: The same, for choosing weights and calibrating. By default, a tenth of `train`.
    component: The name of the component to train, if there is more than one.
    config: A shipped config's name, a path or a Config, for its [training] and [corpora] blocks.
        By default "nsr", or "nsr_transformer" if a transformer is to be trained.
    overrides: Settings to change in it, such as {"training.max_steps": 500}.
    output: A folder in which to keep the best pipeline so far, as `model-best`, and a checkpoint.
    resume: Continue the run in `output`, if there is one.
    force: Replace the run or model in `output`.
    progress: Show a bar and each evaluation on standard error.
    read_options: The reader's flags for paths, such as {"overlaps": "longest"}.
    teacher: A pipeline, or its name or folder, that labels the texts of `train`.
    start_from: A pipeline, or its name or folder, whose trained `nsr_ner` this one starts from. It
        takes that model, and then has the labels of the data.
    keep: Labels that the old model adds to the data, so that they are not forgotten, or "all".
    RETURNS: The development scores of the kept weights, such as "ents_f". With a teacher, also
        "teacher_agreement" and "teacher_speedup".
    """
    for key in overrides or {}:
        if key.split(".")[0] in ("nlp", "components", "paths"):
            raise ValueError(
                f"The override '{key}' would have no effect, since the pipeline is already "
                f"built. Give a component's settings to nlp.add_pipe or spacy.load."
            )
    job = Job(
        train,
        dev,
        component=component,
        config=config,
        overrides=overrides or {},
        read_options=read_options,
        teacher=_loaded(teacher),
        start_from=_loaded(start_from),
        keep=keep,
        output=output,
        resume=resume,
        force=force,
        progress=progress,
    )
    return run_job(nlp, job)


def _loaded(pipeline: str | Path | Language | None) -> Language | None:
    return load(pipeline) if isinstance(pipeline, str | Path) else pipeline
