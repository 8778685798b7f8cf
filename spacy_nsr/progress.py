"""The progress bar of long work."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def with_progress(
    items: Iterable | None, description: str, total: int | None = None, unit: str = "docs"
) -> tqdm:
    interval = 0.1 if sys.stderr.isatty() else 10  # seconds; a log needs few lines
    return tqdm(items, description, total, leave=False, unit=f" {unit}", mininterval=interval)
