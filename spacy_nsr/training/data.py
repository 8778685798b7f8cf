"""The user's data as Examples: read, split, and made into what the component will see."""

from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import SENT_START
from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from ..arrays import IOB_UNKNOWN
from ..corpus import docs as gold_docs
from ..corpus.copies import with_swapped_names
from ..corpus.docs import REJECTED_KEY
from ..corpus.errors import printable
from ..corpus.examples import fitting_tokenizer, hold_out, holding_out, sets_sentences
from ..corpus.in_memory import read_gold
from ..evaluation.labels import LabelChoice
from ..evaluation.mentions import has_entity_annotation
from ..ml.listeners import TRANSFORMER_DATA
from ..progress import say, with_progress
from .plan import Plan
from .roles import Roles

Pair = tuple[str | Doc, dict[str, Any]]  # as in spaCy's classic TRAIN_DATA
Data = str | PathLike[str] | Doc | DocBin | Iterable[Doc | Example | Pair | str]
Split = tuple[list[Example], list[Example]]  # for training, and for development


def items_of(nlp: Language, data: Data) -> Iterable[Any]:
    """The data's paths, Docs, Examples, pairs or texts."""
    if isinstance(data, str | PathLike):
        return [Path(data)]
    if isinstance(data, DocBin):
        return data.get_docs(nlp.vocab)
    return [data] if isinstance(data, Doc | Example) else data


def describe(data: Data, argument: str) -> str:
    return f"The {argument} data" + (f" ({data})" if isinstance(data, str | PathLike) else "")


def load_examples(
    nlp: Language, data: Data, argument: str, options: Mapping[str, Any], choice: LabelChoice
) -> list[Example]:
    """The inputs may still be the gold Docs: `prepare` makes copies to train on."""
    items = fitting_tokenizer(nlp, read_gold(items_of(nlp, data), nlp, argument, **options))
    examples = [
        item if isinstance(item, Example) else Example(item, item)
        for item in with_progress(items, "Reading")
    ]
    if choice.label_map or choice.labels is not None:
        examples = [Example(eg.predicted, relabelled(eg.reference, choice)) for eg in examples]
    if not entity_labels(examples):
        raise ValueError(
            f"{describe(data, argument)} has no entities{' of --labels' * bool(choice.labels)} in "
            f"its {len(examples):,} documents. They are read from doc.ents, or from an Example's "
            "reference. Raw text needs --names, or a --teacher that finds entities in it."
        )
    return examples


def relabelled(doc: Doc, choice: LabelChoice) -> Doc:
    """A copy with the chosen labels' new names. The words of other entities become O."""
    copy, name_of = gold_docs.clear_entities(doc.copy()), choice.name_of
    unknown = {token.i for token in doc if token.ent_iob == IOB_UNKNOWN}
    for lost in gold_docs.lost_spans(doc):
        if name := name_of(lost.label):
            gold_docs.remember_lost_span(copy, lost._replace(label=name))
        elif words := doc.char_span(lost.start, lost.end, alignment_mode="expand"):
            unknown.difference_update(range(words.start, words.end))

    def renamed(spans: Iterable[Span]) -> list[gold_docs.TokenSpan]:
        return [gold_docs.TokenSpan(s.start, s.end, n) for s in spans if (n := name_of(s.label_))]

    gold_docs.set_gold_entities(copy, renamed(doc.ents), unknown)
    if (rejected := doc.spans.get(REJECTED_KEY)) is not None:
        copy.spans[REJECTED_KEY] = [Span(copy, *span) for span in renamed(rejected)]
    return copy


def entity_labels(examples: Iterable[Example]) -> Counter[str]:
    return Counter(ent.label_ for example in examples for ent in example.reference.ents)


def check_labels(examples: list[Example], choice: LabelChoice) -> None:
    found = entity_labels(examples)
    if missing := sorted((choice.labels or set()) - set(found)):
        raise ValueError(
            f"--labels names {missing[0]!r}, which no entity of the data has. Correct it, or "
            "leave it out."
        )


def split(
    nlp: Language, train: list[Example], dev: list[Example] | None, began_in: int | None
) -> Split:
    """Hold out development data if there is none, or else check that it is of the same kind."""
    if dev is None:
        train, dev = hold_out(nlp, train, began_in)
        say(holding_out(train, dev))
        return train, dev
    taught, asked = entity_labels(train), entity_labels(dev)
    known = {*taught, *(label for labels in nlp.pipe_labels.values() for label in labels)}
    foreign = sorted(set(asked) - known)
    if 2 * sum(asked[label] for label in foreign) > asked.total():
        raise ValueError(
            f"Most development entities have labels that the training data lacks: "
            f"{printable(', '.join(foreign))}. It has {printable(', '.join(sorted(taught)))}. "
            "Rename labels with --map OLD=NEW (in Python, label_map), or give other data as --dev."
        )
    return train, dev


def prepare(
    nlp: Language, roles: Roles, plan: Plan, train: list[Example], dev: list[Example]
) -> Split:
    """Cut and augment as the config says, and run the frozen components before the encoder."""
    plan.seed()
    train = [example for example in train if _says_anything(example.reference)]
    train = plan.make_examples(nlp, with_progress(train, "Preparing", len(train)), "train")
    # As in use. The development data keeps its sentences, as it does in `evaluate`.
    if sets_sentences(nlp, [*roles.before, *roles.annotating]):
        for example in train:
            gold_docs.clear_attributes(example.predicted, [SENT_START])
    train = _annotated(nlp, roles, train, keep_states=bool(roles.annotating))
    dev = plan.make_examples(nlp, dev, "dev")
    return train, _annotated(nlp, roles, dev, keep_states=bool(roles.annotating or roles.after))


def swapped_copies(plan: Plan, examples: list[Example]) -> list[Example]:
    """As many as the plan asks for, with other names of the same labels."""
    plan.seed()
    # A copy would lose the rejected spans, and teach only that things are entities.
    docs = [eg.reference for eg in examples if REJECTED_KEY not in eg.reference.spans]
    return [Example(doc, doc) for _ in range(plan.n_copies) for doc in with_swapped_names(docs)]


def _says_anything(gold: Doc) -> bool:
    return has_entity_annotation(gold) or bool(gold.spans.get(REJECTED_KEY))


def _annotated(
    nlp: Language, roles: Roles, examples: list[Example], keep_states: bool
) -> list[Example]:
    if not roles.before:
        return examples
    annotated = []
    with nlp.select_pipes(enable=roles.before):
        docs = nlp.pipe((example.predicted for example in examples), batch_size=16)
        docs = with_progress(docs, "Annotating", len(examples))
        for doc, example in zip(docs, examples, strict=True):
            if not keep_states:  # They are large.
                doc.tensor = np.zeros((0,), dtype="float32")
                doc.user_data = {k: v for k, v in doc.user_data.items() if k != TRANSFORMER_DATA}
            annotated.append(Example(doc, example.reference))
    return annotated
