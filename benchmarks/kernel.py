"""Measure the kernel: each instruction set, two threads, and map_decode against HiGHS.

    python benchmarks/kernel.py [--documents 40] [--highs-documents 5] [--json FILE]

The command uses synthetic document graphs. The measuring functions take any list of FactorGraphs
of NumPy arrays, such as those of `pipe.factor_graph(doc)`.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from scipy import optimize, sparse

from spacy_nsr import crf, native
from spacy_nsr.crf import FactorGraph
from spacy_nsr.threads import map_threads

TEMPERATURES = (1.0, 4.0)
Job = Callable[[], object]


class DocumentGraph(FactorGraph):
    """`edges[:n_transitions]` are the chain and the rest are skip edges, as in the component's."""

    n_transitions: int


def synthetic_document(
    rng: np.random.Generator,
    n_tokens: int = 300,
    n_types: int = 4,
    *,
    n_names: int | None = None,
    links: int = 4,
    noise: float = 1.0,
) -> DocumentGraph:
    """Noisy scores that favour a BIOES labelling in which names recur, with illegal tags forbidden.

    Each token of a name is linked to its next `links` repeats.
    """
    n_names = n_names or max(1, n_tokens // 20)
    names = [_name_tags(rng.integers(n_types), rng.integers(1, 4)) for _ in range(n_names)]
    tags: list[int] = []
    starts, repeats = [0], defaultdict(list)
    while len(tags) < n_tokens:
        if len(tags) > starts[-1] and rng.random() < 0.06:
            starts.append(len(tags))
        if rng.random() < 0.12:
            name = rng.integers(n_names)
            for offset, tag in enumerate(names[name]):
                repeats[name, offset].append(len(tags))
                tags.append(tag)
        else:
            tags.append(0)
    n, n_tags = len(tags), 1 + 4 * n_types
    chain = [(i - 1, i) for i in sorted(set(range(n)) - set(starts))]
    skips = [
        (i, j) for r in repeats.values() for k, i in enumerate(r) for j in r[k + 1 : k + 1 + links]
    ]
    edges = np.array(chain + skips, dtype=np.int64).reshape(-1, 2)
    unary = noise * rng.standard_normal((n, n_tags), np.float32)
    unary[np.arange(n), tags] += np.where(np.equal(tags, 0), 8, 3)
    pairwise = noise / 2 * rng.standard_normal((len(edges), n_tags, n_tags), np.float32)
    pairwise[len(chain) :] += np.eye(n_tags, dtype=np.float32)

    entity_type, position = np.divmod(np.arange(n_tags) - 1, 4)  # B, I, E, S; O counts as S
    is_open, continues = position < 2, np.isin(position, (1, 2))
    same_type = entity_type[:, None] == entity_type
    pairwise[: len(chain), ~np.where(is_open[:, None], continues & same_type, ~continues)] = -np.inf
    unary[np.ix_(starts, continues)] = unary[np.ix_(np.subtract(starts, 1), is_open)] = -np.inf
    graph = DocumentGraph(unary, edges, pairwise)
    graph.n_transitions = len(chain)
    return graph


def _name_tags(entity_type: int, length: int) -> list[int]:
    positions = [3] if length == 1 else [0] + [1] * (length - 2) + [2]
    return [1 + 4 * entity_type + position for position in positions]


def jobs(graphs: Sequence[FactorGraph]) -> dict[str, list[Job]]:
    """For each algorithm, a call on each graph. The samplers get 0 for -inf: they run unmasked."""
    result = defaultdict(list)
    for graph in graphs:
        labels = crf.map_decode(graph).labels
        blocks = graph.edges[getattr(graph, "n_transitions", len(graph.edges)) :]
        unary, pairwise = (np.nan_to_num(s, neginf=0) for s in (graph.unary, graph.pairwise))
        unmasked = FactorGraph(unary, graph.edges, pairwise)
        for call in (
            partial(crf.map_decode, graph),
            partial(crf.marginals_at, graph, labels, TEMPERATURES),
            partial(crf.sample_rank_loss, unmasked, labels, blocks=blocks),
            partial(crf.gibbs_decode, unmasked, blocks=blocks),
        ):
            result[call.func.__name__].append(call)
    return dict(result)


def measure_instruction_sets(
    graphs: Sequence[FactorGraph], repeats: int = 5
) -> dict[str, dict[str, float]]:
    """Tokens a second of CPU time on one thread, by algorithm and instruction set."""
    n_tokens = sum(len(graph.unary) for graph in graphs)
    result = {}
    for algorithm, calls in jobs(graphs).items():
        timings = defaultdict(list)
        for _ in range(repeats):
            for name in native.instruction_sets():
                with mock.patch.dict(os.environ, {native.SIMD_VARIABLE: name}):
                    timings[name].append(_seconds(calls, clock=time.thread_time))
        result[algorithm] = {name: n_tokens / statistics.median(t) for name, t in timings.items()}
    return result


def measure_parallelism(
    graphs: Sequence[FactorGraph], repeats: int = 5, seconds: float = 0.3
) -> dict[str, dict[str, float]]:
    """The speed of two threads, and of two forked processes, over that of one thread."""
    result = {}
    for algorithm, calls in jobs(graphs).items():
        # Enough work that starting threads and processes does not count.
        half = calls * max(1, round(seconds / 2 / _seconds(calls)))
        threads, processes = [], []
        for _ in range(repeats):
            alone = _seconds(2 * half)
            threads.append(alone / _seconds(2 * half, n_threads=2))
            processes.append(alone / _seconds_in_two_processes(half))
        result[algorithm] = {
            "two_threads": statistics.median(threads),
            "two_processes": statistics.median(processes),
        }
    return result


def measure_against_highs(graphs: Sequence[FactorGraph], time_limit: float = 60) -> dict[str, Any]:
    """Time map_decode and HiGHS on the same graphs, and count where their optima agree.

    HiGHS gets `time_limit` seconds a graph.
    """
    ours, theirs, proved, solved, agreed = 0.0, 0.0, 0, 0, 0
    for graph in graphs:
        start = time.perf_counter()
        result = crf.map_decode(graph)
        ours += time.perf_counter() - start
        optimum, seconds = solve_with_highs(graph, time_limit)
        theirs += seconds
        proved += result.optimal
        solved += not np.isnan(optimum)
        agreed += bool(np.isclose(result.score, optimum, rtol=1e-6, atol=1e-4))
    return {
        "documents": len(graphs),
        "proved_optimal": proved,
        "solved_by_highs": solved,
        "same_optimum": agreed,
        "map_decode_seconds": ours,
        "highs_seconds": theirs,
    }


def solve_with_highs(graph: FactorGraph, time_limit: float = 60) -> tuple[float, float]:
    """The best score by integer programming (NaN if time ran out), and the solver's seconds.

    There is an indicator for each allowed cell. A variable's indicators sum to 1, and the rows and
    columns of an edge's sum to those of its two variables.
    """
    (n, n_labels), edges = graph.unary.shape, np.asarray(graph.edges)
    identity, ones = sparse.eye_array(n_labels), np.ones((1, n_labels))
    blocks = [[sparse.kron(sparse.eye_array(n), ones), None]]
    for side, sums in enumerate((sparse.kron(identity, ones), sparse.kron(ones, identity))):
        endpoints = sparse.eye_array(n, format="csr")[edges[:, side]]
        blocks.append(
            [-sparse.kron(endpoints, identity), sparse.kron(sparse.eye_array(len(edges)), sums)]
        )
    matrix = sparse.block_array(blocks, format="csc")
    totals = (np.arange(matrix.shape[0]) < n).astype(float)
    scores = np.concatenate([graph.unary.ravel(), graph.pairwise.ravel()]).astype(float)
    allowed = np.flatnonzero(np.isfinite(scores))
    constraints = optimize.LinearConstraint(matrix[:, allowed], totals, totals)
    start = time.perf_counter()
    solution = optimize.milp(
        -scores[allowed],
        constraints=constraints,
        integrality=allowed < graph.unary.size,
        bounds=optimize.Bounds(0, 1),
        options={"mip_rel_gap": 0, "time_limit": time_limit},
    )
    return -solution.fun if solution.success else np.nan, time.perf_counter() - start


def _run(call: Job) -> None:
    call()


def _seconds(
    calls: Sequence[Job], n_threads: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    start = clock()
    map_threads(_run, calls, n_threads)
    return clock() - start


def _seconds_in_two_processes(calls: Sequence[Job]) -> float:
    context = multiprocessing.get_context("fork")
    ready, timings = context.Barrier(2), context.Queue()

    def work() -> None:
        _seconds(calls)  # a forked process pays for each page that it first writes to
        ready.wait()
        timings.put(_seconds(calls))

    workers = [context.Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    seconds = max(timings.get(timeout=600) for _ in workers)
    for worker in workers:
        worker.join()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--documents", type=int, default=40, help="of 300 tokens each")
    parser.add_argument("--highs-documents", type=int, default=5, help="how many HiGHS solves")
    parser.add_argument("--types", type=int, default=4, help="entity types")
    parser.add_argument("--repeats", type=int, default=5, help="runs to take the median of")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    graphs = [synthetic_document(rng, n_types=args.types) for _ in range(args.documents)]

    speeds = measure_instruction_sets(graphs, args.repeats)
    for algorithm, by_set in speeds.items():
        for name, speed in by_set.items():
            ratio = speed / by_set["portable"]
            print(f"{algorithm:18}{name:10}{speed:12,.0f} tokens/s {ratio:6.2f}x portable")
    scaling = measure_parallelism(graphs, args.repeats)
    for algorithm, gain in scaling.items():
        print(
            f"{algorithm:18}two threads {gain['two_threads']:.2f}x, "
            f"two processes {gain['two_processes']:.2f}x"
        )
    highs = measure_against_highs(graphs[: args.highs_documents])
    print(
        f"map_decode {highs['map_decode_seconds']:.4f} s, HiGHS {highs['highs_seconds']:.2f} s; "
        f"same optimum on {highs['same_optimum']} of {highs['documents']} documents, "
        f"proved on {highs['proved_optimal']}, solved by HiGHS on {highs['solved_by_highs']}"
    )
    if args.json:
        figures = {"tokens_per_second": speeds, "parallelism": scaling, "highs": highs}
        args.json.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
