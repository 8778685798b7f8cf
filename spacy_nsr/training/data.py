"""The user's data as Examples: read, held out, and annotated by the components upstream."""

import hashlib
import random
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH, SENT_START, SPACY
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from ..corpus import read_docs
from ..corpus.docs import clear_attributes
from ..corpus.examples import make_examples, sets_sentences
from .progress import Progress
from .roles import Roles

Pair = tuple[str | Doc, dict[str, Any]]  # as in spaCy's classic TRAIN_DATA
Data = str | PathLike[str] | Doc | DocBin | Iterable[Doc | Example | Pair | str]

_TRANSFORMER_DATA = ("._.", "trf_data", None, None)  # where spaCy keeps doc._.trf_data
_HOLD_OUT_ONE_IN = 10
_MAX_HELD_OUT = 50_000  # tokens; more would make the evaluations slow, and hardly more exact
_SHORTEST_CUT = 50  # tokens; shorter Docs are never cut to make a development set


def items_of(nlp: Language, data: Data) -> Iterable[Any]:
    """The data's paths, Docs, Examples, pairs or texts."""
    if isinstance(data, str | PathLike):
        return [Path(data)]
    if isinstance(data, DocBin):
        return data.get_docs(nlp.vocab)
    return [data] if isinstance(data, Doc | Example) else data


def path_of(data: Data | None) -> str | None:
    return fspath(data) if isinstance(data, str | PathLike) else None


def load_examples(
    nlp: Language,
    data: Data,
    argument: str,
    read_options: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> list[Example]:
    """The inputs may still be the gold Docs: `Plan.prepare` makes copies to train on."""

    def gold() -> Iterator[Doc | Example]:
        for i, item in enumerate(items_of(nlp, data)):
            if isinstance(item, PathLike):
                yield from read_docs(Path(item), nlp, **read_options or {})
            else:
                yield _as_gold(nlp, item, f"{argument}[{i}]")

    items = progress.track(gold(), None, "Reading", "doc") if progress else gold()
    examples = [item if isinstance(item, Example) else Example(item, item) for item in items]
    if not any(example.reference.ents for example in examples):
        place = f" ({data})" if isinstance(data, str | PathLike) else ""
        raise ValueError(
            f"The {argument} data{place} has no entities in its {len(examples):,} documents. "
            "They are read from doc.ents, or from an Example's reference. Raw text needs a "
            "--teacher that finds entities in it."
        )
    return examples


def _as_gold(nlp: Language, item: object, place: str) -> Doc | Example:
    if isinstance(item, Doc | Example):
        return item
    match item:
        case (str() | Doc() as text, dict() as annotations):
            doc = nlp.tokenizer(text) if isinstance(text, str) else text
            try:
                return Example.from_dict(doc, annotations)
            except (ValueError, KeyError) as error:
                raise ValueError(f"{place}: {error}") from error
    raise TypeError(
        f"{place} is a {type(item).__name__}. Give Docs with entities, Examples, pairs such as "
        '("Ana rows", {"entities": [(0, 3, "PER")]}), or the path of a file.'
    )


def hold_out(
    nlp: Language, examples: list[Example], limited: bool = True
) -> tuple[list[Example], list[Example]]:
    """Split off a tenth of the documents, less of a large corpus, with entities on both sides."""
    n_tokens = sum(len(example.reference) for example in examples)
    one_in = max(_HOLD_OUT_ONE_IN, n_tokens // _MAX_HELD_OUT * limited)
    if sum(bool(example.reference.ents) for example in examples) < _HOLD_OUT_ONE_IN:
        max_length = max(n_tokens // one_in, _SHORTEST_CUT)
        examples = list(make_examples(nlp, examples, max_length=max_length))
    # Not the config's seed, so that runs with different seeds can be compared.
    order = random.Random(0).sample(range(len(examples)), len(examples))
    labelled = [i for i in order if examples[i].reference.ents]
    plain = [i for i in order if not examples[i].reference.ents]
    if len(labelled) < 2:
        raise ValueError(
            "There is too little training data to hold some out for development. Give "
            "development data; for a toy run, the training data itself will do."
        )
    held = {*labelled[: max(1, len(labelled) // one_in)], *plain[: len(plain) // one_in]}
    train = [example for i, example in enumerate(examples) if i not in held]
    return train, [examples[i] for i in sorted(held)]


def annotate(
    nlp: Language, roles: Roles, examples: list[Example], progress: Progress
) -> list[Example]:
    """Make the inputs what the components before the encoder will hand on in use."""
    if sets_sentences(nlp, [*roles.before, *roles.annotating]):
        for example in examples:
            clear_attributes(example.predicted, [SENT_START])
    if not roles.before:
        return examples
    annotated = []
    with nlp.select_pipes(enable=roles.before):
        docs = nlp.pipe((example.predicted for example in examples), batch_size=16)
        docs = progress.track(docs, len(examples), "Annotating", "doc")
        for doc, example in zip(docs, examples, strict=True):
            if not roles.annotating:  # Nothing else will read these, and they are large.
                doc.tensor = np.zeros((0,), dtype="float32")
                doc.user_data = {k: v for k, v in doc.user_data.items() if k != _TRANSFORMER_DATA}
            annotated.append(Example(doc, example.reference))
    return annotated


def fingerprint(examples: list[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        array = example.reference.to_array([ORTH, SPACY, SENT_START, ENT_IOB, ENT_TYPE])
        digest.update(f"{len(array)}:".encode() + array.tobytes())
    return digest.hexdigest()
