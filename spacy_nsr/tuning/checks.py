"""What `tune` requires of its data and its promises, before it starts."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product

from spacy.tokens import Doc

from ..corpus.errors import count
from ..evaluation.judge import Judge
from ..evaluation.labels import LabelChoice, labels_of
from ..evaluation.scores import MOST_UNKNOWN
from ..pipeline import SkipChainRecognizer
from .promises import LEAST_DOCUMENTS

# Of the names that only one document has, the training file has shown all but those of the part
# that was held out. New text has far fewer, unless its documents are too few to tell rare names.
_MOST_SEEN, _MOST_SEEN_IN_FEW, _LEAST_NAMES = 0.75, 0.9, 20
# Training documents among new ones show as documents that have many such names, all of them seen.
_MANY_NAMES, _MOST_DOCS_SEEN, _LEAST_DOCS = 6, 0.25, 5


def fully_annotated(gold: Iterable[Doc]) -> list[Doc]:
    """The rest would flatter the model: what nobody marked is what it gets wrong."""
    kept, n_partial = [], 0
    for doc in gold:
        judge = Judge(doc, LabelChoice())
        if judge.n_unknown_tokens <= MOST_UNKNOWN * len(doc):
            kept.append(doc)
        else:
            n_partial += judge.is_annotated
    if n_partial:
        found = f"The development data has {count(n_partial, 'document')} annotated only in part"
        if not labels_of(kept):
            raise ValueError(
                f"{found}, which cannot tell how often the model is right. Give documents with "
                "all their entities labelled."
            )
        warnings.warn(f"{found}. They are left out.", stacklevel=2)
    return kept


def shared_labels(
    own: Collection[str], gold: Sequence[Doc], renames: Mapping[str, str], wanted: Iterable[str]
) -> LabelChoice:
    """The labels that the model and the data both have, which must include the `wanted` ones."""
    theirs = {renames.get(label, label) for label in labels_of(gold)}
    choice = LabelChoice(renames, [x for x in own if renames.get(x, x) in theirs])
    both = (
        f"The model has {', '.join(own)}, and the data has "
        f"{', '.join(sorted(theirs)) or 'no entities'}. If two labels mean the same, say so as "
        "in --map PERSON=PER (in Python, label_map)."
    )
    if not choice.labels:
        raise ValueError(f"The model and the development data share no label. {both}")
    for label in wanted:
        if not choice.name_of(label):
            raise ValueError(f"The model and the development data do not share {label!r}. {both}")
    return choice


def check_shares(kind: str, shares: Mapping[str, float], choice: LabelChoice) -> None:
    if len(set(map(choice.name_of, shares))) < len(shares):
        raise ValueError(f"Two of {', '.join(shares)} are mapped to one label. Give it one {kind}.")
    for label, share in shares.items():
        if not isinstance(share, int | float) or not 0 < share < 1:
            raise ValueError(
                f"The {kind} of {label} is {share!r}. Give a share above 0 and below 1, such as "
                "0.99: no amount of data can promise all."
            )


def refuse_training_data(
    pipe: SkipChainRecognizer, gold: Sequence[Doc], choice: LabelChoice
) -> None:
    """Tell it by its rare names: common ones are in the training data and in any other."""
    labels = [label for label in pipe.labels if choice.name_of(label)]
    names = [{ent.text.lower() for ent in doc.ents if choice.name_of(ent.label_)} for doc in gold]
    n_docs = Counter(name for in_doc in names for name in in_doc)
    seen = [
        [pipe.learnt.has_seen(product(labels, [x])).any() for x in in_doc if n_docs[x] == 1]
        for in_doc in names
    ]
    n_seen, n_rare = sum(map(sum, seen)), sum(map(len, seen))
    known = [all(flags) for flags in seen if len(flags) >= _MANY_NAMES]
    most = _MOST_SEEN if len(gold) >= LEAST_DOCUMENTS else _MOST_SEEN_IN_FEW
    if (n_rare >= _LEAST_NAMES and n_seen > most * n_rare) or (
        sum(known) >= max(_LEAST_DOCS, _MOST_DOCS_SEEN * len(known))
    ):
        raise ValueError(
            "The model seems to have been trained on the development data, or on part of it: it "
            f"has seen {n_seen:,} of the {n_rare:,} names that only one document has. On new text "
            "it would do worse than tuning finds. Give other documents, or if these are new to "
            "it, say so with --held-out (in Python, held_out=True)."
        )
