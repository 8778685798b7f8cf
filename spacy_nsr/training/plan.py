"""The part of a config that says how to train: [training], [corpora] and [initialize]."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import deepcopy
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from spacy import util
from spacy.language import DEFAULT_CONFIG, Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Example
from spacy.training.loop import create_train_batches
from spacy.training.pretrain import get_tok2vec_ref
from thinc.api import Config, CupyOps, fix_random_seed, get_current_ops, set_gpu_allocator

from ..config import is_shipped, load_config, nested, with_whole_blocks
from ..corpus.examples import CORPUS_READER, make_examples
from ..corpus.options import checked_options
from ..pipeline.component import CALIBRATE_CALLBACK
from ..settings import check_int, check_number
from .roles import Roles

Batch = tuple[int, list[Example]]  # with its epoch

_SPLITS = ("train", "dev")
_BUILT = ("nlp.", "components.", "paths.train.", "paths.dev.", "paths.vectors.")
_STEPS, _FREQUENCY = "training.max_steps", "training.eval_frequency"
_SCHEDULE = "training.optimizer.learn_rate"
# Steps grow with the root of the tokens. From trained weights, 30 news articles get 500. From
# nothing it takes twice as many: 5,900 for CoNLL-2003, and 26,000 for four million tokens.
_STEPS_PER_ROOT, _FEWEST_STEPS, _ROUNDING = 6.5, 200, 50
# A small development set gets few evaluations, or it would choose early weights by luck.
_EVALUATIONS, _FEW_EVALUATIONS, _FREQUENCY_RANGE = 10, 2, (25, 1000)
_LONGEST_WARMUP = 100
_COPIED_TOKENS, _MOST_COPIES, _DROPOUT_WITH_COPIES = 100_000, 8, 0.25


class Plan:
    def __init__(
        self,
        config: str | Path | Config,
        overrides: Mapping[str, Any],
        read_options: Mapping[str, Any] | None = None,
    ) -> None:
        if idle := [key for key in overrides if f"{key}.".startswith(_BUILT)]:
            raise ValueError(
                f"The override '{idle[0]}' would have no effect, since the pipeline is already "
                f"built. Give a component's settings to nlp.add_pipe or spacy.load."
            )
        self._read_options = checked_options(read_options)
        self._overrides = overrides
        self.groups: dict[str, str] = {}  # by split, the span group to take as the entities
        self.n_copies = 0  # of the training data, with other names
        self._shipped = None if isinstance(config, Config) or not is_shipped(config) else config
        if isinstance(config, Config):
            text = config.to_str(interpolate=False)
            config = Config().from_str(
                text, interpolate=False, overrides=with_whole_blocks(config, overrides)
            )
        else:
            config = load_config(config, overrides)
        self._config = DEFAULT_CONFIG.merge(config).interpolate()
        self.training = self._config["training"]
        if unknown := sorted(set(self.training) - set(DEFAULT_CONFIG["training"])):
            known = ", ".join(DEFAULT_CONFIG["training"])
            raise ValueError(f"There is no setting training.{unknown[0]}. There are: {known}.")
        check_int("training.eval_frequency", self.training["eval_frequency"])
        check_int("training.accumulate_gradient", self.training["accumulate_gradient"])
        check_int("training.max_steps", self.training["max_steps"], minimum=0)
        check_int("training.max_epochs", self.training["max_epochs"], minimum=-1)
        check_int("training.patience", self.training["patience"], minimum=0)
        if self.training["seed"] is not None:
            check_int("training.seed", self.training["seed"], minimum=0)
        if not isinstance(self.training["dropout"], dict):
            check_number("training.dropout", self.training["dropout"], maximum=1)
            self.training["dropout"] = float(self.training["dropout"])
        self.resolve()

    def set_up(self, nlp: Language) -> None:
        """Choose the GPU's allocator, and run the [initialize] callbacks that `nlp` has not had."""
        if self.training["gpu_allocator"] and isinstance(get_current_ops(), CupyOps):
            set_gpu_allocator(self.training["gpu_allocator"])
        for key in "before_init", "after_init":
            block, had = (c["initialize"][key] for c in (self._config, nlp.config.interpolate()))
            if block and not (had and block.items() <= had.items()):
                util.registry.resolve({key: block})[key](nlp)
                nlp.config["initialize"][key] = block

    def scale_to(self, n_tokens: int, has_weights: bool, has_small_dev: bool) -> None:
        """Fit the length of training to the data, but for the settings that the user chose."""
        settings = self.settings()
        chosen = {key: value for key, value in settings.items() if self.is_overridden(key)}
        for key, value in length_for(n_tokens, has_weights, has_small_dev, chosen).items():
            if key in settings:
                util.set_dot_to_object(self._config, key, value)

    def add_copies(self, n_tokens: int) -> None:
        """Trained weights soon know a few sentences by heart, unless their names change."""
        self.n_copies = min(_COPIED_TOKENS // n_tokens, _MOST_COPIES)
        if self.n_copies and not self.is_overridden("training.dropout"):
            self.training["dropout"] = min(self.training["dropout"], _DROPOUT_WITH_COPIES)

    def with_steps(self, steps: int) -> "Plan":
        """The same plan, with a schedule that ends after this many steps."""
        plan = deepcopy(self)
        plan.training.update(max_steps=steps, max_epochs=0)
        schedule = plan.training["optimizer"].get("learn_rate")
        if isinstance(schedule, dict) and {"total_steps", "warmup_steps"} <= schedule.keys():
            schedule.update(total_steps=steps, warmup_steps=min(steps // 10, _LONGEST_WARMUP))
        return plan

    def drop_weight_decay(self) -> None:
        """Unless the user chose it. Decay towards zero would erase what a start has learnt."""
        optimizer = self.training["optimizer"]
        if self._shipped and "L2" in optimizer and not self.is_overridden("training.optimizer.L2"):
            optimizer["L2"] = 0.0

    def fall_back_on(self, earlier: Mapping[str, Any]) -> None:
        """Put an earlier run's `settings` in place of those that came from a shipped config."""
        if self._shipped is None:
            return
        shipped = Plan(self._shipped, {}).settings()
        chosen = {
            key: value
            for key, value in self.settings().items()
            if self.is_overridden(key) or value != shipped.get(key)
        }
        blocks = nested({**earlier, **chosen})
        self.training = self._config["training"] = blocks["training"]
        for split in _SPLITS:
            self._config["corpora"][split] = {"path": None, **blocks["corpora"][split]}

    def component_defaults(self, name: str) -> dict[str, Any]:
        """What the shipped config, if it is one, sets for this component, by dotted names."""
        blocks = load_config(self._shipped)["components"] if self._shipped else {}
        return util.dict_to_dot(blocks.get(name, {}))

    def is_overridden(self, key: str) -> bool:
        return any(f"{key}.".startswith(f"{override}.") for override in self._overrides)

    def resolve(self) -> dict[str, Any]:
        """Make the optimizer, batcher and callbacks anew: each holds state."""
        # Training has its own display, and calibrates on the data that it was given.
        block = {**self.training, "logger": DEFAULT_CONFIG["training"]["logger"]}
        if (block["before_to_disk"] or {}).get("@callbacks") == CALIBRATE_CALLBACK:
            block["before_to_disk"] = None
        return util.registry.resolve(block, schema=ConfigSchemaTraining)

    def seed(self, step: int | None = None) -> None:
        """Seed every generator. With a seed for each step, resuming needs no random state."""
        seed = self.training["seed"]
        if seed is not None and step is not None:
            seed = int(np.random.SeedSequence([seed, step]).generate_state(1)[0])
        if seed is not None:
            fix_random_seed(seed)

    def make_examples(
        self, nlp: Language, examples: Iterable[Example], split: str
    ) -> list[Example]:
        """Cut and augment the "train" or "dev" examples as the config's reader would."""
        reader = self._reader(split)
        options = {"max_length": reader.get("max_length", 0), "augmenter": reader.get("augmenter")}
        check_int(f"corpora.{split}.max_length", options["max_length"], minimum=0)
        return list(make_examples(nlp, examples, **util.registry.resolve(options)))

    def read_options(self, split: str) -> dict[str, Any]:
        """The reader's flags for the "train" or "dev" data: the config's, then the caller's."""
        group = {"spans_key": self.groups[split]} if split in self.groups else {}
        return checked_options(self._reader(split).get("read_options")) | group | self._read_options

    def _reader(self, split: str) -> dict[str, Any]:
        try:
            return util.dot_to_object(self._config, self.training[f"{split}_corpus"])
        except KeyError as error:
            raise ValueError(f"training.{split}_corpus: {error.args[0]}") from None

    def initialize_arguments(self, name: str) -> dict[str, Any]:
        return util.registry.resolve(self._config["initialize"]["components"].get(name, {}))

    def load_pretrained(self, nlp: Language, fresh: Collection[str]) -> None:
        """Load `init_tok2vec` as `spacy train` does, if it is for one of the `fresh` components."""
        path, block = self._config["initialize"]["init_tok2vec"], self._config.get("pretraining")
        if path is None or not fresh:
            return
        if not Path(path).is_file():
            raise ValueError(f"init_tok2vec is '{path}', which is no file. Correct or unset it.")
        if not block:
            warnings.warn(
                "init_tok2vec is not used, as no [pretraining] block names its layer.",
                stacklevel=4,
            )
        elif block.get("component") in fresh:
            layer = get_tok2vec_ref(nlp, {"layer": "", **block})
            layer.from_bytes(Path(path).read_bytes())

    def batches(self, nlp: Language, examples: list[Example]) -> Iterator[Batch]:
        """The batch of every step, up to `max_steps` and `max_epochs`."""
        max_epochs = max(self.training["max_epochs"], 0)
        batcher = self.resolve()["batcher"]

        def checked_batcher(shuffled: Any) -> Any:
            # spaCy would go on for ever through empty epochs.
            batches = list(batcher(shuffled))
            if not batches:
                raise ValueError("training.batcher left no batch. Set discard_oversize = false.")
            return batches

        batches = create_train_batches(nlp, lambda _: examples, checked_batcher, max_epochs)
        for step in islice(count(), self._step_limit()):
            self.seed(step)
            batch = next(batches, None)
            if batch is None:
                return
            yield batch

    def count_steps(self, nlp: Language, examples: list[Example]) -> int | None:
        """How many steps there are unless patience runs out."""
        schedule = self.training["optimizer"].get("learn_rate")
        last_step = schedule.get("total_steps") if isinstance(schedule, dict) else None
        if last_step and self.training["max_steps"] > last_step:
            warnings.warn(
                f"The learning rate's schedule ends at step {last_step:,}, before max_steps. "
                f"Set {_SCHEDULE}.total_steps to {self.training['max_steps']}.",
                stacklevel=4,
            )
        if self.training["max_epochs"] > 0:
            return sum(1 for _ in self.batches(nlp, examples))
        return self._step_limit()

    def _step_limit(self) -> int | None:
        # spaCy counts from 0 and runs step `max_steps` too.
        return self.training["max_steps"] + 1 if self.training["max_steps"] else None

    def score_weights(self, nlp: Language, roles: Roles) -> dict[str, Any]:
        defaults = nlp.get_pipe_meta(roles.recognizer).default_score_weights or {}
        return {**defaults, **self.training["score_weights"]}

    def settings(self) -> dict[str, Any]:
        """Every setting that steers training, by its dotted name."""
        readers = {
            split: {key: value for key, value in self._reader(split).items() if key != "path"}
            for split in _SPLITS
        }
        return util.dict_to_dot({"training": self.training, "corpora": readers})

    def record(self, nlp: Language, roles: Roles) -> None:
        """Make the pipeline's config describe this training, in place of the one before."""
        config = nlp.config
        weights = dict.fromkeys(config["training"]["score_weights"])
        config["training"] = deepcopy(self.training) | {
            "seed": "${system.seed}",
            "train_corpus": "corpora.train",
            "dev_corpus": "corpora.dev",
            "frozen_components": [name for name in nlp.pipe_names if name not in roles.trained],
            "annotating_components": [*roles.before, *roles.annotating],
            "score_weights": weights | self.score_weights(nlp, roles),
        }
        config["system"]["seed"] = self.training["seed"]
        for split in _SPLITS:
            config["paths"][split] = None
            config["corpora"][split] = deepcopy(self._reader(split))
            options = self.read_options(split)
            if options and self._reader(split).get("@readers") == CORPUS_READER:
                config["corpora"][split]["read_options"] = options
            if "path" in config["corpora"][split]:
                config["corpora"][split]["path"] = f"${{paths.{split}}}"


def length_for(
    n_tokens: int, has_weights: bool, has_small_dev: bool, chosen: Mapping[str, Any]
) -> dict[str, int]:
    """How long to train, as settings that agree with the `chosen` ones and leave those out."""
    steps = max(_STEPS_PER_ROOT * math.sqrt(n_tokens), _FEWEST_STEPS) * (1 if has_weights else 2)
    steps = round(steps / _ROUNDING) * _ROUNDING
    steps = chosen.get(_STEPS, chosen.get(f"{_SCHEDULE}.total_steps", steps))
    if not steps or chosen.get("training.max_epochs", 0) > 0:
        return {}
    lowest, highest = _FREQUENCY_RANGE
    frequency = steps // (_FEW_EVALUATIONS if has_small_dev else _EVALUATIONS)
    frequency = chosen.get(_FREQUENCY, min(max(frequency, lowest), highest))
    settings = {
        _STEPS: steps,
        _FREQUENCY: frequency,
        "training.patience": max(steps // 2, 4 * frequency),
        f"{_SCHEDULE}.total_steps": steps,
        f"{_SCHEDULE}.warmup_steps": min(steps // 10, _LONGEST_WARMUP),
    }
    return {key: value for key, value in settings.items() if key not in chosen}
