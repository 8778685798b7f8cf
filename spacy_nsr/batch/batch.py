"""The model's input: the Docs' tokens and edges, cut into windows that are decoded apart."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..arrays import Flags, Indices
from ..native import extension
from ..text import Tokens

CHAIN, SKIP = "chain", "skip"  # the groups of edges
OUTSIDE_TAG, UNKNOWN_TAG = 0, -1  # of a token in no entity, and the lack of a tag


class Known(NamedTuple):
    """What is settled about each token before the model is asked."""

    tags: Indices  # gold or preset, else UNKNOWN_TAG
    continues: Flags  # whether that tag continues an entity
    closed: Flags  # tokens that take no part: blocked, or preset with a label that we lack


@dataclass(frozen=True)
class Batch:
    """Some consecutive windows, each a graph with a variable for each token.

    A window is a Doc, or a stretch of a long one: see csrc/batch/windows.hpp. A part of a batch is
    a batch. It shares `tokens`, and its other arrays count from `start`.
    """

    tokens: Tokens
    groups: tuple[str, ...]
    native: Any
    indices: tuple[int, int]  # of the first window, and of the one after the last

    @cached_property
    def _span(self) -> slice:
        return slice(*self.native.bounds[list(self.indices)].tolist())

    @property
    def start(self) -> int:
        return self._span.start

    def __len__(self) -> int:
        return self._span.stop - self._span.start

    @property
    def on_chain(self) -> Flags:
        """All but whitespace and closed tokens, which have no edges and are fixed outside."""
        return self.native.on_chain[self._span]

    @property
    def fixed(self) -> Indices:
        """Each token's known tag, or UNKNOWN_TAG."""
        return self.native.fixed[self._span]

    @property
    def is_first(self) -> Flags:
        """Of the tokens that the chain and its bridges join."""
        return self.native.is_first[self._span]

    @property
    def is_last(self) -> Flags:
        return self.native.is_last[self._span]

    @cached_property
    def edges(self) -> dict[str, Indices]:
        """By group, [edges, 2], window by window."""
        return {name: self.native.edges(self.indices, k) for k, name in enumerate(self.groups)}

    @property
    def bridges(self) -> Indices:
        """Edges with no scores, by which an entity can cross a guessed sentence start."""
        return self.native.bridges(self.indices)

    def parts(self, max_size: int = 0) -> list["Batch"]:
        """Runs of windows with at most `max_size` tokens and edges, or else of one window."""
        runs = self.native.parts(self.indices, max_size)
        return [Batch(self.tokens, self.groups, self.native, indices) for indices in runs]


def make_batch(
    tokens: Tokens,
    known: Known | None,
    links: dict[str, Indices],
    max_edges: int,
    guessed_starts_bind: bool = False,
) -> Batch:
    """Chain the tokens, add the other groups of edges, and cut Docs with over `max_edges`.

    Each group in `links` lists its edges Doc by Doc, with the earlier token first.
    """
    groups = list(links.values())
    windows = extension().Windows(tokens.native, known, groups, max_edges, guessed_starts_bind)
    if windows.dropped:
        warnings.warn(
            f"A Doc with over {max_edges:,} edges is labelled in several windows, without the skip "
            "edges that would join two of them. To choose where a long text is cut, divide it into "
            "shorter Docs.",
            stacklevel=1,
        )
    return Batch(tokens, (CHAIN, *links), windows, (0, len(windows)))
