"""How prediction finds the best tags."""

import hashlib
from dataclasses import dataclass

import numpy as np
from spacy.tokens import Doc
from spacy.util import registry

from ..crf import gibbs_decode, map_decode
from ..ml.model import Tables
from ..segments import Indices
from ..settings import check_bool, check_choice, check_int, check_number
from .tags import repair
from .windows import BLOCK_CHOICES, DocGraph, Window


class Decoder:
    def __call__(self, doc: Doc, window: Window, tables: Tables, graph: DocGraph) -> Indices:
        """A legal tag for each token of the window. `graph` is masked and clamped."""
        raise NotImplementedError


def _repaired(tags: Indices, window: Window) -> Indices:
    tags[window.words] = repair(tags[window.words], window.starts)
    return tags


@dataclass(frozen=True)
class MapDecoder(Decoder):
    max_sweeps: int
    masked: bool

    def __call__(self, doc: Doc, window: Window, tables: Tables, graph: DocGraph) -> Indices:
        if self.masked:
            return map_decode(graph, max_sweeps=self.max_sweeps).labels
        unmasked = window.graph(tables, masked=False, clamped=True)
        return _repaired(map_decode(unmasked, max_sweeps=self.max_sweeps).labels, window)


@registry.misc("spacy_nsr.MapDecoder.v1")
def make_map_decoder(max_sweeps: int = 50, masked: bool = True) -> Decoder:
    """Message passing, which stops once it has proved its labelling the best.

    `masked` forbids illegal tags. Without it they are repaired afterwards.
    """
    check_bool("masked", masked)
    check_int("max_sweeps", max_sweeps)
    return MapDecoder(max_sweeps, masked)


@dataclass(frozen=True)
class GibbsDecoder(Decoder):
    cycles: int
    temperature: float
    annealing: float
    runs: int
    blocks: str
    seed: int

    def __call__(self, doc: Doc, window: Window, tables: Tables, graph: DocGraph) -> Indices:
        # Seeded by the text, so that the result depends on neither batch, thread nor process.
        orths = np.array([t.orth for t in doc[window.start : window.start + len(window)]], "<u8")
        digest = hashlib.blake2b(str(self.seed).encode() + orths.tobytes(), digest_size=7).digest()
        tags = gibbs_decode(
            window.graph(tables, masked=False, clamped=True),
            blocks=graph.blocks(self.blocks),
            seed=int.from_bytes(digest, "little"),
            cycles=self.cycles,
            temperature=self.temperature,
            annealing=self.annealing,
            runs=self.runs,
        ).labels
        return _repaired(tags, window)


@registry.misc("spacy_nsr.GibbsDecoder.v1")
def make_gibbs_decoder(
    cycles: int = 120,
    temperature: float = 10.0,
    annealing: float = 0.95,
    runs: int = 3,
    blocks: str = "skip",
    seed: int = 0,
) -> Decoder:
    """The paper's decoder: annealed Gibbs sampling and a vote, then repair of illegal tags."""
    check_int("cycles", cycles)
    check_number("temperature", temperature, zero=False)
    check_number("annealing", annealing, maximum=1, zero=False)
    check_int("runs", runs)
    check_choice("blocks", blocks, BLOCK_CHOICES)
    check_int("seed", seed, minimum=0)
    return GibbsDecoder(cycles, temperature, annealing, runs, blocks, seed)
