"""Random graphs, and slow, plain answers about them that share no code with the kernel."""

import itertools

import numpy as np
from scipy.special import logsumexp

from spacy_nsr.crf import FactorGraph

# (variables, labels) small enough to enumerate, with labels on both sides of every vector width.
SIZES = [(1, 1), (3, 1), (7, 2), (6, 3), (5, 4), (5, 5), (4, 8), (4, 9), (3, 16), (3, 17), (2, 73)]


def with_scores(rng, n, n_labels, edges, *, scale=1.0, forbidden=0.0):
    """A graph on these edges. One random labelling is spared when cells are forbidden."""
    edges = np.array(edges, dtype=int).reshape(-1, 2)
    unary = rng.normal(scale=scale, size=(n, n_labels)).astype("f")
    pairwise = rng.normal(scale=scale, size=(len(edges), n_labels, n_labels)).astype("f")
    spared = rng.integers(n_labels, size=n)
    bad_labels = rng.random(unary.shape) < forbidden / 2
    bad_pairs = rng.random(pairwise.shape) < forbidden
    bad_labels[np.arange(n), spared] = False
    bad_pairs[np.arange(len(edges)), spared[edges[:, 0]], spared[edges[:, 1]]] = False
    unary[bad_labels] = pairwise[bad_pairs] = -np.inf
    return FactorGraph(unary, edges, pairwise)


def scrambled(rng, n, edges):
    """The same shape with variables renamed, and edges shuffled, flipped and sometimes doubled."""
    names = rng.permutation(n)
    edges = edges + [edge for edge in edges if rng.random() < 0.15]
    return [rng.permutation(names[list(edges[k])]) for k in rng.permutation(len(edges))]


def chain_edges(rng, n):
    return scrambled(rng, n, [(i - 1, i) for i in range(1, n) if rng.random() < 0.85])


def forest_edges(rng, n):
    return scrambled(rng, n, [(rng.integers(i), i) for i in range(1, n) if rng.random() < 0.9])


def loopy_edges(rng, n):
    return scrambled(rng, n, [e for e in itertools.combinations(range(n), 2) if rng.random() < 0.7])


def small_graphs(make_edges, *, repeats=3, seed=0, **options):
    rng = np.random.default_rng(seed)
    for n, n_labels in SIZES * repeats:
        yield with_scores(rng, n, n_labels, make_edges(rng, n), **options)


def score(graph, labellings):
    """The score of a labelling, or of each in a stack, in double precision."""
    labellings = np.asarray(labellings)
    first, second = labellings[..., graph.edges[:, 0]], labellings[..., graph.edges[:, 1]]
    unary = graph.unary[np.arange(len(graph.unary)), labellings]
    pairwise = graph.pairwise[np.arange(len(graph.edges)), first, second]
    return unary.sum(-1, dtype="d") + pairwise.sum(-1, dtype="d")


def all_labellings(graph):
    n, n_labels = graph.unary.shape
    return np.indices((n_labels,) * n).reshape(n, -1).T


def best_score(graph):
    return score(graph, all_labellings(graph)).max()


def exact_marginals(graph, labellings=None, temperature=1.0):
    """log Z and the marginals of nodes and edges, over these labellings or all."""
    labellings = all_labellings(graph) if labellings is None else labellings
    scores = score(graph, labellings) / temperature
    log_z = logsumexp(scores)
    nodes, edges = np.zeros(graph.unary.shape), np.zeros(graph.pairwise.shape)
    for i, table in enumerate(nodes):
        np.add.at(table, labellings[:, i], np.exp(scores - log_z))
    for (i, j), table in zip(graph.edges, edges, strict=True):
        np.add.at(table, (labellings[:, i], labellings[:, j]), np.exp(scores - log_z))
    return log_z, nodes, edges


def random_gold(rng, graph, unknown=0.0):
    """An allowed labelling, with some labels hidden."""
    labellings = all_labellings(graph)
    gold = rng.choice(labellings[np.isfinite(score(graph, labellings))])
    return np.where(rng.random(len(gold)) < unknown, -1, gold)


def random_sets(rng, graph, unknown=0.0, choices=0.0):
    """`[n, L]` flags around `random_gold`. Each other label is in a set by the chance `choices`."""
    allowed = as_sets(random_gold(rng, graph, unknown), graph)
    return allowed | (rng.random(allowed.shape) < choices) if choices else allowed


def as_sets(gold, graph):
    return (gold[:, None] == np.arange(graph.unary.shape[1])) | (gold[:, None] < 0)


def inside(graph, allowed):
    """The labellings that lie inside the sets."""
    labellings = all_labellings(graph)
    return labellings[allowed[np.arange(len(allowed)), labellings].all(1)]


def best_inside(graph, allowed):
    labellings = inside(graph, allowed)
    return labellings[score(graph, labellings).argmax()]


def colouring(edges, n, n_labels):
    """A graph that allows a labelling only if all neighbours differ."""
    different = np.where(np.eye(n_labels), -np.inf, 0).astype("f")
    unary = np.zeros((n, n_labels), "f")
    return FactorGraph(unary, np.array(edges), np.tile(different, (len(edges), 1, 1)))
