"""The kernel's samplers, with a record of every state that they visit."""

from dataclasses import dataclass

import numpy as np

from spacy_nsr import native
from spacy_nsr.crf import arrays


@dataclass
class Trace:
    blocks: np.ndarray  # [steps, 2]: the variables resampled, -1 for none
    states: np.ndarray  # [steps, n]: the labelling afterwards; a run's first row is its start


def _unpack(flat, graph):
    rows = flat.reshape(-1, 2 + len(graph.unary))
    return Trace(rows[:, :2], rows[:, 2:])


def gibbs_trace(graph, *, blocks=(), seed=0, cycles, temperature=1.0, annealing=1.0, runs=1):
    blocks = arrays.host_indices(blocks, "blocks")
    *_, flat = native.kernels().gibbs_decode(
        arrays.host_graph(graph), blocks, seed, cycles, temperature, annealing, runs, True
    )
    return _unpack(flat, graph)


def sample_rank_trace(graph, gold, *, blocks=(), seed=0, cycles):
    gold, blocks = arrays.host_gold(gold), arrays.host_indices(blocks, "blocks")
    *_, flat = native.kernels().sample_rank(
        arrays.host_graph(graph), gold, blocks, seed, cycles, 1.0, 1.0, 1.0, True
    )
    return _unpack(flat, graph)
