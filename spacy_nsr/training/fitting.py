"""`fit`: the one way to train, behind `spacy-nsr train` and the project's workflow too."""

import logging
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.training import Example
from thinc.api import Config

from ..corpus.errors import printable
from ..corpus.traces import scratch_vocab
from ..evaluation.labels import LabelChoice
from ..pipeline.gold import warn_of_lost_entities
from ..pretrained import load
from ..progress import say, silenced
from . import resuming
from .data import Data, check_labels, entity_labels, load_examples, prepare, split
from .development import Development, is_small
from .keeping import KeptLabels
from .loop import Run
from .output import RunFolder
from .plan import Plan
from .roles import Roles, assign_roles, default_config, lacks_weights, recognizer_to_train
from .start import Start
from .teacher import Teacher

logger = logging.getLogger(__name__)

Pipeline = str | Path | Language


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
    label_map: Mapping[str, str] | None = None,
    labels: Collection[str] | None = None,
    teacher: Pipeline | None = None,
    start_from: Pipeline | None = None,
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
    force: Replace the run or model in `output`, once this run has finished.
    progress: Show a bar and each evaluation on standard error.
    read_options: The reader's flags, such as {"overlaps": "longest"}.
    label_map: New names for labels of the data or the teacher, such as {"PERSON": "PER"}.
    labels: Learn only these labels of the data or the teacher.
    teacher: A pipeline, or its name or folder, that labels the texts of `train`.
    start_from: A pipeline, or its name or folder, whose trained `nsr_ner` to start from. A new
        component with that model, and the labels of the data, takes the old one's place.
    keep: Labels that the old model adds to the data, so that they are not forgotten, or "all".
    RETURNS: The development scores of the kept weights, such as "ents_f". With a teacher, also
        "teacher_agreement" and "teacher_speedup".
    """
    # Refuse what can be refused before anything is read or changed.
    name, choice = recognizer_to_train(nlp, component), LabelChoice(label_map, labels)
    start = Start(_loaded(start_from), nlp, name) if start_from else None
    old_labels = KeptLabels(keep, [start.nlp, nlp] if start else [nlp])
    usual = default_config(start.nlp, start.name) if start else default_config(nlp, name)
    plan = Plan(config or usual, overrides or {}, read_options)
    roles = assign_roles(nlp, name, plan.training["frozen_components"])
    if resume and output is None:
        raise ValueError("resume=True needs the folder of the earlier run as output.")

    with ExitStack() as stack:
        stack.enter_context(silenced(not progress))
        folder = checkpoint = tutor = None
        if output is not None:
            folder = stack.enter_context(RunFolder(Path(output), resume=resume, force=force))
        plan.set_up(nlp)
        if start:
            start.lend_vectors(nlp)
            plan.drop_weight_decay()
        if folder:
            checkpoint = folder.begin(nlp)
        if checkpoint and checkpoint.has_old_defaults:
            plan.fall_back_on(checkpoint.settings)
        stack.enter_context(scratch_vocab(nlp))

        # The data
        if teacher:
            place = folder.path if folder else Path(stack.enter_context(TemporaryDirectory()))
            tutor = Teacher(_loaded(teacher), place, choice, resume=resume)
            train_data, dev_data = tutor.label(nlp, plan, train, dev)
        else:
            train_data = load_examples(nlp, train, "train", plan.read_options("train"), choice)
            options = plan.read_options("dev")
            dev_data = None if dev is None else load_examples(nlp, dev, "dev", options, choice)
        check_labels([*train_data, *(dev_data or ())], choice)
        limited = not checkpoint or checkpoint.limits_held_out
        train_data, dev_data = split(nlp, train_data, dev_data, limited)
        identity = resuming.data_identity(train_data, dev_data, has_start=bool(start))
        kept, train_data, dev_data = old_labels.add_to(train_data, dev_data)

        # The model and the length of training
        if checkpoint:
            resuming.restore_component(checkpoint, nlp, name, plan, has_start=bool(start))
        elif start:
            start.hand_over(nlp, name, sorted({*entity_labels(train_data), *kept}), train_data)
        identity |= resuming.pipeline_identity(nlp, roles)
        if checkpoint:
            resuming.check_same_run(checkpoint, identity, has_kept_labels=bool(old_labels))
        has_weights = bool(start) or not lacks_weights(nlp.get_pipe(name))
        is_old_run = checkpoint and checkpoint.has_old_defaults
        if config is None and (has_weights or teacher) and not is_old_run:
            plan.scale_to(sum(map(len, train_data)), has_weights, is_small(dev_data, kept))
        train_data, dev_data = prepare(nlp, roles, plan, train_data, dev_data)
        _link_encoders(nlp, roles)
        if not checkpoint:
            _initialize(nlp, roles, plan, train_data, kept)
        plan.record(nlp, roles)

        # The run
        development = Development(nlp, roles, dev_data, kept)
        say(f"Training {' and '.join(roles.trained)} on {len(train_data):,} documents.")
        scores = Run(nlp, roles, plan, development, folder, identity).train(train_data, checkpoint)
        if tutor:
            scores |= tutor.compare(development)
        development.conclude()
        if folder:
            folder.finish()
        return scores


def _loaded(pipeline: Pipeline) -> Language:
    return pipeline if isinstance(pipeline, Language) else load(pipeline)


def _link_encoders(nlp: Language, roles: Roles) -> None:
    """The recognizer may have been disabled when spaCy linked listeners to their encoders."""
    for name in roles.trained[:-1]:
        encoder: Any = nlp.get_pipe(name)
        encoder.listener_map = {}
        encoder.find_listeners(nlp.get_pipe(roles.recognizer))


def _initialize(
    nlp: Language, roles: Roles, plan: Plan, examples: list[Example], kept: list[str]
) -> None:
    """Not `nlp.initialize`, which would reset the other components."""
    fresh = [name for name in roles.trained if lacks_weights(nlp.get_pipe(name))]
    for name in fresh:
        pipe: Any = nlp.get_pipe(name)
        pipe.initialize(lambda: examples, nlp=nlp, **plan.initialize_arguments(name))
    plan.load_pretrained(nlp, fresh)
    if roles.recognizer in fresh:
        return
    pipe, labels = nlp.get_pipe(roles.recognizer), entity_labels(examples)
    if lacking := sorted(set(pipe.labels) - {*labels, *kept}):
        logger.warning(
            f"The training data has no {printable(', '.join(lacking))}, which the model will "
            "unlearn. Name those that you need in --keep, or use --start-from, which drops the "
            "others."
        )
    if hasattr(pipe, "add_labels"):
        pipe.add_labels(sorted(labels))
    else:
        for label in sorted(labels):
            pipe.add_label(label)
    warn_of_lost_entities(examples)
