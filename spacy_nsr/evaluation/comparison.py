"""Whether one pipeline's F1 differs from another's by more than the choice of documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .scores import Counts, as_table, batches, bootstrap, f1_of

DEFAULT_RESAMPLES = 9999


@dataclass(frozen=True)
class Comparison:
    """F1 of B minus F1 of A. One document gives neither an interval nor a p-value."""

    difference: float
    interval: tuple[float, float] | None
    p_value: float | None


def compare(
    a: Sequence[Counts], b: Sequence[Counts], *, resamples: int = DEFAULT_RESAMPLES, seed: int = 0
) -> Comparison:
    """Compare two pipelines by their counts on the same documents (`Evaluation.per_document`).

    The 95% interval is a paired percentile bootstrap over documents. The p-value is the
    two-sided paired permutation test that Gao and Gormley use: each document's two outputs
    swap sides at random. It is exact where `resamples` covers all the swaps.
    """
    n_docs = len(a)
    if not n_docs or [counts.gold for counts in a] != [counts.gold for counts in b]:
        raise ValueError(
            "A paired test needs both pipelines scored on the same gold documents, in the same "
            f"order. These counts are of {n_docs} and {len(b)} documents that do not pair up."
        )
    table_a, table_b, rng = as_table(a), as_table(b), np.random.default_rng(seed)

    def difference(weights: np.ndarray) -> np.ndarray:
        return f1_of(weights @ table_b) - f1_of(weights @ table_a)

    observed = float(difference(np.ones(n_docs)))
    if n_docs == 1:
        return Comparison(observed, None, None)
    interval = bootstrap(difference, n_docs, resamples, rng)
    return Comparison(observed, interval, _p_value(table_a, table_b, observed, resamples, rng))


def _p_value(
    a: np.ndarray, b: np.ndarray, observed: float, resamples: int, rng: np.random.Generator
) -> float:
    n_docs = len(a)
    is_exact = 2**n_docs <= resamples
    n_swaps, n_extreme = 2**n_docs if is_exact else resamples, 0
    for numbers in batches(n_swaps, n_docs):
        if is_exact:
            swaps = numbers[:, None] >> np.arange(n_docs) & 1
        else:
            swaps = rng.integers(2, size=(len(numbers), n_docs))
        moved = swaps @ (b - a)
        differences = f1_of(b.sum(0) - moved) - f1_of(a.sum(0) + moved)
        n_extreme += int((np.sign(observed) * differences >= abs(observed) - 1e-12).sum())
    # The observed outputs are one more draw, unless they are among the swaps already.
    return min(2 * (n_extreme + (not is_exact)) / (n_swaps + (not is_exact)), 1.0)
