"""What training shows on standard error: a bar, and a line for each evaluation."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tqdm import tqdm

from ..corpus.errors import printable

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 60


class Progress:
    def __init__(self, visible: bool) -> None:
        self.visible = visible
        self._has_heading = False
        self._spoke_at = time.monotonic()

    def say(self, message: str) -> None:
        self._spoke_at = time.monotonic()
        if self.visible:
            tqdm.write(printable(message), file=sys.stderr)

    def track(
        self, items: Iterable[T], total: int | None, title: str, unit: str, done: int = 0
    ) -> Iterator[T]:
        on_screen = sys.stderr.isatty() or "ipykernel" in sys.modules
        if self.visible and on_screen:
            yield from tqdm(items, desc=title, total=total, initial=done, leave=False, unit=unit)
            return
        for number, item in enumerate(items, done):  # A log file gets a line now and then.
            if time.monotonic() - self._spoke_at > _SECONDS_BETWEEN_LINES:
                self.say(f"{title}: {number:,}{f' of {total:,}' if total else ''} {unit}s")
            yield item

    def evaluation(
        self, step: int, epoch: int, loss: float, scores: dict[str, Any], is_best: bool
    ) -> None:
        if not self._has_heading:
            self.say(f"{'Epoch':>5} {'Step':>7} {'Loss':>12} {'P':>6} {'R':>6} {'F1':>6}")
            self._has_heading = True
        place = f"{epoch:5} {step:7} {loss:12.2f}" if step >= 0 else f"{'Before training':>26}"
        figures = " ".join(f"{100 * scores.get(f'ents_{key}', 0.0):6.2f}" for key in "prf")
        self.say(f"{place} {figures}{'  best' if is_best else ''}")
