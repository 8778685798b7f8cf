"""How prediction finds the best tags."""

import hashlib
from dataclasses import dataclass

from spacy.util import registry

from ..arrays import Indices
from ..batch import Batch, Factors
from ..crf import gibbs_decode, map_decode
from ..settings import check_bool, check_choice, check_int, check_number
from .graphs import BLOCK_CHOICES, make_graph
from .tags import TagScheme


class Decoder:
    max_sweeps = 1  # of message passing

    @property
    def is_masked_map(self) -> bool:
        """Whether it is `map_decode` under the mask, which the kernel's search has built in."""
        return False

    def __call__(self, factors: Factors, scheme: TagScheme) -> Indices:
        """A legal tag for each token of a window."""
        raise NotImplementedError


def _repaired(tags: Indices, window: Batch, scheme: TagScheme) -> Indices:
    tags[window.on_chain] = scheme.repair(tags[window.on_chain], window.is_first[window.on_chain])
    return tags


@dataclass(frozen=True)
class MapDecoder(Decoder):
    max_sweeps: int = 50
    masked: bool = True

    @property
    def is_masked_map(self) -> bool:
        return self.masked

    def __call__(self, factors: Factors, scheme: TagScheme) -> Indices:
        graph = make_graph(factors, scheme, masked=self.masked, clamped=True)
        tags = map_decode(graph, max_sweeps=self.max_sweeps).labels
        return _repaired(tags, factors.batch, scheme)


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

    def __call__(self, factors: Factors, scheme: TagScheme) -> Indices:
        window, graph = factors.batch, make_graph(factors, scheme, masked=False, clamped=True)
        # Seeded by the text, so that the result depends on neither batch, thread nor process.
        orths = window.tokens.orths[window.start : window.start + len(window)].astype("<u8")
        digest = hashlib.blake2b(str(self.seed).encode() + orths.tobytes(), digest_size=7).digest()
        tags = gibbs_decode(
            graph,
            blocks=graph.blocks(self.blocks),
            seed=int.from_bytes(digest, "little"),
            cycles=self.cycles,
            temperature=self.temperature,
            annealing=self.annealing,
            runs=self.runs,
        ).labels
        return _repaired(tags, window, scheme)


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
