"""`fit`: the one way to train, behind `spacy-nsr train` and the project's workflow too."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.training import Example
from thinc.api import Config

from ..corpus.errors import printable
from ..corpus.files import find_files, suffix_of
from ..corpus.traces import scratch_vocab
from ..evaluation.labels import LabelChoice
from ..pipeline.gold import warn_of_lost_entities
from ..pretrained import load
from ..progress import say, silenced
from . import resuming
from .checkpoints import Checkpoint
from .completing import complete, find_missing
from .data import Data, entity_labels, prepare, swapped_copies
from .development import Development, is_small
from .folds import CrossValidated, cross_validate, suits_folds
from .keeping import KeptLabels
from .loop import Run
from .name_lists import NamesByLabel, by_label
from .output import RunFolder
from .plan import Plan
from .roles import Roles, assign_roles, default_config, lacks_weights, recognizer_to_train
from .start import Start, drop_other_labels
from .supervision import Supervision
from .teacher import Teacher
from .trials import Trials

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
    names: NamesByLabel = (),
    partial: bool = False,
) -> dict[str, Any]:
    """Train a pipeline's `nsr_ner`, and leave it with its best weights, calibrated.

    A trained component goes on from its weights and gains the data's new labels. An encoder that
    serves it alone is trained with it. No other component changes.

    nlp: A pipeline that has the component, as after `nlp.add_pipe("nsr_ner")`.
    train: Docs with entities, Examples, a DocBin, the path of a file or folder, or spaCy's classic
        pairs of a text and {"entities": [(start, end, label)]}. With a teacher or names,
        also plain texts.
    dev: The same, for choosing weights and calibrating. By default, a tenth of `train`; but with a
        start, little data is cross-validated, and then all trained on.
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
    teacher: A pipeline, or its name or folder, that labels the texts of `train`. Gold wins.
    start_from: A pipeline, or its name or folder, whose trained `nsr_ner` to start from. A new
        component with that model, and the labels of the data, takes the old one's place.
    keep: Labels of the old model, or "all". It stays in the pipeline as it is, to find those.
    names: By label, a list of names or a file of them, which need not be complete.
    partial: Whether the unlabelled words of `train` may be entities too.
    RETURNS: The development scores of the kept weights, such as "ents_f". With a teacher, also
        "teacher_agreement" and "teacher_speedup". From lists or partial labels with no gold to
        score on, "ents_agreement" in their place.
    """
    # Refuse what can be refused before anything is read or changed.
    name, choice = recognizer_to_train(nlp, component), LabelChoice(label_map, labels)
    start = Start(_loaded(start_from), nlp, name) if start_from else None
    kept = KeptLabels(keep, nlp, name, start.source if start else None)
    lists = by_label(names)
    usual = default_config(start.nlp, start.name) if start else default_config(nlp, name)
    plan = Plan(config or usual, overrides or {}, read_options)
    if key := getattr(nlp.get_pipe(name), "spans_key", None):
        if kept:
            raise ValueError(
                "With spans_key, the new entities stand beside the old ones, so there is nothing "
                "to keep. Add the component to the old pipeline, or give that as --base."
            )
        splits = {"train": train, "dev": dev}
        plan.groups = {split: key for split, data in splits.items() if _has_docs(data)}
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

        if teacher:
            place = folder.path if folder else Path(stack.enter_context(TemporaryDirectory()))
            tutor = Teacher(_loaded(teacher), place, choice, resume=resume)
        data = Supervision.read(nlp, train, dev, plan, choice, tutor, lists, partial)

        # The model
        is_old_run = bool(checkpoint and checkpoint.has_old_defaults)
        has_weights = bool(start) or not lacks_weights(nlp.get_pipe(name))
        scales = config is None and (has_weights or not data.is_all_gold) and not is_old_run
        in_folds = bool(start) and scales and suits_folds(data, plan)
        if not in_folds:
            data.hold_out(nlp, checkpoint.began_in if checkpoint else None)
        identity = resuming.data_identity(data.train, data.dev, has_start=bool(start))
        if checkpoint:
            resuming.restore_component(checkpoint, nlp, name, plan, has_start=bool(start))
        elif start:
            start.hand_over(nlp, name, data.labels, kept.wanted, data.train)
        elif kept and has_weights:
            drop_other_labels(nlp.get_pipe(name), data.labels)
        identity |= resuming.pipeline_identity(nlp, roles) | {"the kept labels": kept.wanted}
        if checkpoint:
            resuming.check_same_run(
                checkpoint, identity, bool(kept or (tutor and data.gold_labels))
            )
        kept.add_to(nlp, name, data.labels)
        stack.enter_context(_setting_entities(nlp.get_pipe(name)))
        if scales:
            n_tokens = sum(map(len, data.train))
            has_small_dev = in_folds or is_small(data.dev or [], data.unscored)
            # Folds take five runs, which score no better for being longer.
            plan.scale_to(n_tokens // (1 + in_folds), has_weights, has_small_dev)
            if has_weights and data.is_all_gold:
                plan.add_copies(n_tokens)
        _link_encoders(nlp, roles)

        # The run
        if folder:
            folder.mark_begun()
        examples, development, notes = _get_ready(
            Trials(nlp, roles, plan), data, checkpoint, in_folds
        )
        plan.record(nlp, roles)
        say(f"Training {' and '.join(roles.trained)} on {len(examples):,} documents.")
        run = Run(nlp, roles, plan, development, folder, identity, notes)
        scores = run.train(examples, checkpoint)
        scores = scores | tutor.compare(development) if tutor else development.named(scores)
        development.conclude()
        if folder:
            folder.finish()
        return scores


def _get_ready(
    trials: Trials, data: Supervision, checkpoint: Checkpoint | None, in_folds: bool
) -> tuple[list[Example], Development, dict[str, Any]]:
    """Draw any new weights, and make the short runs, or take their findings from the checkpoint."""
    nlp, roles, plan = trials.nlp, trials.roles, trials.plan
    notes = checkpoint.notes if checkpoint else {}
    train, dev = prepare(nlp, roles, plan, data.weighted(), data.dev or data.train)
    if not checkpoint:
        _initialize(nlp, roles, plan, train)
    if data.open_labels:
        notes = notes or {"found": find_missing(trials, data)}
        complete(data, notes["found"])
        train, dev = prepare(nlp, roles, plan, data.weighted(), data.dev or [])
    train += prepare(nlp, roles, plan, swapped_copies(plan, data.train), [])[0]
    if in_folds:
        notes = notes or cross_validate(trials, data.train)
        if not plan.is_overridden("training.max_steps"):
            plan.training["max_steps"] = notes["steps"]
        elif plan.training["max_steps"] != notes["steps"]:
            say(f"The score and the calibration stay those of {notes['steps']:,} steps.")
        return train, CrossValidated(nlp, roles, dev, notes), notes
    development = Development(nlp, roles, dev, data.unscored, data.is_dev_gold)
    development.warn_if_small()
    return train, development, notes


def _has_docs(data: Data | None) -> bool:
    """Other files have no span groups, so a component with `spans_key` takes their entities."""
    files = find_files(Path(data)) if isinstance(data, str | PathLike) else []
    return all(suffix_of(file) == ".spacy" for file in files)


@contextmanager
def _setting_entities(pipe: Any) -> Iterator[None]:
    """The data has become doc.ents by now, so a component with `spans_key` writes there too."""
    if not (key := getattr(pipe, "spans_key", None)):
        yield
        return
    overwrite, pipe.spans_key, pipe.overwrite = pipe.overwrite, None, True
    try:
        yield
    finally:
        pipe.spans_key, pipe.overwrite = key, overwrite


def _loaded(pipeline: Pipeline) -> Language:
    return pipeline if isinstance(pipeline, Language) else load(pipeline)


def _link_encoders(nlp: Language, roles: Roles) -> None:
    """The recognizer may have been disabled when spaCy linked listeners to their encoders."""
    for name in roles.trained[:-1]:
        encoder: Any = nlp.get_pipe(name)
        encoder.listener_map = {}
        encoder.find_listeners(nlp.get_pipe(roles.recognizer))


def _initialize(nlp: Language, roles: Roles, plan: Plan, examples: list[Example]) -> None:
    """Not `nlp.initialize`, which would reset the other components."""
    fresh = [name for name in roles.trained if lacks_weights(nlp.get_pipe(name))]
    for name in fresh:
        pipe: Any = nlp.get_pipe(name)
        pipe.initialize(lambda: examples, nlp=nlp, **plan.initialize_arguments(name))
    plan.load_pretrained(nlp, fresh)
    if roles.recognizer in fresh:
        return
    pipe, labels = nlp.get_pipe(roles.recognizer), entity_labels(examples)
    if lacking := sorted(set(pipe.labels) - set(labels)):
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
