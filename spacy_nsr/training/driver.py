"""The one way to train, behind `fit`, `spacy-nsr train` and the project's workflow."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training import Example
from thinc.api import Config

from ..pipeline import SkipChainRecognizer
from ..pipeline.gold import warn_of_lost_entities
from . import first_release
from .data import Data, annotate, fingerprint, hold_out, load_examples, path_of
from .development import Development
from .keeping import Keeper
from .output import Output
from .plan import Plan
from .progress import Progress
from .roles import Roles, assign_roles, default_config, find_recognizer, lacks_weights
from .run import Run
from .start import Start
from .teacher import Teacher

logger = logging.getLogger(__name__)

Split = tuple[list[Example], list[Example]]  # for training, and for development


@dataclass(frozen=True)
class Job:
    """The arguments of `fit`, with the pipelines loaded."""

    train: Data
    dev: Data | None = None
    component: str | None = None
    config: str | Path | Config | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    read_options: Mapping[str, Any] | None = None
    teacher: Language | None = None
    start_from: Language | None = None
    keep: str | Iterable[str] = ()
    output: str | Path | None = None
    resume: bool = False
    force: bool = False
    progress: bool = True


def run_job(nlp: Language, job: Job) -> dict[str, Any]:
    """Leave the pipeline with its best weights, and return their development scores."""
    return _Driver(nlp, job).run()


class _Driver:
    def __init__(self, nlp: Language, job: Job) -> None:
        """Refuse what can be refused before anything is read or changed."""
        self.nlp, self.job, self.progress = nlp, job, Progress(job.progress)
        self.name = find_recognizer(nlp, job.component)
        self.start = Start(job.start_from, self.name) if job.start_from else None
        if self.start:
            self.start.check_fits(nlp, self.name)
        self.keeper = Keeper(job.keep, filter(None, [job.start_from, nlp]))
        config = job.config
        if config is None:
            origin = (self.start.nlp, self.start.name) if self.start else (nlp, self.name)
            config = default_config(*origin)
        self.plan = Plan(config, job.overrides, job.read_options)
        if self.start:
            self.plan.drop_weight_decay()
        self.roles = assign_roles(nlp, self.name, self.plan.training["frozen_components"])
        if job.resume and job.output is None:
            raise ValueError("resume=True needs the folder of the earlier run as output.")

    def run(self) -> dict[str, Any]:
        job, output, teacher = self.job, None, None
        self.plan.set_gpu_allocator()
        with ExitStack() as stack:
            if job.output is not None:
                output = Output(Path(job.output), resume=job.resume, force=job.force)
                stack.enter_context(output)
            if job.teacher:
                folder = job.output or stack.enter_context(TemporaryDirectory())
                teacher = Teacher(job.teacher, Path(folder), self.progress)
            elif job.resume and output and not output.resumes:
                self.progress.say(f"There is no run to resume in {job.output}. Starting one.")
            return self._train(output, teacher)

    def _train(self, output: Output | None, teacher: Teacher | None) -> dict[str, Any]:
        nlp, job, plan, roles = self.nlp, self.job, self.plan, self.roles
        checkpoint = output.load_checkpoint() if output and output.resumes else None
        is_old_run = checkpoint is not None and first_release.began_there(checkpoint[0], self.name)
        if checkpoint and is_old_run:
            first_release.restore_defaults(checkpoint[0], nlp, self.name, plan)

        data = job.train, job.dev
        if teacher:
            data = teacher.label(nlp, plan, *data, resume=job.resume, force=job.force)
        train, dev = self._load(*data, limit_held_out=not is_old_run)
        labels = _labels(train)
        kept = self.keeper.labels_beside(labels | _labels(dev))
        train, dev = self.keeper.label(train, dev, labels | _labels(dev), self.progress)
        origin = self._take_start(train, labels | set(kept))
        identity = _identity(nlp, roles, train, dev) | origin
        if checkpoint and is_old_run:
            identity = first_release.as_it_knew(identity, checkpoint[0])

        has_weights = not lacks_weights(nlp.get_pipe(self.name))
        if job.config is None and (has_weights or teacher) and not is_old_run:
            has_small_dev = Development(nlp, roles, dev, kept).is_small
            plan.scale_to(sum(map(len, train)), has_weights, has_small_dev)
        plan.warn_of_idle_steps()
        train, dev = self._prepare(train, dev)
        self._initialize(train, kept)
        is_temporary = teacher is not None and output is None
        paths = [None if is_temporary else path_of(part) for part in data]
        plan.record(nlp, roles, dict(zip(("train", "dev"), paths, strict=True)))

        development = Development(nlp, roles, dev, kept)
        development.warn_if_small()
        trained = " and ".join(roles.trained)
        self.progress.say(f"Training {trained} on {len(train):,} documents.")
        run = Run(nlp, roles, plan, development, output, identity, self.progress)
        scores = run.train(train, checkpoint)
        comparison = teacher.compare(nlp, roles, dev, kept) if teacher else {}
        if job.progress:
            verdict = development.verdict(scores.get("ents_f", 0.0))
            self.progress.say(f"Kept the best weights: {verdict}")
        return scores | comparison

    def _load(self, train: Data, dev: Data | None, limit_held_out: bool) -> Split:
        nlp, plan, progress = self.nlp, self.plan, self.progress
        examples = load_examples(nlp, train, "train", plan.read_options("train"), progress)
        if dev is not None:
            return examples, load_examples(nlp, dev, "dev", plan.read_options("dev"), progress)
        examples, held_out = hold_out(nlp, examples, limit_held_out)
        progress.say(
            f"No development data: holding out {len(held_out):,} of "
            f"{len(held_out) + len(examples):,} documents."
        )
        return examples, held_out

    def _take_start(self, train: list[Example], labels: set[str]) -> dict[str, str]:
        """Returns what that adds to the run's identity."""
        if not self.start:
            return {}
        if self.job.overrides.get("paths.vectors") and not self.start.pipe.cfg["vectors"]:
            logger.warning("The model to start from does not read the pipeline's vectors.")
        if dropped := sorted(set(self.start.pipe.labels) - labels):
            self.progress.say(
                f"Dropping the labels that --keep does not name: {', '.join(dropped)}."
            )
        checksum = self.start.hand_over(self.nlp, self.name, sorted(labels), train)
        return {"the pipeline to start from": checksum}

    def _prepare(self, train: list[Example], dev: list[Example]) -> Split:
        def prepared(examples: list[Example], split: str) -> list[Example]:
            tracked = self.progress.track(examples, len(examples), "Preparing", "doc")
            examples = self.plan.prepare(self.nlp, tracked, split)
            return annotate(self.nlp, self.roles, examples, self.progress)

        self.plan.seed()
        return prepared(train, "train"), prepared(dev, "dev")

    def _initialize(self, examples: list[Example], kept: list[str]) -> None:
        """Not `nlp.initialize`, which would reset the other components."""
        nlp, recognizer = self.nlp, self.nlp.get_pipe(self.name)
        fresh = [name for name in self.roles.trained if lacks_weights(nlp.get_pipe(name))]
        for name in self.roles.trained:
            pipe: Any = nlp.get_pipe(name)
            if pipe is not recognizer:  # That may have been disabled when spaCy linked the two.
                pipe.listener_map = {}
                pipe.find_listeners(recognizer)
            if name in fresh:
                pipe.initialize(lambda: examples, nlp=nlp, **self.plan.initialize_arguments(name))
            elif pipe is recognizer:
                _train_on(pipe, examples, kept)
        self.plan.load_pretrained(nlp, fresh)


def _train_on(pipe: Any, examples: list[Example], kept: list[str]) -> None:
    labels = _labels(examples)
    if lacking := sorted(set(pipe.labels) - labels - set(kept)):
        logger.warning(
            f"The training data has no {', '.join(lacking)}, which the model will unlearn. Name "
            "those that you need in --keep, or use --start-from, which drops the others."
        )
    if isinstance(pipe, SkipChainRecognizer):
        pipe.add_labels(sorted(labels))
    else:
        for label in sorted(labels):
            pipe.add_label(label)
    warn_of_lost_entities(examples)


def _labels(examples: list[Example]) -> set[str]:
    return {ent.label_ for example in examples for ent in example.reference.ents}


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
