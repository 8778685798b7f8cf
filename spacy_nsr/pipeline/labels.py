"""Which labels a component can take, and how many."""

from collections.abc import Sequence

from thinc.api import Model

from ..ml.model import is_typed

MAX_LABELS = 1000
# A dense table has 16 times the square of this many cells, each with a row of weights.
MAX_DENSE_LABELS = 400


def check_labels(labels: Sequence[str], model: Model) -> list[str]:
    """The distinct labels, in order."""
    for label in labels:
        if not isinstance(label, str) or not label:
            raise ValueError(f"A label must be a string that is not empty, but got {label!r}.")
    distinct = list(dict.fromkeys(labels))
    limit = MAX_LABELS if is_typed(model) else MAX_DENSE_LABELS
    if len(distinct) > limit:
        examples = ", ".join(map(repr, distinct[:: len(distinct) // 4]))
        other = "" if is_typed(model) else f" spacy_nsr.SkipChain.v2 takes {MAX_LABELS:,}."
        raise ValueError(
            f"There are {len(distinct):,} labels, such as {examples}, but the limit is {limit:,}. "
            "Usually a wrong column, such as the words or ids, was taken for the tags: look at the "
            f"file with `spacy-nsr inspect`, and name the right one with --tag-column.{other}"
        )
    return distinct
