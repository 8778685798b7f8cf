"""`fit`: training the recognizer inside a loaded pipeline."""

from collections.abc import Mapping
from contextlib import nullcontext
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training import Example
from thinc.api import Config

from ..pipeline.gold import warn_of_lost_entities
from .data import Data, annotate, fingerprint, hold_out, load_examples
from .output import Output
from .plan import Plan
from .progress import Progress
from .roles import Roles, assign_roles, find_recognizer, lacks_weights, uses_transformer
from .run import Run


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
) -> dict[str, Any]:
    """Train a pipeline's `nsr_ner`, and leave it with its best weights, calibrated.

    A trained component goes on from its weights and gains the data's new labels. An encoder that
    serves it alone is trained with it. No other component changes.

    nlp: A pipeline that has the component, as after `nlp.add_pipe("nsr_ner")`.
    train: Docs with entities, Examples, a DocBin, the path of a file or folder, or spaCy's classic
        pairs of a text and {"entities": [(start, end, label)]}.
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
    RETURNS: The development scores of the kept weights, such as "ents_f".
    """
    name = find_recognizer(nlp, component)
    plan = Plan(
        default_config(nlp, name) if config is None else config, overrides or {}, read_options
    )
    roles = assign_roles(nlp, name, plan.training["frozen_components"])
    if resume and output is None:
        raise ValueError("resume=True needs the folder of the earlier run as output.")
    lock = nullcontext() if output is None else Output(Path(output), resume=resume, force=force)
    with lock as folder:
        display = Progress(progress)
        if resume and folder and not folder.resumes:
            display.say(f"There is no run to resume in {output}. Starting one.")

        train_examples = load_examples(nlp, train, "train", plan.read_options("train"))
        if dev is None:
            train_examples, dev_examples = hold_out(nlp, train_examples)
            display.say(
                f"No development data: holding out {len(dev_examples):,} of "
                f"{len(dev_examples) + len(train_examples):,} documents."
            )
        else:
            dev_examples = load_examples(nlp, dev, "dev", plan.read_options("dev"))
        identity = _identity(nlp, roles, train_examples, dev_examples)

        plan.seed()
        train_examples = annotate(nlp, roles, plan.prepare(nlp, train_examples, "train"), display)
        dev_examples = annotate(nlp, roles, plan.prepare(nlp, dev_examples, "dev"), display)
        _initialize(nlp, roles, plan, train_examples)
        plan.record(nlp, roles, {"train": _path_of(train), "dev": _path_of(dev)})
        display.say(f"Training {' and '.join(roles.trained)} on {len(train_examples):,} documents.")
        run = Run(nlp, roles, plan, dev_examples, folder, identity, display)
        return run.train(train_examples)


def default_config(nlp: Language, name: str) -> str:
    """The default learning rate would ruin a pretrained transformer."""
    return "nsr_transformer" if uses_transformer(nlp, assign_roles(nlp, name)) else "nsr"


def _initialize(nlp: Language, roles: Roles, plan: Plan, examples: list[Example]) -> None:
    """Not `nlp.initialize`, which would reset the other components."""
    fresh = [name for name in roles.trained if lacks_weights(nlp.get_pipe(name))]
    for name in roles.trained:
        pipe: Any = nlp.get_pipe(name)
        if name != roles.recognizer:  # It may have been disabled when spaCy linked the two.
            pipe.find_listeners(nlp.get_pipe(roles.recognizer))
        if name in fresh:
            pipe.initialize(lambda: examples, nlp=nlp, **plan.initialize_arguments(name))
        elif name == roles.recognizer:
            for label in sorted({ent.label_ for eg in examples for ent in eg.reference.ents}):
                pipe.add_label(label)
            warn_of_lost_entities(examples)
    plan.load_pretrained(nlp, fresh)


def _identity(
    nlp: Language, roles: Roles, train: list[Example], dev: list[Example]
) -> dict[str, Any]:
    """What a run must share with the one that it resumes."""
    return {
        "the training data": fingerprint(train),
        "the development data": fingerprint(dev),
        "the language": nlp.lang,
        "the table of vectors": list(nlp.vocab.vectors.shape),
        "the list of components": [nlp.component_names, nlp.disabled, roles.trained],
        **util.dict_to_dot({"components": nlp.config.interpolate()["components"]}),
    }


def _path_of(data: Data | None) -> str | None:
    return fspath(data) if isinstance(data, str | PathLike) else None
