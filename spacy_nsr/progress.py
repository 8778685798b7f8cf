"""The progress bar of long work on documents."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def with_progress(docs: Iterable | None, description: str, total: int | None = None) -> tqdm:
    interval = 0.1 if sys.stderr.isatty() else 10  # seconds; a log needs few lines
    return tqdm(docs, description, total, leave=False, unit=" docs", mininterval=interval)
