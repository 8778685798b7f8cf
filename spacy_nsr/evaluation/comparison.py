"""Whether one pipeline's F1 differs from another's by more than the choice of documents."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use

from .scores import Counts

CONFIDENCE_LEVEL = 0.95
DEFAULT_RESAMPLES = 9999
# Bounds memory: the documents drawn at once, over all resamples of a batch.
BATCH_DRAWS = 1_000_000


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
    # scipy resamples numbers, and F1 is no mean of per-document numbers: so it gets row indices.
    correct, predicted, gold = np.array([astuple(counts) for counts in (*a, *b)]).T
    total = predicted + gold
    rows = (np.arange(n_docs), np.arange(n_docs, 2 * n_docs))

    def f1(rows: np.ndarray, axis: int) -> np.ndarray:
        rows = rows.astype(np.intp)
        return 2 * correct[rows].sum(axis) / np.maximum(total[rows].sum(axis), 1)

    def difference(rows_a: np.ndarray, rows_b: np.ndarray, axis: int = -1) -> np.ndarray:
        return f1(rows_b, axis) - f1(rows_a, axis)

    observed = float(difference(*rows))
    if n_docs == 1:
        return Comparison(observed, None, None)
    shared = {
        "n_resamples": resamples,
        "vectorized": True,
        "batch": max(BATCH_DRAWS // n_docs, 1),
        "rng": np.random.default_rng(seed),
    }
    low, high = scipy.stats.bootstrap(
        rows,
        difference,
        paired=True,
        method="percentile",
        confidence_level=CONFIDENCE_LEVEL,
        **shared,
    ).confidence_interval
    test = scipy.stats.permutation_test(rows, difference, permutation_type="samples", **shared)
    return Comparison(observed, (float(low), float(high)), float(test.pvalue))
